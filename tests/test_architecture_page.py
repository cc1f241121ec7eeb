"""The lines that docs/architecture.md gives for an elementwise operator are all that it has."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_example_is_the_whole_operator():
    page = (ROOT / "docs/architecture.md").read_text()
    section = page.partition("### Elementwise")[2].partition("###")[0]
    shown = "".join(re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)).splitlines()
    files = [*(ROOT / "src").rglob("*.*"), *(ROOT / "codegen").rglob("*.yaml")]
    files.remove(ROOT / "codegen/operators/sparse.yaml")  # The page is about dense tensors.
    lines = [line for file in files for line in file.read_text().splitlines()]
    actual = [line for line in lines if re.search(r"(\b|_)frac(\b|_)", line)]
    assert len(actual) == len(shown) <= 5
    assert {line for line in shown if not line.startswith("- ")} <= set(actual)
