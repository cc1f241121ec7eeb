"""Scripts that know only CUDA and the CPU, run unedited."""

import re
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parent / "cuda_scripts"
QUICK = "image_classifier", "word_language_model"
# What the rounding of a script's dtype allows, relative to its loss.
TOLERANCES = {"image_classifier": 4e-3, "gpt": 2e-2}


def losses(result, device):
    assert result.returncode == 0, result.stderr
    return [float(loss) for loss in re.findall(rf"^loss (\S+) {device}$", result.stdout, re.M)]


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(path, id=path.stem, marks=[pytest.mark.slow] * (path.stem not in QUICK))
        for path in sorted(SCRIPTS.glob("*.py"))
    ],
)
def test_script_trains_as_on_the_cpu(script, command_line, run_script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = losses(run_script(script, CUDA_VISIBLE_DEVICES=""), "cpu")
    (tmp_path / "vk").mkdir()  # Gloo would wait at the addresses in a store that was left behind.
    monkeypatch.chdir(tmp_path / "vk")
    result = command_line("run", "--cuda", script, TORCH_VK_FALLBACK="error")
    assert len(expected) >= 4 and expected[-1] < expected[0]
    assert losses(result, "vk:0") == pytest.approx(expected, rel=TOLERANCES.get(script.stem, 1e-4))
    assert "never used" not in result.stderr
