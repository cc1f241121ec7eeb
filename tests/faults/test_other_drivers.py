"""Where the drivers of Apple, AMD and Intel differ. A layer makes this one play their parts."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tools.check_metal import instructions, read_kernels
from torch_vk import _library

ROOT = Path(__file__).parents[2]
OP_EXECUTION_MODE, OP_TYPE_FLOAT, OP_F_ADD, OP_F_DIV = 16, 22, 129, 136
KEEPS_NAN, ROUNDS_TO_EVEN = 4461, 4462
PRELUDE = """
import os, threading, time, pytest, torch
from failure_layer import count_calls, hold_calls, load_failure_layer
inject_failure = load_failure_layer()
import torch_vk

def allocate(mebibytes):
    return torch.empty(mebibytes << 20, dtype=torch.uint8, device="vk")

def calls_during(function, *names):
    torch.vk.synchronize()
    before = list(map(count_calls, names))
    function()
    torch.vk.synchronize()
    return [count_calls(name) - count for name, count in zip(names, before)]
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the software driver")


@pytest.fixture
def run_as(run_python):
    def run(part, code, **variables):
        fixed = {"TORCH_VK_LAYER_DISGUISE": part, "TORCH_VK_VALIDATE": 0, "TORCH_VK_PROFILE": ""}
        return run_python(code, prelude=PRELUDE, **fixed | variables)

    return run


def operands_of(spirv, opcode):
    return [operands for found, operands in instructions(spirv) if found == opcode]


def test_build_for_pytorch_with_xpu_has_its_layout_and_serves_no_other(tmp_path, monkeypatch):
    files = "include/ATen/ATen.h", "lib/libtorch_cpu.so", "lib/libc10.so", "lib/libtorch_xpu.so"
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "version.py").write_text("__version__ = '2.13.0+xpu'\n")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.28)
        project(probe NONE)
        include({ROOT}/cmake/PyTorch.cmake)
        get_target_property(defines pytorch INTERFACE_COMPILE_DEFINITIONS)
        message("${{defines}} ${{TORCH_FLAVOUR}}")
    """)
    command = [
        f"{sys.prefix}/bin/cmake",
        "-B",
        "build",
        "-G",
        "Ninja",
        f"-DTORCH_PACKAGE_DIR={tmp_path}",
    ]
    assert (
        "USE_XPU +xpu"
        in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    )

    monkeypatch.setattr(torch.xpu, "_is_compiled", lambda: True)
    with pytest.raises(ImportError, match=r"\+xpu is installed"):
        _library.load(Path(_library.__file__).parent / "lib")


def test_watchdog_of_macos_is_relaxed_before_anything_uses_metal(run_python):
    code = """
        seen, NAME = [], "AGX_RELAX_CDM_CTXSTORE_TIMEOUT"
        torch.backends.mps.is_available = lambda: seen.append(os.environ[NAME]) or False
        sys.platform = "darwin"
        import torch_vk
        assert seen[0] == "1"
    """
    run_python(
        code,
        prelude="import os, sys, sysconfig, torch; sysconfig.get_paths()",
    )


def test_mac_has_the_memory_ceiling_of_mps(run_as):
    code = """
        assert torch.vk.recommended_max_memory() == 256 << 20
        with pytest.raises(torch.OutOfMemoryError):
            allocate(450)
        allocate(420)
        for fraction, size in (2, 500), (0, 900):
            torch.vk.set_per_process_memory_fraction(fraction)
            allocate(size)
    """
    run_as("moltenvk", code)
    run_as(
        "moltenvk", "allocate(900)", TORCH_VK_ALIAS_MPS=1, PYTORCH_MPS_HIGH_WATERMARK_RATIO="0.0"
    )


def test_apu_takes_its_other_heap_and_divides_doubles_exactly(run_as, tmp_path):
    code = """
        assert torch.vk.mem_get_info()[1] == 1536 << 20 and allocate(100).fill_(3)[-1] == 3
        x = torch.arange(1, 1001, dtype=torch.float64, device="vk")
        assert torch.vk.get_device_properties().has_float64
        assert x.div(x, rounding_mode="trunc").eq(1).all() and x.square().sqrt().equal(x)
    """
    run_as("apu", code, TORCH_VK_CACHE_DIR=tmp_path)
    for spirv in read_kernels(tmp_path):
        doubles = {kind for kind, bits in operands_of(spirv, OP_TYPE_FLOAT) if bits == 64}
        modes = [tuple(mode[1:]) for mode in operands_of(spirv, OP_EXECUTION_MODE)]
        assert (KEEPS_NAN, 32) in modes and (not doubles or (KEEPS_NAN, 64) in modes)
        assert not any(kind in doubles for kind, *_ in operands_of(spirv, OP_F_DIV))


@pytest.mark.parametrize("part", ["slow", "usual"])
def test_submissions_follow_measured_time(run_as, part):
    """The guess is that one product takes a tenth of the limit."""
    code = f"""
        torch.ops.torch_vk.set_tuning(dict(compute_units=1, terms_per_unit_and_second=1 << 20))
        x = torch.ones(256, 256, device="vk")
        for _ in range(4):
            calls_during(lambda: x @ x)
        dispatches, submissions = calls_during(lambda: x @ x, "vkCmdDispatch", "vkQueueSubmit")
        assert submissions >= dispatches > 2 if {part == "slow"} else dispatches == 1
        assert (x @ x).eq(256).all()
    """
    run_as(part, code, TORCH_VK_WATCHDOG_MS=10_000)


def test_bad_time_limit_is_explained(run_as):
    code = """
        with pytest.raises(RuntimeError, match="TORCH_VK_WATCHDOG_MS is '0.5'"):
            allocate(1)
    """
    run_as("usual", code, TORCH_VK_WATCHDOG_MS="0.5")


def test_moltenvk_gets_barriers_only_beside_copies(run_as):
    code = """
        x, y = torch.zeros(2, 9, device="vk")
        x.add_(1)
        names = "vkCmdPipelineBarrier", "vkQueueSubmit"
        def barriers(function):
            placed, submissions = calls_during(function, *names)
            return placed - submissions  # Each ends with one.

        assert barriers(lambda: [x.add_(1) for _ in range(9)]) == 0
        # The copy depends on the first addition, and follows no barrier of its own.
        host = torch.zeros(9).pin_memory()
        download = lambda: host.copy_(y, non_blocking=True)
        assert barriers(lambda: [y.add_(1), x.add_(1), x.add_(1), download()]) == 1
        assert barriers(lambda: [x.add_(1), y.copy_(host, non_blocking=True), x.add_(1)]) == 1
    """
    run_as("moltenvk", code)


def test_failed_metal_batch_is_not_read(run_as):
    code = """
        x = torch.ones(3, device="vk")
        assert (x + 1).sum() == 6
        inject_failure("vkGetFenceStatus", -4, 1)  # The device is lost.
        with pytest.raises(RuntimeError, match="is lost.*AGX_RELAX_CDM_CTXSTORE_TIMEOUT"):
            (x + 1).sum().item()
        os._exit(0)
    """
    run_as("moltenvk", code)


def test_moltenvk_meets_no_new_buffer_while_it_encodes_and_few_pools(run_as):
    code = """
        events = [torch.vk.Event(enable_timing=True) for _ in range(4000)]
        assert calls_during(lambda: [x.record() for x in events], "vkCreateQueryPool") == [1]

        x = torch.ones(3, device="vk")
        torch.vk.synchronize()
        hold_calls("vkQueueSubmit", True)
        while not hold_calls("vkQueueSubmit", True):
            x.fill_(2)
            time.sleep(0.001)
        buffers = count_calls("vkCreateBuffer")
        (allocating := threading.Thread(target=allocate, args=[200])).start()
        allocating.join(0.3)
        meanwhile = count_calls("vkCreateBuffer")
        hold_calls("vkQueueSubmit", False)
        allocating.join()
        assert meanwhile == buffers < count_calls("vkCreateBuffer")
    """
    run_as("moltenvk", code)


def test_mac_rounds_float16_in_hardware_and_needs_no_hint_to_unroll_products(run_as, tmp_path):
    code = "x = torch.ones(64, 64, device='vk').half(); assert (x @ x).eq(64).all()"
    run_as("moltenvk", code, TORCH_VK_PROFILE="apple", TORCH_VK_CACHE_DIR=tmp_path)
    (product,) = (spirv for spirv, name in read_kernels(tmp_path).items() if "gemm.comp" in name)
    modes = [tuple(mode[1:]) for mode in operands_of(product, OP_EXECUTION_MODE)]
    assert (ROUNDS_TO_EVEN, 16) in modes and (ROUNDS_TO_EVEN, 32) in modes
    assert len(operands_of(product, OP_F_ADD)) >= 16


def test_division_and_roots_overflow_no_int_which_metal_leaves_undefined(tmp_path):
    """Metal is C++, and these functions of ours are too."""
    glsl = (ROOT / "src/glsl/exact.glsl").read_text()
    source = f"""
        #include <bit>
        #include <cmath>
        using uint = unsigned;
        using std::abs, std::floor, std::sqrt;
        #define floatBitsToUint std::bit_cast<uint>
        #define uintBitsToFloat std::bit_cast<float>
        #define intBitsToFloat std::bit_cast<float>
        #define real_div(x, y) NAN
        #define math_sqrt(x) NAN
        const int FRACTION_BITS = 23, EXPONENT_BIAS = 127;
        const float T_INFINITY = INFINITY;
        uint significand_of(float x, int& exponent) {{
          const float fraction = std::frexp(x, &exponent);
          exponent -= 24;
          return uint(fraction * 0x1p24f);
        }}
        {glsl[glsl.index("bool is_normal") :].partition("#endif")[0]}
        int main() {{
          for (float x = 0.01f; x < 100; x *= 1.001f) {{
            if (rounded_div(x, 0.7f) != x / 0.7f || rounded_sqrt(x) != sqrt(x)) return 1;
          }}
        }}
    """
    flags = "-std=c++20", "-fsanitize=signed-integer-overflow", "-fsanitize-undefined-trap-on-error"
    subprocess.run(["c++", *flags, "-xc++", "-"], input=source, text=True, cwd=tmp_path, check=True)
    subprocess.run(tmp_path / "a.out", check=True)


def test_loader_without_a_driver_does_not_hide_the_next(run_python, tmp_path):
    source = """
        #include <string.h>
        static int fail() { return -9; }
        extern "C" void* vkGetInstanceProcAddr(void*, const char*) { return (void*)fail; }
    """
    decoy = tmp_path / "libvulkan.so.1"
    command = ["c++", "-shared", "-fPIC", "-xc++", "-", f"-Wl,-soname,{decoy.name}", "-o", decoy]
    subprocess.run(command, input=source, text=True, check=True)
    prelude = f"import ctypes, torch; ctypes.CDLL({str(decoy)!r}); import torch_vk"
    run_python("assert torch.ones(2).vk().sum() == 2", prelude=prelude, VULKAN_SDK=sys.prefix)
    unset = dict.fromkeys(["VULKAN_SDK", "CONDA_PREFIX"], "")
    assert "(libvulkan.so.1: " in run_python("", prelude=prelude, **unset).stderr


def test_notice_and_doctor_say_why_a_gpu_was_rejected(run_as, tmp_path):
    """A second copy of the driver is the GPU, and gives no version."""
    (usual,) = map(Path, os.environ["VK_ADD_DRIVER_FILES"].split(os.pathsep)[-1:])
    manifest = json.loads(usual.read_text())
    manifest["ICD"]["library_path"] = str(usual.parent / manifest["ICD"]["library_path"])
    (tmp_path / "second.json").write_text(json.dumps(manifest))
    code = """
        from torch_vk import _doctor, _self_test
        _self_test.FAMILIES.clear()
        inject_failure("vkGetPhysicalDeviceProperties", 0, 1)
        assert _doctor.examine()
    """
    result = run_as("usual", code, VK_DRIVER_FILES=f"{usual}:{tmp_path / 'second.json'}")
    assert "older than Vulkan 1.2" in result.stderr and "older than Vulkan 1.2" in result.stdout
