import torch

PRELUDE = """
import torch
torch.set_num_threads(1)
from fuzzer import Fuzzer
"""


def test_random_programs_match_the_cpu(run_module):
    result = run_module("fuzzer", "--seed", 10, "--programs", 3, "--operators", 4000)
    assert result.returncode == 0, result.stderr
    assert "'aten::" not in result.stdout or not torch.vk.get_device_properties().has_float64


def test_random_program_keeps_within_guard_bytes(run_python):
    run_python("Fuzzer(seed=2).run(3000)", prelude=PRELUDE, TORCH_VK_DEBUG="guards")


def test_fuzzer_notices_a_wrong_operator(run_script):
    code = """
library = torch.library.Library("aten", "IMPL")
library.impl("cumsum", lambda x, *_, **__: x.clone(), "PrivateUse1")
Fuzzer(seed=1).run(3000)
"""
    assert "AssertionError: after" in run_script("-c", PRELUDE + code).stderr
