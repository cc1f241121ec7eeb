import ctypes
import gc

import numpy as np
import pytest
import torch
from torch.utils.dlpack import DLDeviceType, to_dlpack

ROUND_TRIPS = {
    "protocol": torch.from_dlpack,
    "capsule": lambda tensor: torch.from_dlpack(to_dlpack(tensor)),
    "unversioned": lambda tensor: torch.from_dlpack(tensor.__dlpack__()),
    "no_copy": lambda tensor: torch.from_dlpack(tensor, device="vk:0", copy=False),
    "no_index": lambda tensor: torch.from_dlpack(tensor, device="vk"),
    "asarray": lambda tensor: torch.asarray(to_dlpack(tensor)),
}
VIEWS = {
    "strided": lambda base: base[1:, ::2],
    "transposed": lambda base: base.t()[1:],
    "scalar": lambda base: base[2, 3],
    "empty": lambda base: base[:0],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("round_trip", ROUND_TRIPS.values(), ids=ROUND_TRIPS)
def test_round_trip_shares_memory(round_trip, view):
    expected = torch.arange(24.0).view(4, 6)
    base = expected.to("vk")
    returned = round_trip(view(base))
    assert (returned.device, returned.shape) == (base.device, view(base).shape)
    returned.add_(100)
    view(expected).add_(100)
    assert torch.equal(base.cpu(), expected)


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.bfloat16, torch.complex64])
def test_odd_offsets_in_each_size(dtype):
    expected = torch.arange(9).remainder(3).to(dtype)
    returned = torch.from_dlpack(expected.to("vk")[3:])
    assert torch.equal(returned.flip(0).cpu(), expected[3:].flip(0))


def test_devices():
    assert torch.ones(1, device="vk").__dlpack_device__() == (DLDeviceType.kDLExtDev, 0)
    with torch.device("cpu"):  # a mode that sees each call
        assert torch.ones(1, device="vk").__dlpack_device__() == (DLDeviceType.kDLExtDev, 0)
    assert torch.ones(1).__dlpack_device__() == (DLDeviceType.kDLCPU, 0)


def test_memory_lives_as_long_as_either_tensor():
    gc.collect()
    before = torch.vk.memory_allocated()
    returned = torch.from_dlpack(torch.full((1024,), 7.0, device="vk"))
    torch.zeros(1024, device="vk")
    assert returned.tolist() == [7] * 1024
    to_dlpack(returned)  # a capsule that nobody takes
    del returned
    assert torch.vk.memory_allocated() == before


def test_copies():
    source = torch.arange(6.0, device="vk")[1::2]
    torch.from_dlpack(source, copy=True).zero_()
    on_host = source.__dlpack__(dl_device=(DLDeviceType.kDLCPU, 0))
    for copy in (torch.from_dlpack(source, device="cpu"), torch.from_dlpack(on_host)):
        assert torch.equal(copy, torch.tensor([1.0, 3, 5]))
    assert np.from_dlpack(source, device="cpu").tolist() == [1, 3, 5]
    uploaded = torch.from_dlpack(np.arange(3), device="vk")
    assert (uploaded.device, uploaded.tolist()) == (source.device, [0, 1, 2])
    with pytest.raises(ValueError, match="without copying"):
        source.__dlpack__(dl_device=(DLDeviceType.kDLCPU, 0), copy=False)


def test_numpy_refuses_device_memory():
    with pytest.raises((RuntimeError, BufferError), match="Unsupported device"):
        np.from_dlpack(torch.ones(3, device="vk"))


@pytest.mark.parametrize("index", [0, 7, 100])
def test_tensor_of_another_extension_device_is_refused(index):
    capsule = to_dlpack(torch.ones(3))
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    # A DLTensor starts with its data pointer and its device.
    device = (ctypes.c_int32 * 2).from_address(address + ctypes.sizeof(ctypes.c_void_p))
    device[:] = DLDeviceType.kDLExtDev, index
    with pytest.raises(BufferError, match="extension device"):
        torch.from_dlpack(capsule)
