import re
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "mps").glob("*.py"))
QUICK = "float64_series", "lstm_forecast"


@pytest.mark.parametrize(
    "example",
    [
        pytest.param(path, id=path.stem, marks=[pytest.mark.slow] * (path.stem not in QUICK))
        for path in EXAMPLES
    ],
)
def test_example_learns_under_the_apple_profile(command_line, example):
    result = command_line("run", example, TORCH_VK_PROFILE="apple", TORCH_VK_FALLBACK="error")
    assert result.returncode == 0, result.stderr
    losses = [float(loss) for loss in re.findall(r"on vk:0.*: loss (\S+)", result.stdout)]
    assert len(losses) == 5 and losses[-1] < 0.95 * losses[0]
