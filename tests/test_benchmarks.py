"""The benchmark's command and report work. No time is judged."""

import json
from pathlib import Path

import pytest
import torch

from benchmarks import report
from benchmarks.case import Case, measure

ROOT = Path(__file__).parent.parent


def test_a_run_becomes_tables_and_a_chart(run_module, monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    results, chart = tmp_path / "run.json", tmp_path / "speed.png"
    done = run_module("benchmarks", "vk", "cpu", "--only", "tiny|perceptron", "--json", results)
    assert done.returncode == 0, done.stderr
    run = json.loads(results.read_text())
    assert "| perceptron |" in report.table(run, "light")
    assert "| 100 tiny elementwise operators |" in report.table(run, "operators")
    assert report.headline(run) in done.stdout and "| 1 light models |" in done.stdout
    report.draw_chart(run, chart)
    assert chart.read_bytes().startswith(b"\x89PNG")


def test_a_wrong_result_gets_no_time():
    def wrong(device):
        return Case(lambda: torch.ones(4, device=device), lambda: torch.full([4], 1.01))

    with pytest.raises(AssertionError, match="the result is off"):
        measure(wrong, "vk")
