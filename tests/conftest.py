import os
import subprocess
import sys
import textwrap
import tomllib
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import pytest
import torch

import torch_vk  # noqa: F401

TESTS = Path(__file__).parent
DIFFERENCES = tomllib.loads((TESTS / "known_differences.toml").read_text())["difference"]
CPU_ROUTES = tomllib.loads((TESTS.parent / "codegen" / "cpu_route.toml").read_text())["route"]


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked slow")


def pytest_configure():
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    if "PYTEST_XDIST_WORKER" in os.environ:
        torch.set_num_threads(1)  # The workers already fill the cores.


def pytest_collection_modifyitems(config, items):
    known = {test: entry for entry in DIFFERENCES for test in entry.get("tests", [])}
    for item in items:
        if entry := known.get(item.name):
            item.add_marker(pytest.mark.xfail(reason=entry["reason"], strict=True))
            if entry.get("slow"):
                item.add_marker(pytest.mark.slow)
    if not config.getoption("--all"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [i for i in items if not i.get_closest_marker("slow")]


def is_documented(operator):
    name = operator.removeprefix("aten::").partition(".")[0]
    return any(fnmatch(name, pattern) for route in CPU_ROUTES for pattern in route["operators"])


def missing_kernels():
    """The fallbacks, but for those of float64 on a device that has none."""
    return torch.ops.torch_vk.fallbacks(False)


@pytest.fixture(autouse=True)
def clean_run(request):
    """Fails a test that upsets the validation layer, or that falls back to the CPU unmarked."""
    torch.manual_seed(0)
    messages = torch.ops.torch_vk.validation_message_count()
    fallbacks = missing_kernels()
    yield
    torch.vk.synchronize()
    assert torch.ops.torch_vk.validation_message_count() == messages, "see the layer's report"
    if not request.node.get_closest_marker("fallback"):
        grown = [op for op, calls in missing_kernels().items() if calls != fallbacks.get(op)]
        if request.node.get_closest_marker("documented_fallback"):
            grown = [op for op in grown if not is_documented(op)]
        assert not grown, f"computed on the CPU: {grown}"


@pytest.fixture
def as_gpu():
    """A GPU's table. With one compute unit, small problems get the tiles of large ones."""

    def tune(**changes):
        torch.ops.torch_vk.set_tuning({"compute_units": 1} | changes, software=False)

    tune()
    yield tune
    torch.ops.torch_vk.set_tuning({})


@pytest.fixture
def small_tiles(request):
    """Changes to a table, but with --all. Large tiles for matrix units compile slowly here."""
    is_quick = torch.vk.get_device_properties().is_software and not request.config.getoption(
        "--all"
    )
    changes = {"gemm_tile_rows": 32, "gemm_tile_columns": 32, "unroll_matrix_loops": 0}
    return changes if is_quick else {}


def run_interpreter(arguments, variables):
    search_path = os.pathsep.join([*filter(None, [os.environ.get("PYTHONPATH")]), str(TESTS)])
    variables = {"PYTHONPATH": search_path} | variables
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert "Vulkan validation" not in result.stderr, result.stderr
    return result


@pytest.fixture
def run_python():
    """Runs code in a new process that has imported pytest, torch and torch_vk, and checks that it
    ends cleanly. Keywords set environment variables."""

    def run(code, *, prelude="import pytest, torch, torch_vk", **variables):
        result = run_interpreter(["-c", f"{prelude}\n{textwrap.dedent(code)}"], variables)
        assert result.returncode == 0, result.stderr
        return result

    return run


@pytest.fixture
def run_script():
    """Runs python with these arguments. Keywords set environment variables."""
    return lambda *arguments, **variables: run_interpreter(arguments, variables)


@pytest.fixture
def run_module(run_script):
    return partial(run_script, "-m")


@pytest.fixture
def command_line(run_module):
    return partial(run_module, "torch_vk")


@pytest.fixture
def decoy_loader(tmp_path):
    """A prelude that hides the Vulkan loader: dlopen() reuses a loaded library of the same name."""
    decoy = tmp_path / "libvulkan.so.1"
    command = ["c++", "-shared", "-xc++", "/dev/null", f"-Wl,-soname,{decoy.name}", "-o", decoy]
    subprocess.run(command, check=True)
    return f"import ctypes, pytest, torch; ctypes.CDLL({str(decoy)!r})"
