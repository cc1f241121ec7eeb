"""The alias cannot be undone, so each test has a process of its own."""

import sys

import torch

from checkpoints import saved_on

ALIASED = "import pytest, torch, torch_vk; torch_vk.alias_mps(); VK = torch.device('vk', 0)"


def test_every_way_to_name_the_device(run_python):
    code = """
        import copy, pickle
        x = torch.ones(2, 2)
        for mps in ["mps", "mps:0", torch.device("mps"), torch.device("mps", 0), REAL_MPS]:
            made = [
                x.to(mps), x.to(mps, torch.half), x.to(device=mps), x.new_ones(1, device=mps),
                x.new_tensor([1], device=mps), torch.tensor([1], device=mps),
                torch.as_tensor(x.numpy(), device=mps), torch.asarray([1], device=mps),
                torch.zeros(1, device=mps), torch.randn_like(x, device=mps),
                torch.arange(3, device=mps), torch.normal(0, 1, [2], device=mps),
                torch.fft.fftfreq(4, device=mps), torch.signal.windows.hann(4, device=mps),
                torch.nn.Linear(1, 1, device=mps).weight, torch.nn.Linear(1, 1).to(mps).weight,
                torch.nn.Linear(1, 1).to_empty(device=mps).weight, x.untyped_storage().mps(),
                torch.rand(1, device=mps, generator=torch.Generator(mps)), torch.Stream(mps),
            ]
            assert [item.device for item in made] == [VK] * len(made)
            assert made[0].to(mps) is made[0] and made[0].is_mps and not x.is_mps
            assert made[0].device.type == "mps" and made[0].device.type != "cuda"
            with torch.device(mps):
                assert torch.ones(1).device == VK
            torch.set_default_device(mps)
            assert torch.ones(1).device == torch.nn.Linear(1, 1).weight.device == VK
            torch.set_default_device(None)

        device = torch.device("mps:0")
        assert device == VK == pickle.loads(pickle.dumps(device)) == copy.deepcopy(device)
        assert isinstance(device, torch.device) and isinstance(x.device, str | torch.device)
        assert not isinstance("mps", torch.device) and type(device) == torch.device
        assert isinstance(torch.default_generator, torch.Generator)
        assert torch.get_device_module("mps") is torch.vk
        assert pickle.loads(pickle.dumps(torch.zeros)) is torch.zeros
        with pytest.raises(RuntimeError, match="mpsx"):
            torch.device("mpsx")

        class Seeded(torch.Generator):
            pass
        assert isinstance(Seeded(), torch.Generator)

        # Operators without a device parameter are untouched.
        assert torch.add is torch._C._VariableFunctions.add and "add" not in vars(torch.Tensor)
        assert torch._C._len_torch_function_stack() == 0
    """
    run_python(code, prelude=f"import torch; REAL_MPS = torch.device('mps'); {ALIASED}")


def test_mps_modules_and_mixed_precision(run_python):
    code = """
        import os
        assert torch.backends.mps.is_available() and torch.backends.mps.is_built()
        assert torch.backends.mps.get_name() == torch.vk.get_device_name()
        assert torch.backends.mps.is_macos_or_newer(14, 0) and torch.mps.device_count() >= 1

        torch.mps.manual_seed(3)
        state = torch.mps.get_rng_state("vk")
        assert torch.equal(torch.mps.get_rng_state("mps"), state)
        first = torch.rand(4, 4, device="mps")
        torch.mps.set_rng_state(state, "mps")
        start, end = torch.mps.Event(True), torch.mps.event.Event(enable_timing=True)
        with torch.mps.profiler.profile():
            start.record()
            assert torch.equal(torch.rand(4, 4, device="mps"), first)
            end.record()
        torch.mps.synchronize()
        assert start.elapsed_time(end) >= 0
        assert 0 < torch.mps.current_allocated_memory() <= torch.mps.driver_allocated_memory()
        with pytest.raises(NotImplementedError, match="Metal"):
            torch.mps.compile_shader("kernel void f() {}")

        with torch.autocast("mps", torch.bfloat16):
            assert torch.is_autocast_enabled("mps") and (first @ first).dtype == torch.bfloat16
        scaler = torch.amp.GradScaler(device="mps", init_scale=4)
        assert torch.equal(scaler.scale(first), 4 * first)

        with torch.cuda.amp.autocast():
            assert (first @ first).dtype == torch.float16 and not torch.cuda.is_available()
        assert torch.equal(torch.cuda.amp.GradScaler(init_scale=4).scale(first), 4 * first)

        os.environ["PYTORCH_ENABLE_MPS_FALLBACK"] = "0"
        with pytest.raises(NotImplementedError, match="PYTORCH_ENABLE_MPS_FALLBACK"):
            torch.linalg.eig(first)
        os.environ["PYTORCH_ENABLE_MPS_FALLBACK"] = "1"
        assert torch.linalg.eig(first).eigenvalues.device == VK
    """
    run_python(code, prelude=ALIASED)


def test_checkpoints(run_python, tmp_path):
    (tmp_path / "mps.pt").write_bytes(saved_on("mps:0", [torch.arange(3.0), torch.device("mps")]))
    torch.save(torch.arange(3.0), tmp_path / "cpu.pt")
    code = f"""
        import os
        os.chdir({str(tmp_path)!r})
        tensor, device = torch.load("mps.pt")
        assert tensor.device == VK and tensor.tolist() == [0, 1, 2] and device.type == "vk"
        assert torch.load("mps.pt", map_location="cpu")[0].is_cpu
        for location in ["mps", torch.device("mps:0"), {{"cpu": "mps"}}]:
            assert torch.load("cpu.pt", map_location=location).device == VK
        torch.save([tensor, device], "again.pt")
        assert torch.load("again.pt")[1] == device
    """
    run_python(code, prelude=ALIASED)


PARENT = """
import multiprocessing, subprocess, sys
import torch
from torch import zeros
import neighbour

@torch.jit.script
def scripted(x: torch.Tensor, device: torch.device):
    return torch.ones(2, device=device) + x.to(torch.device("cpu")).to(device)

def report():
    print(__name__, zeros(1, device="mps").device, flush=True)

if __name__ == "__main__":
    assert sys.argv[1:] == ["-m", "--", "--help"], sys.argv
    assert scripted(torch.ones(2), torch.device("mps")).tolist() == [2, 2]
    child = multiprocessing.get_context("spawn").Process(target=report)
    child.start()
    subprocess.run([sys.executable, "-c", "import torch; print('command', torch.device('mps'))"])
    child.join()
    sys.exit(7)
"""


def test_run_passes_on_arguments_status_and_the_alias(command_line, tmp_path):
    (tmp_path / "parent.py").write_text(PARENT)
    (tmp_path / "neighbour.py").touch()
    result = command_line("run", tmp_path / "parent.py", "-m", "--", "--help")
    assert result.returncode == 7, result.stderr
    assert sorted(result.stdout.splitlines()) == ["__mp_main__ vk:0", "command vk"]
    assert "never used" not in result.stderr


def test_under_both_aliases_only_a_program_for_mps_is_told_so(run_python):
    code = """
        torch_vk.alias_cuda()
        x = torch.ones(1).cuda()
        assert x.device.type != "mps" and not x.is_mps
        assert torch.device("mps").type == "mps" and x.is_mps and x.is_cuda
    """
    run_python(code, prelude=ALIASED)


def test_run_a_module(command_line):
    result = command_line(
        "run", "-m", "timeit", "-n1", "-r1", "import torch; print(torch.device('mps'))"
    )
    assert result.stdout.startswith("vk\n"), result.stderr


def test_run_names_a_missing_file(command_line):
    result = command_line("run", "absent.py")
    assert result.returncode == 2 and "no file absent.py" in result.stderr


def test_importing_does_not_alias():
    assert torch.device("mps").type == "mps" and "torch_vk" in sys.modules
