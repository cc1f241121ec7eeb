import pytest
import torch


def test_vk_is_the_accelerator():
    assert torch.accelerator.current_accelerator(check_available=True).type == "vk"
    assert torch.accelerator.device_count() == torch.vk.device_count() >= 1
    assert torch.get_device_module() is torch.vk


def test_tensor_methods():
    tensor = torch.arange(3).vk()
    assert tensor.is_vk and tensor.untyped_storage().is_vk
    assert tensor.device == torch.device("vk", torch.vk.current_device())
    assert repr(tensor) == "tensor([0, 1, 2], device='vk:0')"


@pytest.mark.parametrize("device", [None, 0, "vk", "vk:0", torch.device("vk", 0)])
def test_each_way_to_name_a_device(device):
    properties = torch.vk.get_device_properties(device)
    assert properties.name == torch.vk.get_device_name(device) != ""
    assert properties.total_memory > 0 and properties.max_buffer_size > 0
    torch.vk.set_device(device)
    with torch.vk.device(device):
        assert torch.empty(1, device="vk").device.index == 0


@pytest.mark.parametrize(
    "use",
    [
        torch.vk.set_device,
        torch.vk.synchronize,
        torch.vk.get_device_name,
        torch.vk.Stream,
        torch.accelerator.set_device_index,
        torch.accelerator.synchronize,
        torch.accelerator.current_stream,
        torch.accelerator.memory_stats,
        torch.vk.get_rng_state,
        lambda index: torch.empty(1, device=f"vk:{index}"),
        lambda index: torch.ones(1).to(f"vk:{index}"),
    ],
)
def test_absent_device_raises(use):
    torch.vk.init()
    with pytest.raises(RuntimeError, match=r"[Ii]nvalid device|out of"):
        use(100)
    assert torch.vk.current_device() == 0


def test_other_kinds_of_device_are_refused():
    with pytest.raises(ValueError, match="cpu"):
        torch.vk.synchronize("cpu")
    with pytest.raises(TypeError, match="index"):
        torch.vk.synchronize(0.5)


@pytest.mark.parametrize("visible", ["", "99", "0,x"])
def test_bad_visible_devices_are_explained(run_python, visible):
    code = """
        assert torch.vk.device_count() == 0
        with pytest.raises(RuntimeError, match="TORCH_VK_VISIBLE_DEVICES"):
            torch.vk.init()
    """
    run_python(code, TORCH_VK_VISIBLE_DEVICES=visible)


def test_two_devices(run_python):
    code = """
        assert torch.vk.device_count() == 2
        first = torch.arange(4.0, device="vk:0")
        second = first.to("vk:1") * 2
        assert second.device.index == 1 and second.tolist() == [0, 2, 4, 6]
        assert torch.vk.current_device() == 0
        with torch.vk.device(1):
            assert torch.ones(1, device="vk").device.index == 1
        assert torch.vk.current_device() == 0
        with pytest.raises(RuntimeError, match="same device"):
            first + second
        first.requires_grad_()
        (first.to("vk:1") * second).sum().backward()
        assert first.grad.tolist() == [0, 2, 4, 6]
    """
    run_python(code, TORCH_VK_VISIBLE_DEVICES="0,0")
