import sys

import pytest
import torch


def test_apple_profile_computes_float64_exactly_with_one_notice(run_python):
    code = """
        properties = torch.vk.get_device_properties()
        assert not properties.has_float64 and not properties.has_float16_matrices
        assert not properties.has_bfloat16_matrices and properties.shared_memory_per_block <= 32768

        def compute(x):
            y = x.clone()
            y[1:].t().mul_(x[0, 0]).exp_()
            wider = torch.cumsum(y, 0, out=y.new_empty(0))
            whole = torch.arange(3, device=x.device)
            return y, wider, y @ y.t(), whole * x[0, 0].cpu(), torch.ldexp(x, whole), x.float()

        x = torch.randn(4, 3, dtype=torch.float64)
        torch.testing.assert_close(compute(x.vk()), compute(x), rtol=0, atol=0, check_device=False)
        assert "aten::mm" in torch.vk.fallbacks() and "aten::copy_" not in torch.vk.fallbacks()

        torch.set_default_dtype(torch.float64)
        assert (torch.arange(3, device="vk") / 3).tolist() == [0, 1 / 3, 2 / 3]

        import os
        os.environ["TORCH_VK_FALLBACK"] = "error"
        kept = x.vk()
        with pytest.raises(NotImplementedError, match="needs float64"):
            kept.add_(1)
        assert torch.equal(kept.cpu(), x)
    """
    notices = run_python(code, TORCH_VK_PROFILE="apple").stderr
    assert notices.count("float32 is faster") == 1 and "no vk kernel" not in notices


def test_float32_programs_need_no_doubles(run_python):
    code = """
        x = torch.arange(1, 5, device="vk")
        assert (2**x).tolist() == [2, 4, 8, 16] and (0.5 ** x.float())[0] == 0.5
        assert (x * 0.5).mean() == 1.25 and torch.logspace(0, 1, 2, base=2, device="vk")[1] == 2
        assert torch.full([2], 0.1, dtype=torch.float64, device="vk").tolist() == [0.1, 0.1]

        weight, scaler = torch.ones(1, device="vk", requires_grad=True), torch.amp.GradScaler("vk")
        scaler.scale(weight.sum()).backward()
        scaler.step(torch.optim.SGD([weight], 0.25))
        assert weight == 0.75
    """
    run_python(code, TORCH_VK_PROFILE="apple", TORCH_VK_FALLBACK="error")


def test_unknown_profile_is_explained(run_python):
    code = """
        with pytest.raises(RuntimeError, match="TORCH_VK_PROFILE is 'pear'"):
            torch.vk.init()
    """
    run_python(code, TORCH_VK_PROFILE="pear")


def test_doctor_passes_on_the_floor_profile_with_small_subgroups(command_line):
    # This gives subgroups of 4. With 512, for 16, the software driver's own compiler aborts.
    result = command_line("doctor", TORCH_VK_PROFILE="floor", LP_NATIVE_VECTOR_WIDTH=128)
    assert result.returncode == 0, result.stdout
    assert torch.__version__ in result.stdout and torch.vk.get_device_name()[:8] in result.stdout
    assert result.stdout.count(" ok (") >= 25
    assert ["has_float_atomics", "False"] in map(str.split, result.stdout.splitlines())


def test_doctor_reports_a_wrong_kernel(run_python):
    code = """
        from torch_vk import _doctor, _self_test
        for family in set(_self_test.FAMILIES) - {"scans", "histograms"}:
            del _self_test.FAMILIES[family]
        library = torch.library.Library("aten", "IMPL")
        library.impl("cumsum", lambda x, *_, **__: x.clone(), "PrivateUse1")
        assert not _doctor.report()
    """
    lines = [line.split()[:2] for line in run_python(code).stdout.splitlines()]
    assert ["scans", "FAILED:"] in lines and ["histograms", "ok"] in lines


def test_doctor_names_the_fix_for_a_missing_driver(command_line, tmp_path):
    result = command_line("doctor", VK_DRIVER_FILES=tmp_path / "no.json", VK_ADD_DRIVER_FILES="")
    assert result.returncode == 1 and "Install" in result.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="hides the loader by Linux's means")
@pytest.mark.parametrize("variable", ["VULKAN_SDK", "CONDA_PREFIX"])
def test_loader_is_found_under_a_prefix(run_python, decoy_loader, tmp_path, variable):
    torch.vk.init()
    with open("/proc/self/maps") as mappings:
        loader = next(line.split()[-1] for line in mappings if "/libvulkan.so" in line)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "libvulkan.so.1").symlink_to(loader)
    code = "assert torch.ones(2, device='vk').sum() == 2"
    run_python(code, prelude=f"{decoy_loader}; import torch_vk", **{variable: tmp_path})
