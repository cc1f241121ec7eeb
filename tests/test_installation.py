"""Installs as a user would. These download PyTorch, and build the library from nothing."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import torch_vk

pytestmark = pytest.mark.slow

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

    make_sdist = f"import scikit_build_core.build as b; print(b.build_sdist({str(tmp_path)!r}))"
    sdist = run(sys.executable, "-c", make_sdist, folder=ROOT).stdout.split()[-1]
    python("-m", "pip", "wheel", "--no-deps", sdist)
    python("-m", "pip", "install", *tmp_path.glob("*.whl"))
    assert "loss" in python(*TRAIN).stdout
    describe = "import importlib.metadata as m; print(*m.requires(n := 'torch-vk'), *m.files(n))"
    described = python("-c", describe).stdout.split()
    assert {f"torch=={MINOR}.*", "torch_vk/py.typed"} <= {*described}
    assert any("licences/glslang/" in line for line in described)


def test_cpp_program_trains(tmp_path):
    prefixes = f"{torch.utils.cmake_prefix_path};{torch_vk.cmake_prefix_path}"
    libraries = f"-L{sys.prefix}/lib -Wl,-rpath,{sys.prefix}/lib"  # which conda's PyTorch needs
    settings = [f"-DCMAKE_PREFIX_PATH={prefixes}", f"-DCMAKE_EXE_LINKER_FLAGS={libraries}"]
    run("cmake", ROOT / "examples" / "cpp", *settings, folder=tmp_path)
    run("cmake", "--build", ".", folder=tmp_path)
    last = run("./train", folder=tmp_path).stdout.splitlines()[-1]
    assert "vk:0" in last and float(last.split()[-1]) < 0.01
