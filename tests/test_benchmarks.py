"""The benchmark's command and report work. No time is judged."""

import json
from pathlib import Path

import pytest
import torch

from benchmarks import report
from benchmarks.case import Case, measure
from benchmarks.sweep import cases, results, worker

ROOT = Path(__file__).parent.parent


def test_a_run_becomes_tables_and_a_chart(run_module, monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    saved, chart = tmp_path / "run.json", tmp_path / "speed.png"
    done = run_module("benchmarks", "vk", "cpu", "--only", "tiny|perceptron", "--json", saved)
    assert done.returncode == 0, done.stderr
    run = json.loads(saved.read_text())
    assert "| perceptron |" in report.table(run, "light")
    assert "| 100 tiny elementwise operators |" in report.table(run, "operators")
    assert report.headline(run) in done.stdout and "| 1 light models |" in done.stdout
    report.draw_chart(run, chart)
    assert chart.read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_replayed_steps_become_a_table(run_module, monkeypatch):
    monkeypatch.chdir(ROOT)
    done = run_module("benchmarks.compiled", "vk", "--only", "perceptron")
    assert "| vk+replay |" in done.stdout and "| perceptron |" in done.stdout, done.stderr


def test_a_wrong_result_gets_no_time():
    def wrong(device):
        return Case(lambda: torch.ones(4, device=device), lambda: torch.full([4], 1.01))

    with pytest.raises(AssertionError, match="the result is off"):
        measure(wrong, "vk")


@pytest.mark.filterwarnings("ignore")
def test_the_sweep_has_a_call_for_every_operator():
    found, left_out = cases.all_cases(small=True)
    assert set(left_out.values()) <= set(cases.LEFT_OUT.values())
    for case in found:
        for _, call in worker.passes(case, "cpu"):
            call()


@pytest.mark.slow
def test_the_sweep_times_both_passes(run_module, monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    saved = tmp_path / "sweep.jsonl"
    options = "--small", "--jobs", "1", "-k", r"^(neg|linalg.eigvals)\(.*typical", "--json", saved
    done = run_module("benchmarks.sweep", "vk", "cpu", *options)
    assert done.returncode == 0, done.stderr
    assert "left out: to_sparse: sparse" in done.stdout
    found = {(t.entry, t.direction, t.on_cpu) for t in results.timings(results.read(saved))}
    assert {("neg", "backward", False), ("linalg.eigvals", "forward", True)} < found


@pytest.mark.slow
@pytest.mark.parametrize("harm", ["__import__('os').abort()", "__import__('time').sleep(600)"])
def test_the_sweep_outlives_a_case(harm):
    def negation(arguments):
        return cases.Case("neg", "", arguments, "typical", (2, 2), torch.float32, True)

    process = worker.Worker("cpu", patience=5)
    assert process.run(negation(harm), budget=0.001)["fatal"]
    assert process.run(negation("x"), budget=0.001).keys() == {"forward", "backward"}


def test_the_docs_get_each_slow_operator_once():
    def row(entry, shape, seconds):
        outcomes = [{"forward": {"seconds": s, "on_cpu": False}} for s in (seconds, 1)]
        return {"entry": entry, "case": f"{entry}(x, 1), {shape}", "outcomes": outcomes}

    rows = [row("sort", "wide", 4), row("sum", "wide", 1), row("sort", "narrow", 10)]
    assert report.slow_operators(rows).endswith("--- |\n| `sort` | narrow, forward | 0.10 |\n")
    assert results.settled(rows) == {"sum(x, 1), wide"}
