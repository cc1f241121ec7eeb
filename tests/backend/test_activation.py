"""Importing the package, with and without what it needs."""

import re
import sys
from pathlib import Path

import pytest
import torch

from torch_vk import _library

# What importing torch_vk adds to or replaces in PyTorch's modules and classes, and the environment.
IMPORT = """
import os, sys, pytest, torch, torch._dynamo

def attributes():
    found = {f"${name}": value for name, value in os.environ.items()}
    modules = {n: m for n, m in sys.modules.items() if n.partition(".")[0] == "torch"}
    for module_name, module in modules.items():
        owners = {module_name: module} | {
            f"{module_name}.{name}": value for name, value in vars(module).items()
            if issubclass(type(value), type)}
        for path, owner in owners.items():
            found |= {
                f"{path}.{name}": id(value) for name, value in vars(owner).items()
                if callable(value) or type(value) is property}
    return found

def state():
    return (
        torch._C._get_privateuse1_backend_name(), torch._C._accelerator_getAccelerator(),
        torch.autograd.is_multithreading_enabled(), sys.meta_path[:],
        len(sys.modules["torch.optim.optimizer"]._global_optimizer_pre_hooks))

before, state_before = attributes(), state()
import torch_vk
after = attributes()
replaced = {name for name in before if after.get(name) != before[name]}
owners = {name.rpartition(".")[0] for name in before}
added = {name for name in after.keys() - before.keys() if name.rpartition(".")[0] in owners}
"""
NOTHING_CHANGED = """
    torch_vk.alias_mps()
    torch_vk.alias_cuda()
    assert not replaced and not added and state() == state_before, (replaced, added)
    assert not torch.vk.is_available() and torch.vk.device_count() == 0
    assert torch.device("cuda").type == "cuda" and "TORCH_VK_ALIAS_MPS" not in os.environ
    torch.manual_seed(1)
    torch.vk.empty_cache()
    assert torch.vk.memory_allocated() == 0
    weight = torch.ones(2, requires_grad=True)
    optimizer = torch.optim.Adam([weight])
    (3 * weight).sum().backward()
    optimizer.step()
    assert weight.grad.tolist() == [3, 3]
    for use in (torch.vk.init, torch.vk.get_device_name, torch.vk.synchronize, torch.vk.Stream):
        with pytest.raises(RuntimeError, match={message!r}):
            use()
"""


def test_without_a_driver_the_import_only_says_what_to_install(run_python, tmp_path):
    message = "no Vulkan driver.*Install"
    hidden = {"VK_DRIVER_FILES": tmp_path / "absent.json", "VK_ADD_DRIVER_FILES": ""}
    result = run_python(NOTHING_CHANGED.format(message=message), prelude=IMPORT, **hidden)
    assert re.search(message, result.stderr)


@pytest.mark.skipif(sys.platform != "linux", reason="hides the loader by Linux's means")
def test_without_a_loader_the_import_only_says_what_to_install(run_python, decoy_loader):
    code = NOTHING_CHANGED.format(message="Vulkan loader.*Install")
    prelude = f"{decoy_loader}\n{IMPORT}"
    run_python(code, prelude=prelude, VULKAN_SDK="", CONDA_PREFIX="", HOMEBREW_PREFIX="")


def test_the_import_changes_only_what_the_docs_list(run_python):
    changed = run_python("print(*replaced, *added)", prelude=IMPORT).stdout.split()
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    listed = page.partition("## What the import changes")[2].partition("\n## ")[0]
    assert changed and not [name for name in changed if f"{name.split('.')[-1]}`" not in listed]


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
