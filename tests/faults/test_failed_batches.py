"""A loop that skips a bad batch trains as it does on the CPU, and leaves no fault untold."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch import nn

GOOD = [([1, 2, 3], [0, 1, 2]), ([4, 4, 0], [2, 2, 1])]
BAD = {"token": ([1, -99, 3], [0, 1, 2]), "label": ([1, 2, 3], [0, 99, 2])}


def zero_first(model, loss, make=torch.optim.Adam, **options):
    optimizer = make(model.parameters(), lr=0.1, **options)

    def step(batch):
        optimizer.zero_grad()
        loss(batch).backward()
        optimizer.step()

    return step


def zero_last(model, loss, every=1, set_to_none=True):
    optimizer, done = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9), []

    def step(batch):
        loss(batch).backward()
        done.append(batch)
        if len(done) % every == 0:
            optimizer.step()
            optimizer.zero_grad(set_to_none)

    return step


def by_hand(model, loss):
    def step(batch):
        loss(batch).backward()
        for weight in model.parameters():
            weight.data -= 0.1 * weight.grad
            weight.grad = None

    return step


def assigned(model, loss):
    weights = list(model.parameters())
    optimizer = torch.optim.SGD(weights, lr=0.1)

    def step(batch):
        for weight, grad in zip(weights, torch.autograd.grad(loss(batch), weights), strict=True):
            weight.grad = grad
        optimizer.step()

    return step


def with_closure(model, loss):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    return lambda batch: optimizer.step(lambda: (optimizer.zero_grad(), loss(batch).backward()))


def scaled(model, loss):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    scaler = torch.amp.GradScaler(next(model.parameters()).device.type)

    def step(batch):
        scaler.scale(loss(batch)).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()

    return step


LOOPS = {
    "Adam": zero_first,
    "fused AdamW": partial(zero_first, make=torch.optim.AdamW, fused=True),
    "zero_grad last": zero_last,
    "kept gradients": partial(zero_last, set_to_none=False),
    "accumulated": partial(zero_last, every=2),
    "by hand": by_hand,
    "assigned": assigned,
    "closure": with_closure,
    "scaled and clipped": scaled,
}


def cross_entropy(scores, labels):
    return F.cross_entropy(scores, labels, reduction="sum")


def train(device, loop, bad, make_model, criterion=F.cross_entropy):
    torch.manual_seed(0)
    model, skipped = make_model().to(device), []

    def loss(batch):
        tokens, labels = (torch.tensor(values, device=device) for values in batch)
        return criterion(model(tokens), labels)

    step = loop(model, loss)
    for number, batch in enumerate([BAD[bad], GOOD[0], BAD[bad], GOOD[1], *GOOD]):
        try:
            step(batch)
        except IndexError:
            skipped.append(number)
    assert skipped == [0, 2]
    return {name: x.cpu() for name, x in model.state_dict().items() if x.is_floating_point()}


def assert_trains_like_cpu(*arguments):
    torch.testing.assert_close(train("vk", *arguments), train("cpu", *arguments))


def classifier(*between, **options):
    return nn.Sequential(nn.Embedding(8, 4, **options), *between, nn.Linear(4, 3))


@pytest.mark.parametrize("bad", BAD)
@pytest.mark.parametrize("loop", LOOPS)
def test_bad_batch_is_skipped(loop, bad):
    assert_trains_like_cpu(LOOPS[loop], bad, classifier)


@pytest.mark.parametrize("bad", BAD)
@pytest.mark.parametrize("threads", [False, True])
def test_one_error_when_the_backward_pass_meets_the_same_value(bad, threads):
    with torch.autograd.set_multithreading_enabled(threads):
        assert_trains_like_cpu(zero_first, bad, classifier, cross_entropy)


def test_gradient_that_does_not_depend_on_the_failed_result():
    assert_trains_like_cpu(zero_last, "token", lambda: nn.Embedding(8, 4), lambda x, _: x.sum())


@pytest.mark.parametrize("bad", BAD)
@pytest.mark.parametrize(
    "make_model", [lambda: classifier(nn.BatchNorm1d(4)), lambda: classifier(max_norm=1)]
)
def test_state_that_the_forward_pass_updates(make_model, bad):
    assert_trains_like_cpu(zero_last, bad, make_model)


def test_unrelated_fault_stops_no_step():
    weight = torch.ones(2, device="vk", requires_grad=True)
    unrelated = weight.detach()[torch.tensor([9], device="vk")]
    (2 * weight).sum().backward()
    torch.optim.SGD([weight], lr=1).step()
    assert weight.tolist() == [-1, -1]
    with pytest.raises(IndexError):
        unrelated.cpu()


class BadDerivative(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()

    @staticmethod
    def backward(ctx, grad):
        return grad[torch.tensor([0, 9], device="vk")]


def hooked(register):
    def forward(weight):
        result = 2 * weight
        register(result, partial(BadDerivative.backward, None))
        return result

    return forward


@pytest.mark.parametrize(
    "forward",
    [
        BadDerivative.apply,
        hooked(torch.Tensor.register_hook),
        hooked(lambda x, bad: x.grad_fn.register_prehook(lambda grads: (bad(grads[0]),))),
        hooked(lambda x, bad: x.grad_fn.register_hook(lambda grads, _: (bad(grads[0]), None))),
    ],
)
def test_bad_index_that_only_the_backward_pass_has(forward):
    weight = torch.ones(2, device="vk", requires_grad=True)
    for _ in range(2):  # The first pass would wait for its kernels anyway.
        with pytest.raises(IndexError, match="index 9"):
            forward(weight).sum().backward()
        assert weight.grad is None


def test_backward_does_not_wait_for_indices_that_forward_has_checked(run_python):
    code = """
        from failure_layer import hold_calls, load_failure_layer
        load_failure_layer()
        weight = torch.ones(4, device="vk", requires_grad=True)
        chosen = torch.tensor([3, 1, 3], device="vk")
        for holds in False, True:
            weight.grad = None
            loss = weight[chosen].sum() + weight.gather(0, chosen).sum()
            torch.vk.synchronize()
            hold_calls("vkQueueSubmit", holds)
            loss.backward()
        hold_calls("vkQueueSubmit", False)
        assert weight.grad.tolist() == [0, 2, 0, 4]
    """
    run_python(code)
