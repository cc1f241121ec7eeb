import re
import sys

import pytest
import torch


def test_apple_profile_leaves_only_large_float64_products_to_the_cpu(run_python):
    code = """
        properties = torch.vk.get_device_properties()
        assert not properties.has_float64 and not properties.has_float16_matrices
        assert not properties.has_bfloat16_matrices and properties.shared_memory_per_block <= 32768

        x = torch.randn(200, 200, dtype=torch.float64)
        torch.testing.assert_close((x.vk()[:9] @ x.vk()).cpu(), x[:9] @ x, rtol=0, atol=1e-13)
        torch.set_default_dtype(torch.float64)
        assert (torch.arange(3, device="vk") / 3).tolist() == [0, 1 / 3, 2 / 3]
        assert not torch.vk.fallbacks()
        for _ in range(2):
            assert torch.equal((x.vk() @ x.vk()).cpu(), x @ x)
        assert torch.vk.fallbacks() == {"aten::mm": 2}

        import os
        os.environ["TORCH_VK_FALLBACK"] = "error"
        kept = x.vk()
        with pytest.raises(NotImplementedError, match="needs float64"):
            kept.addmm_(x.vk(), x.vk())
        assert torch.equal(kept.cpu(), x)
    """
    notices = run_python(code, TORCH_VK_PROFILE="apple").stderr
    assert notices.count("float32 is faster") == 1 and "no vk kernel" not in notices


@pytest.mark.parametrize("profile", ["amd", "intel"])
def test_profile_converts_and_divides_exactly(run_python, profile, tmp_path):
    code = f"""
        properties = torch.vk.get_device_properties()
        assert properties.max_buffer_size < 2**32 and not properties.has_float_atomics
        assert properties.has_float64 == {profile == "amd"}
        x = torch.randn(99, dtype=torch.float64).abs()
        for function in (lambda x: (x / x.flip(0)).sqrt().float(), lambda x: x.mul(3).half()):
            assert torch.equal(function(x.vk()).cpu(), function(x))
    """
    run_python(code, TORCH_VK_PROFILE=profile, TORCH_VK_CACHE_DIR=tmp_path)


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
        assert not _doctor.examine()
    """
    lines = [line.split()[:2] for line in run_python(code).stdout.splitlines()]
    assert ["scans", "FAILED:"] in lines and ["histograms", "ok"] in lines


def test_report_has_speeds_and_failures_but_no_name_or_path(run_python, tmp_path):
    code = f"""
        import pathlib
        from torch_vk import _doctor, _self_test, _speeds
        def fail(x):
            raise OSError("ada cannot read '/home/ada/My Files/a' or C:\\\\Users\\\\ada")
        _self_test.FAMILIES = {{"scans": _self_test.FAMILIES["scans"], "files": fail}}
        _self_test._ALSO_NARROW = ()
        _speeds.CASES = {{"add": _speeds.CASES["add"]}}
        assert not _doctor.write_report(pathlib.Path({str(tmp_path / "report")!r}))
    """
    run_python(code, LOGNAME="ada", TORCH_VK_CACHE_DIR=tmp_path / "My Cache")
    report = (tmp_path / "report").read_text()
    assert "scans, float64" in report and "OSError: (user) cannot read '(path)' or (path)" in report
    assert not re.search(r"ada|/|Cache|Files", report) and re.search(
        r"add +[\d.]+ +[\d.]+\n", report
    )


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
