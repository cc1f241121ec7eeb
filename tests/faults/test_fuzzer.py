from pathlib import Path

from fuzzer import Fuzzer

PRELUDE = f"""
import sys, pytest, torch
sys.path.append({str(Path(__file__).parents[1])!r})
from fuzzer import Fuzzer
"""


def test_random_program_matches_the_cpu():
    fuzzer = Fuzzer(seed=1)
    fuzzer.run(10_000)
    assert fuzzer.operators >= 10_000


def test_random_program_keeps_within_guard_bytes(run_python):
    run_python("Fuzzer(seed=2).run(3000)", prelude=PRELUDE, TORCH_VK_DEBUG="guards")


def test_fuzzer_notices_a_wrong_operator(run_python):
    code = """
        library = torch.library.Library("aten", "IMPL")
        library.impl("cumsum", lambda x, *_, **__: x.clone(), "PrivateUse1")
        with pytest.raises(AssertionError, match="after"):
            Fuzzer(seed=1).run(3000)
    """
    run_python(code, prelude=PRELUDE)
