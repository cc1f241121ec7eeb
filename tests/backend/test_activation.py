"""Importing the package, with and without what it needs."""

import sys

import pytest
import torch

from torch_vk import _library

FIRST_USE_FAILS = """
    assert not torch.vk.is_available() and not torch.accelerator.is_available()
    assert torch.vk.device_count() == 0
    torch.manual_seed(1)
    torch.vk.empty_cache()
    assert torch.vk.memory_allocated() == 0
    weight = torch.ones(2, requires_grad=True)
    optimizer = torch.optim.Adam([weight])
    (3 * weight).sum().backward()
    optimizer.step()
    assert weight.grad.tolist() == [3, 3]
    for use in (
        lambda: torch.ones(1, device="vk"),
        lambda: torch.ones(1).to("vk"),
        torch.vk.get_device_name,
        torch.vk.synchronize,
        torch.vk.Stream,
    ):
        with pytest.raises(RuntimeError, match={message!r}):
            use()
"""


def test_without_a_driver_first_use_says_what_to_install(run_python, tmp_path):
    code = FIRST_USE_FAILS.format(message="no Vulkan driver.*Install")
    run_python(code, VK_DRIVER_FILES=tmp_path / "absent.json", VK_ADD_DRIVER_FILES="")


@pytest.mark.skipif(sys.platform != "linux", reason="hides the loader by Linux's means")
def test_without_a_loader_first_use_says_what_to_install(run_python, decoy_loader):
    code = FIRST_USE_FAILS.format(message="Vulkan loader.*Install")
    run_python(code, prelude=decoy_loader, VULKAN_SDK="", CONDA_PREFIX="", HOMEBREW_PREFIX="")


def test_import_and_seeding_open_nothing(run_python):
    run_python("""
        import os
        torch.manual_seed(1)
        assert not torch.vk.is_initialized()
        os.environ["TORCH_VK_VISIBLE_DEVICES"] = ""  # is read when Vulkan is opened
        assert not torch.vk.is_available()
    """)


def test_installing_activates_nothing(run_python):
    run_python("assert not hasattr(torch, 'vk')", prelude="import torch")


def test_software_driver_is_announced_once(run_python):
    result = run_python(
        "torch.ones(1, device='vk'); torch.vk.init(); assert torch.vk.is_initialized()"
    )
    assert result.stderr.count("software driver") == torch.vk.get_device_properties().is_software


def test_displacing_an_accelerator_warns(run_python):
    code = """
        torch.cuda.device_count = lambda: 1
        with pytest.warns(UserWarning, match='in place of "cuda"'):
            import torch_vk
    """
    run_python(code, prelude="import pytest, torch")


def test_another_add_on_device_is_named(run_python):
    code = """
        torch.utils.rename_privateuse1_backend("npu")
        with pytest.raises(ImportError, match='"npu"'):
            import torch_vk
    """
    run_python(code, prelude="import pytest, torch")


def test_library_for_another_pytorch_is_refused(tmp_path):
    with pytest.raises(ImportError, match="not built"):
        _library.load(tmp_path)
    (tmp_path / "torch_version.txt").write_text("2.1\n")
    with pytest.raises(ImportError, match=r"built for PyTorch 2\.1, but"):
        _library.load(tmp_path)
