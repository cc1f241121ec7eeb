from pathlib import Path

import pytest
import torch
import yaml

from parity import FLOATS, assert_matches_cpu, assert_raises_like_cpu, launches, sample, scattered

SHAPES = [(3,), (0,), (), (70, 131), (4, 1024), (2, 3, 5)]


def tensors(dtype=torch.float32, shapes=SHAPES):
    return [sample(*shape, dtype=dtype) for shape in shapes]


@pytest.mark.parametrize("dtype", FLOATS)
def test_an_optimizers_arithmetic(dtype):
    def compute(a, b, c):
        squares = torch._foreach_addcmul(torch._foreach_abs(c), b, b, 0.5)
        roots = torch._foreach_sqrt(squares)
        torch._foreach_add_(roots, 1)
        torch._foreach_lerp_(a, b, 0.1)
        torch._foreach_addcdiv_(a, b, roots, [0.1 * i for i in range(len(a))])
        torch._foreach_mul_(a, c[0][1])
        return [a, torch._foreach_norm(b)]

    assert_matches_cpu(compute, tensors(dtype), tensors(dtype), tensors(dtype))


LISTS = yaml.safe_load((Path(__file__).parents[2] / "codegen/operators/foreach.yaml").read_text())


@pytest.mark.parametrize("entry", [e for section in LISTS for e in section.get("foreach", [])])
def test_each_listed_operator_is_one_launch_with_the_cpus_result(entry):
    name, _, overload = entry.partition(".")
    operator = getattr(getattr(torch.ops.aten, f"_foreach_{name}_"), overload or "default")

    def compute(*lists):
        lists = iter(lists)
        values = {"number": lambda: 0.75, "List[number]": lambda: [0.75, -2]}
        values |= {"List[Tensor]": lambda: next(lists), "Tensor": lambda: next(lists)[0][0]}
        positional = [a for a in operator._schema.arguments if not a.kwarg_only]
        arguments = [values[str(argument.type)]() for argument in positional]
        return launches(operator, *arguments), arguments[0]

    lists = [[sample(5), sample(7, 3)] for _ in range(3)]
    assert_matches_cpu(lambda *lists: compute(*lists)[1], *lists)
    assert len(compute(*([x.vk() for x in part] for part in lists))[0]) == 1


def test_many_tensors_take_few_launches():
    values = [torch.full((i,), 1.0 * i, device="vk") for i in range(150)]
    assert len(launches(lambda: torch._foreach_mul_(values, 2))) == 3
    assert torch.cat(values).tolist() == [2 * i for i in range(150) for _ in range(i)]


def test_pieces_of_one_unaligned_buffer():
    def compute(buffer):
        torch._foreach_neg_(list(buffer[1:-1].split([5, 4099, 2])))
        return buffer

    assert_matches_cpu(compute, sample(4108), exact=True)


@pytest.mark.parametrize(
    "lists_of",
    [
        lambda x, y: ([x, x], [y, y]),
        lambda x, y: ([x, y], [y, x]),
        lambda x, y: ([x, x.new_ones(4, 4)], [y.t(), y]),
        lambda x, y: ([x[:, ::2]], [y[:, 1::2]]),
        lambda x, y: ([x], [y[0]]),
        lambda x, y: ([x], [y.double()]),
    ],
    ids=["twice", "crosswise", "transposed", "gaps", "broadcast", "promoted"],
)
def test_lists_that_need_the_loop(lists_of):
    def compute(x, y):
        torch._foreach_add_(*lists_of(x, y), alpha=2)
        return [x, y]

    assert_matches_cpu(compute, sample(4, 4), sample(4, 4))


def test_autograd_notices_a_change():
    saved = torch.ones(2, device="vk")
    result = (torch.ones(2, device="vk", requires_grad=True) * saved).sum()
    torch._foreach_zero_([saved])
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        result.backward()


@pytest.mark.parametrize(
    "call",
    [
        lambda x: torch._foreach_add([x, x], [x]),
        lambda x: torch._foreach_add([x, x], [1]),
        lambda x: torch._foreach_add([x], [x[:2]]),
        lambda x: torch._foreach_mul([x], x),
        lambda x: torch._foreach_mul_([x[0].expand(3)], 2),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(3))


@pytest.mark.parametrize("optimizer", [torch.optim.AdamW, torch.optim.SGD])
def test_fused_steps_follow_the_gradient_scaler(optimizer):
    def train(weights, fused):
        weights = [weight.clone().requires_grad_() for weight in weights]
        rate = torch.tensor(0.1, device=weights[0].device) if fused else 0.1
        stepper = optimizer(weights, lr=rate, weight_decay=0.1, fused=fused)
        scaler = torch.amp.GradScaler(weights[0].device.type, init_scale=64.0)
        for factor in (1, torch.inf, 2):
            stepper.zero_grad()
            scaler.scale(factor * sum(weight.square().sum() for weight in weights)).backward()
            scaler.step(stepper)
            scaler.update()
        return [weights, [weight.grad for weight in weights]]

    start = [sample(70, 131), scattered(sample(3, 4))]
    assert_matches_cpu(lambda weights: train(weights, fused=weights[0].is_vk), start)


def test_fused_adam_with_its_state_in_bfloat16():
    """Only CUDA has it, so the CPU starts from the same values in float32."""

    def step(weight, gradient, mean, square):
        dtype = torch.bfloat16 if weight.is_vk else torch.float32
        state = {"exp_avg": mean.to(dtype), "exp_avg_sq": square.to(dtype)}
        weight.grad = gradient
        optimizer = torch.optim.AdamW([weight], lr=0.1, fused=True)
        optimizer.state[weight] = state | {"step": weight.new_ones(())}
        optimizer.step()
        return weight, *(tensor.bfloat16() for tensor in state.values())

    tensors = sample(50), sample(50), sample(50).bfloat16(), sample(50).abs().bfloat16()
    assert_matches_cpu(step, *tensors)
    assert_matches_cpu(lambda *x: step(*x)[0], *(tensor.float() for tensor in tensors))
