"""The entries of PyTorch's OpInfo database that the device serves, and their sample calls."""

import re

from torch.testing._internal.common_methods_invocations import op_db

from calls import on_host, spread

SAMPLES = 3
NOT_DENSE = re.compile(r"sparse|jiterator|_(flash|efficient)_attention|_scaled_mm|^to$")
UNDETERMINED = re.compile(
    r"empty|^resize|^rand|^normal|dropout|rrelu|lowrank|fractional_max_pool"
    r"|^(bernoulli|cauchy|exponential|geometric|log_normal|multinomial|uniform)$"
)
# Of a result that is not unique, the part that is.
UNIQUE_PART = {"svd": 1, "linalg.svd": 1, "linalg.eig": 0, "linalg.eigh": 0}
UNIQUE_PART |= dict.fromkeys(["topk", "kthvalue", "mode"], 0)
OPERATORS = [op for op in op_db if not NOT_DENSE.search(op.full_name)]


def calls_of(op, dtype, count=SAMPLES, **options):
    samples = spread(op.sample_inputs("cpu", dtype, **options), count)
    return [([sample.input, *sample.args], sample.kwargs) for sample in samples]


def apply(op, arguments, keywords):
    if op.name == "tensor_split":  # its split points belong on the host
        arguments = [arguments[0], *on_host(arguments[1:])]
    result = op(*arguments, **keywords)
    return result[UNIQUE_PART[op.name]] if op.name in UNIQUE_PART else result


def is_determined(op, arguments, keywords):
    drops = arguments[10] if "multi_head_attention" in op.name else keywords.get("dropout_p")
    return not (drops or UNDETERMINED.search(op.name))
