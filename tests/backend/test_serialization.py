import copy
import io
import pickle

import pytest
import torch


def reload(value, **options):
    file = io.BytesIO()
    torch.save(value, file)
    file.seek(0)
    return torch.load(file, **options)


@pytest.mark.parametrize("dtype", [torch.bool, torch.int16, torch.bfloat16, torch.float64])
@pytest.mark.parametrize(
    "duplicate", [reload, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
)
def test_duplicate_keeps_device_layout_and_values(dtype, duplicate):
    tensor = (torch.randn(5, 7) * 9).to("vk", dtype).t()[1::2]
    result = duplicate(tensor)
    assert (result.device, result.dtype, result.stride()) == (tensor.device, dtype, tensor.stride())
    assert result.tolist() == tensor.tolist()
    assert result.data_ptr() != tensor.data_ptr()


@pytest.mark.parametrize(
    ("saved_on", "map_location", "loaded_on"),
    [
        ("vk", "cpu", "cpu"),
        ("cpu", "vk", "vk"),
        ("cpu", torch.device("vk", 0), "vk"),
        ("vk", {"vk:0": "cpu"}, "cpu"),
    ],
)
def test_map_location(saved_on, map_location, loaded_on):
    result = reload(torch.arange(3, device=saved_on), map_location=map_location)
    assert result.device.type == loaded_on and result.tolist() == [0, 1, 2]


def test_views_still_share_their_storage():
    base = torch.zeros(4, device="vk")
    base, view, empty = reload([base, base[2:], torch.empty(0, device="vk")])
    view.fill_(1)
    assert base.tolist() == [0, 0, 1, 1] and empty.is_vk


def test_legacy_format(tmp_path):
    torch.save(torch.arange(3, device="vk"), tmp_path / "a", _use_new_zipfile_serialization=False)
    result = torch.load(tmp_path / "a")
    assert result.is_vk and result.tolist() == [0, 1, 2]


def test_absent_device_is_refused():
    with pytest.raises(RuntimeError, match="device_count"):
        reload(torch.ones(1), map_location="vk:99")


def test_file_loads_without_this_package(run_python, tmp_path):
    path = str(tmp_path / "model.pt")
    torch.save(torch.nn.LayerNorm(2, device="vk").state_dict(), path)
    code = f"assert torch.load({path!r}, map_location='cpu')['weight'].tolist() == [1, 1]"
    run_python(code, prelude="import torch")


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float64, torch.complex64])
@pytest.mark.parametrize("length", [0, 5])
def test_byteswap(dtype, length):
    on_cpu = torch.arange(1, length + 1).to(dtype)
    on_vk = on_cpu.to("vk")
    for tensor in (on_cpu, on_vk):
        tensor.untyped_storage().byteswap(dtype)
    assert on_vk.untyped_storage().tolist() == on_cpu.untyped_storage().tolist()
