import pytest
import timm
import torch
from torch.utils._pytree import tree_leaves
from torchvision import models, ops

from parity import assert_matches_cpu, assert_raises_like_cpu, scattered


def random_boxes(count, side=40, dtype=torch.float32):
    corner = torch.rand(count, 2, dtype=dtype) * side - 4
    return torch.cat([corner, corner + torch.rand(count, 2, dtype=dtype) * side / 2], 1)


def regions(count, dtype=torch.float32):
    return torch.cat([torch.randint(2, (count, 1)), random_boxes(count, dtype=dtype)], 1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(("count", "threshold"), [(0, 0.5), (1, 0.5), (256, 0.3), (900, 0.6)])
def test_nms(count, threshold, dtype):
    boxes, scores = random_boxes(count, dtype=dtype).round(), torch.rand(count, dtype=dtype)
    assert_matches_cpu(ops.nms, scattered(boxes), scores.round(decimals=2), threshold)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(("samples", "aligned"), [(-1, False), (-1, True), (2, True)])
def test_roi_align(samples, aligned, dtype):
    rois = regions(9, dtype)
    rois[0, 1:], rois[1, 1:] = 3, torch.tensor([-300, -200, 400, 90])

    def align(images):
        return ops.roi_align(images, rois.to(images.device), (3, 4), 0.5, samples, aligned)

    assert_matches_cpu(align, scattered(torch.randn(2, 3, 15, 17, dtype=dtype)), grad=True)


def deformable_arguments(images, channels, groups, offset_groups, dtype=torch.float32):
    """For a 3 x 2 kernel with SETTINGS. Some taps leave the image, and some fall on a pixel."""
    taps = 6 * offset_groups
    offset = 2 * torch.randn(images, 2 * taps, 4, 6)
    offset[:, :, 0], offset[:, 0, 1, :2] = offset[:, :, 0].round(), torch.tensor([-1e4, 1e4])
    weight, mask = torch.randn(6, channels // groups, 3, 2), torch.rand(images, taps, 4, 6)
    tensors = torch.randn(images, channels, 7, 8), offset, weight, torch.randn(6), mask
    return [tensor.to(dtype) for tensor in tensors]


SETTINGS = {"stride": (2, 1), "padding": (1, 0), "dilation": (1, 2)}


def deform_conv(images, offset, weight, bias=None, mask=None):
    return ops.deform_conv2d(images, offset, weight, bias, mask=mask, **SETTINGS)


@pytest.mark.parametrize(
    ("images", "channels", "groups", "offset_groups"),
    [(2, 4, 1, 1), (3, 12, 2, 3), (1, 6, 6, 2), (35, 2, 1, 2), (0, 4, 2, 2)],
)
@pytest.mark.parametrize("count", [3, 5], ids=["plain", "bias and mask"])
def test_deform_conv(count, images, channels, groups, offset_groups):
    arguments = deformable_arguments(images, channels, groups, offset_groups)[:count]
    assert_matches_cpu(deform_conv, *map(scattered, arguments), grad=True)


def test_deform_conv_in_float64():
    assert_matches_cpu(deform_conv, *deformable_arguments(2, 4, 2, 2, torch.float64), grad=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_deform_conv_in_16_bits(dtype):
    """The CPU would round the taps' places."""

    def convolve(*tensors):
        return deform_conv(*(t if t.is_vk else t.float() for t in tensors)).to(dtype)

    assert_matches_cpu(convolve, *deformable_arguments(2, 4, 2, 2, dtype), grad=True)


def test_deform_conv_under_autocast_computes_in_float32():
    images, *others = deformable_arguments(2, 4, 2, 2)
    with torch.autocast("vk"):
        mixed = deform_conv(images.half().vk(), *(t.vk() for t in others))
    torch.testing.assert_close(mixed.cpu(), deform_conv(images.half().float(), *others).half())


def test_deform_conv_with_offsets_that_are_not_finite():
    images, offset, weight, _, _ = deformable_arguments(1, 2, 1, 1)
    offset[0, 0, 2, :3] = torch.tensor([torch.inf, -1e30, torch.nan])
    result = deform_conv(images.vk(), offset.vk(), weight.vk()).cpu()
    expected = deform_conv(images, offset.nan_to_num(1e4).clamp(-1e4, 1e4), weight)
    expected[0, :, 2, 2] = torch.nan
    torch.testing.assert_close(result, expected, equal_nan=True)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda t: t[:0],
        lambda t: t[..., 1:],
        lambda t: torch.cat([t, t[:, :1]], 1),
        torch.Tensor.half,
    ],
)
@pytest.mark.parametrize("place", [0, 1, 2, 4])
def test_bad_deform_conv(place, spoil):
    arguments = deformable_arguments(2, 4, 2, 2)
    arguments[place] = spoil(arguments[place])
    assert_raises_like_cpu(deform_conv, *arguments)


def test_bad_calls():
    assert_raises_like_cpu(ops.nms, torch.ones(3, 3), torch.ones(3), 0.5)
    assert_raises_like_cpu(ops.nms, torch.ones(3, 4), torch.ones(2), 0.5)
    with pytest.raises(IndexError, match="image 7"):
        ops.roi_align(torch.ones(2, 1, 4, 4).vk(), torch.tensor([[7.0, 0, 0, 2, 2]]).vk(), 2).cpu()


@pytest.mark.fallback
@pytest.mark.parametrize("name", ["roi_pool", "ps_roi_pool", "ps_roi_align"])
def test_other_operators(name):
    rois = regions(5)
    rois[:, 1:] /= 5  # Onto the small images, or all results would be zero.

    def apply(images):
        return getattr(ops, name)(images, rois.to(images.device), 2)

    images = torch.randn(2, 4, 9, 9)
    assert_matches_cpu(apply, images, grad=True)
    with torch.autocast("vk"):
        mixed = apply(images.half().vk())
    torch.testing.assert_close(mixed.cpu(), apply(images.half().float()).half())


def detection_loss(model, images):
    masks = torch.zeros(1, 64, 64, dtype=torch.uint8, device="vk")
    masks[:, 8:40, 8:40] = 1
    boxes = torch.tensor([[8.0, 8, 40, 40]], device="vk")
    target = {"boxes": boxes, "labels": torch.ones(1, dtype=torch.int64).vk(), "masks": masks}
    losses = model(list(images), [target] * len(images))
    # All are trained, but the others' values depend on which proposals were drawn.
    total = sum(losses.values())
    return total - total.detach() + losses["loss_classifier"].detach()


def small_detector():
    backbone = models.mobilenet_v2(width_mult=0.25).features[:7]
    backbone.out_channels = 8
    anchors = models.detection.rpn.AnchorGenerator([(16, 32)], [(1.0,)])
    limits = {"min_size": 64, "max_size": 64, "box_batch_size_per_image": 4}
    return models.detection.MaskRCNN(backbone, 2, rpn_anchor_generator=anchors, **limits)


def classification_loss(model, images):
    return torch.nn.functional.cross_entropy(model(images), torch.arange(2, device="vk"))


def segmentation_loss(model, images):
    return torch.nn.functional.cross_entropy(model(images)["out"], (images[:, 0] > 0).long())


MODELS = {
    "efficientnet": (lambda: models.efficientnet_b0(dropout=0), classification_loss),
    "timm convnext": (lambda: timm.create_model("convnext_atto"), classification_loss),
    "timm vit": (lambda: timm.create_model("test_vit", img_size=64), classification_loss),
    "mask r-cnn": (small_detector, detection_loss),
    "lraspp": (
        lambda: models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None),
        segmentation_loss,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_model_learns(name):
    build, loss_of = MODELS[name]
    model, images = build().vk(), torch.randn(2, 3, 64, 64, device="vk")
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-4)
    losses = []
    for _ in range(6):
        optimizer.zero_grad()
        losses.append(loss_of(model, images))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0]
    with torch.inference_mode():
        predictions = tree_leaves(model.eval()(images))
    assert predictions and all(tensor.is_vk and tensor.isfinite().all() for tensor in predictions)
