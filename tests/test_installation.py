"""Installs as a user would. The slow tests download PyTorch, and build the library from nothing."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import torch

import torch_vk

ROOT = Path(__file__).parents[1]
MINOR = ".".join(torch.__version__.split(".")[:2])
TRAIN = ["-m", "torch_vk", "run", ROOT / "examples" / "mps" / "lstm_forecast.py"]
# PyPI's PyTorch loads the system's C++ library, which may be too old for conda's validation layer.
DEVELOPERS_VARIABLES = {"PYTHONPATH", "TORCH_VK_VALIDATE"}


def run(*command, folder, check=True):
    outside = {name: os.environ[name] for name in os.environ.keys() - DEVELOPERS_VARIABLES}
    outside["VULKAN_SDK"] = sys.prefix  # for a machine without a loader of its own
    result = subprocess.run(command, cwd=folder, env=outside, capture_output=True, text=True)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def build_sdist(folder):
    code = f"import scikit_build_core.build as b; print(b.build_sdist({str(folder)!r}))"
    return run(sys.executable, "-c", code, folder=ROOT).stdout.split()[-1]


def test_packaging_keeps_the_plug_in_for_child_processes(tmp_path):
    """The wheel's files pass the same filter, which drops some folders by name."""
    with tarfile.open(tmp_path / build_sdist(tmp_path)) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    (entry_points,) = (ROOT / "python").rglob("entry_points.txt")
    assert str(entry_points.relative_to(ROOT)) in packed


@pytest.mark.slow
def test_source_and_wheel_install_in_a_clean_environment(tmp_path):
    def python(*arguments, check=True):
        return run(tmp_path / "venv/bin/python", *arguments, folder=tmp_path, check=check)

    run(sys.executable, "-m", "venv", "venv", folder=tmp_path)
    refused = python("-m", "pip", "install", f"git+{ROOT.as_uri()}", check=False)
    assert refused.returncode != 0 and "pip install torch" in refused.stderr

    python("-m", "pip", "install", f"torch=={MINOR}.*")
    python("-m", "pip", "install", f"git+{ROOT.as_uri()}")
    assert "loss" in python(*TRAIN).stdout
    python("-m", "pip", "uninstall", "--yes", "torch-vk")

    python("-m", "pip", "wheel", "--no-deps", build_sdist(tmp_path))
    python("-m", "pip", "install", *tmp_path.glob("*.whl"))
    assert "loss" in python(*TRAIN).stdout
    describe = "import importlib.metadata as m; print(*m.requires(n := 'torch-vk'), *m.files(n))"
    described = python("-c", describe).stdout.split()
    assert {f"torch=={MINOR}.*", "torch_vk/py.typed"} <= {*described}
    assert any("licences/glslang/" in line for line in described)


@pytest.mark.slow
def test_cpp_program_trains(tmp_path):
    prefixes = f"{torch.utils.cmake_prefix_path};{torch_vk.cmake_prefix_path}"
    libraries = f"-L{sys.prefix}/lib -Wl,-rpath,{sys.prefix}/lib"  # which conda's PyTorch needs
    settings = [f"-DCMAKE_PREFIX_PATH={prefixes}", f"-DCMAKE_EXE_LINKER_FLAGS={libraries}"]
    run("cmake", ROOT / "examples" / "cpp", *settings, folder=tmp_path)
    run("cmake", "--build", ".", folder=tmp_path)
    last = run("./train", folder=tmp_path).stdout.splitlines()[-1]
    assert "vk:0" in last and float(last.split()[-1]) < 0.01
