"""Runs a random program on "vk" and on the CPU, and compares their results and errors.

The program's own values are small whole numbers, so every order of summation gives the same bits.
Results are read only now and then, since a wait would hide a missing barrier or a late error that
goes astray. TORCH_VK_DEBUG=guards adds guard bytes.
"""

import argparse
import random
from functools import partial
from typing import NamedTuple

import torch

import torch_vk  # noqa: F401
from failure_layer import load_failure_layer
from fuzzer_values import ValueCalls

POOL_SIZE = 24
STEPS_PER_CHECK = 300
MODULUS = 61
SIDES = [0, 1, 2, 3, 8, 17, 32, 64, 100, 257]
ERRORS = (IndexError, RuntimeError, TypeError, ValueError)


class Pair(NamedTuple):
    cpu: torch.Tensor
    vk: torch.Tensor


def outcome(function, *arguments):
    """The result, or the class of the error."""
    try:
        return function(*arguments)
    except ERRORS as error:
        return type(error)


def assert_read_gives(expected, result, what):
    """Both are outcomes. An error may come at the call, or else at every read."""
    for _ in range(1 if torch.is_tensor(expected) else 2):
        read = outcome(result.cpu) if torch.is_tensor(result) else result
        assert torch.is_tensor(read) if torch.is_tensor(expected) else read is expected, (
            f"{what}: expected {expected}, but got {read}"
        )
    return read


class Fuzzer:
    """Every method whose name starts with `do_` is a kind of step."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.source = torch.Generator().manual_seed(seed)
        self.operators = 0
        self.pool, self.unchecked, self.checks = [], [], []
        self.value_calls = ValueCalls(self.random, self.source)
        self.steps = [getattr(self, name) for name in dir(self) if name.startswith("do_")]
        self.do_upload()

    def run(self, operators):
        while self.operators < operators:
            for _ in range(STEPS_PER_CHECK):
                self.random.choice(self.steps)()
            for pair in self.unchecked + self.pool:
                assert torch.equal(pair.cpu, pair.vk.cpu()), f"after {self.operators} operators"
            self.random.shuffle(self.checks)
            for check in self.checks:
                check()
            self.unchecked.clear()
            self.checks.clear()
            torch.vk.synchronize()  # Every fault has been told.

    def apply(self, function, *pairs):
        self.operators += 1
        return Pair(*(function(*tensors) for tensors in zip(*pairs, strict=True)))

    def pick(self):
        # Mostly what was just written, which is where hazards are.
        return self.pool[-1] if self.random.random() < 0.5 else self.random.choice(self.pool)

    def keep(self, pair):
        self.pool.append(pair)
        if len(self.pool) > POOL_SIZE:
            self.do_free()

    def bounded(self, pair):
        return self.apply(lambda x: x.remainder_(MODULUS), pair)

    def upload(self, shape, dtype, high=MODULUS):
        values = torch.randint(high, shape, generator=self.source).to(dtype)
        source = values.pin_memory() if self.random.random() < 0.3 else values.clone()
        self.operators += 1
        return Pair(values, source.to("vk", non_blocking=self.random.random() < 0.9))

    def like(self, pair):
        """A tensor of the same shape and dtype in other memory."""
        for other in self.random.sample(self.pool, len(self.pool)):
            if (other.cpu.shape, other.cpu.dtype) == (pair.cpu.shape, pair.cpu.dtype):
                return self.apply(torch.clone, other)
        return self.upload(pair.cpu.shape, pair.cpu.dtype)

    def do_upload(self):
        dtype = self.random.choice([torch.float32, torch.int64])
        self.keep(self.upload(self.random.choices(SIDES, k=2), dtype))

    def do_free(self):
        if len(self.pool) > 1:
            freed = self.pool.pop(self.random.randrange(len(self.pool)))
            self.unchecked.append(self.apply(lambda x: x.sum(dtype=torch.int64), freed))
            if self.random.random() < 0.002:
                torch.vk.empty_cache()

    def do_view(self):
        start, step = self.random.randrange(3), self.random.randint(1, 2)
        views = [torch.t, lambda x: x[start::step], lambda x: x[:, start::step]]
        self.keep(self.apply(self.random.choice(views), self.pick()))

    def do_combine(self):
        pair, function = self.pick(), self.random.choice([torch.add, torch.mul, torch.maximum])
        self.keep(self.bounded(self.apply(function, pair, self.like(pair))))

    def do_update(self):
        pair, method = self.pick(), self.random.choice(["add_", "mul_", "copy_"])
        self.bounded(self.apply(getattr(torch.Tensor, method), pair, self.like(pair)))

    def do_update_from_alias(self):
        pair = self.pick()
        half = len(pair.cpu) // 2
        self.apply(lambda x: x[:half].add_(x[half : 2 * half]), pair)
        self.bounded(pair)

    def do_write_out(self):
        pair = self.pick()
        self.apply(lambda x, y: torch.sub(y, 1, out=x), pair, self.like(pair))

    def do_fill(self):
        value = self.random.randrange(MODULUS)
        self.apply(lambda x: x[::2].fill_(value), self.pick())

    def do_cast(self):
        self.keep(
            self.apply(lambda x: x.long() if x.is_floating_point() else x.float(), self.pick())
        )

    def do_reduce(self):
        dim = self.random.randrange(2)
        choices = [lambda x: x + x.sum(dim, keepdim=True), lambda x: x.cumsum(dim)]
        self.keep(self.bounded(self.apply(self.random.choice(choices), self.pick())))

    def do_sort(self):
        self.keep(self.apply(lambda x: x.sort(stable=True).indices, self.pick()))

    def do_multiply(self):
        pair = self.apply(torch.Tensor.float, self.pick())
        self.keep(self.bounded(self.apply(lambda x: x @ x.t(), pair)))

    def do_join(self):
        self.keep(self.apply(lambda x: torch.cat([x[1:], x[:1]]), self.pick()))

    def do_gather_and_scatter(self):
        pair = self.pick()
        if rows := len(pair.cpu):
            index = self.upload([rows], torch.int64, high=rows)
            picked = self.apply(lambda x, i: x[i], pair, index)
            self.bounded(self.apply(lambda x, i, y: x.index_add_(0, i, y), pair, index, picked))

    def do_assign_rows(self):
        """Of repeated rows the last wins. There may be none at all."""
        pair = self.pick()
        rows, columns = pair.cpu.shape
        count = self.random.choice([0, 0, 1, 5, 100]) if rows else 0
        index = self.upload([count], torch.int64, high=max(1, min(rows, 4)))
        values = self.upload([count, columns], pair.cpu.dtype)
        writes = [
            lambda x, i, y: x.index_put_((i,), y),
            lambda x, i, y: x.index_put_((i,), y, accumulate=True),
            lambda x, i, y: x.index_copy_(0, i, y),
            lambda x, i, y: x.index_fill_(0, i, 7),
            lambda x, i, y: x.scatter_(0, i[:, None].expand_as(y), y),
            lambda x, i, y: x.index_add_(0, i, x.index_select(0, i)),
        ]
        self.bounded(self.apply(self.random.choice(writes), pair, index, values))

    def do_update_from_overlap(self):
        """The values from before the call count. What the CPU refuses is refused."""
        pair = self.pick()
        side = min(pair.cpu.shape)
        views = self.random.choice(
            [
                lambda x: (x, x[:, :1]),
                lambda x: (x, x[-1:]),
                lambda x: (x[1:], x[:-1]),
                lambda x: (x[:, :-1], x[:, 1:]),
                lambda x: (x[:side, :side], x[:side, :side].t()),
                lambda x: (x[1::2], x[:-1:2]),
            ]
        )
        method = getattr(torch.Tensor, self.random.choice(["add_", "mul_", "copy_"]))
        # The CPU's verdict hangs even on the strides of dimensions of size 1.
        twin = pair.cpu.new_empty_strided(pair.vk.shape, pair.vk.stride())
        refusals = [outcome(method, *views(tensor)) is RuntimeError for tensor in (twin, pair.vk)]
        assert refusals[0] == refusals[1], (twin.shape, twin.stride(), refusals)
        if not refusals[0]:
            method(views(pair.cpu)[0], views(pair.cpu.clone())[1])
        self.operators += 1
        self.bounded(pair)

    def do_pass_through_pinned_memory(self):
        pair = self.apply(torch.Tensor.contiguous, self.pick())
        pinned = torch.full(pair.cpu.shape, -1, dtype=pair.cpu.dtype, pin_memory=True)
        pinned.copy_(pair.vk, non_blocking=True)
        view = self.random.choice([lambda x: x, torch.t, lambda x: x[::2], lambda x: x[1:]])
        dtype = self.random.choice([torch.float32, torch.int64])
        expected = view(pair.cpu).to(dtype, copy=True)
        uploaded = view(pinned).to("vk", dtype, non_blocking=self.random.random() < 0.5)
        self.operators += 2
        self.keep(Pair(expected, uploaded))

    def do_extreme_values(self):
        for _ in range(3):
            name, function, arguments = self.value_calls.draw()
            want = outcome(function, *arguments)
            got = outcome(function, *[x.vk() if torch.is_tensor(x) else x for x in arguments])
            self.operators += 1
            self.checks.append(partial(self.check_values, name, function, arguments, want, got))

    def check_values(self, name, function, arguments, want, got):
        got = assert_read_gives(want, got, (name, arguments))
        if torch.is_tensor(want):
            self.value_calls.check(name, function, arguments, want, got)

    def do_bad_call(self):
        """What is computed from it fails too, while the program goes on with other tensors."""
        if self.random.random() > 0.3:
            return
        pair = self.pick()
        far = torch.tensor([self.random.choice([300, -300, 2**32 + 1, -(2**62)])])
        call = self.random.choice(
            [
                lambda x: x @ x.new_ones(x.shape[1] + 1, 1),
                lambda x: x.new_ones(2, 2).index_put_((far.to(x.device),), x.sum()),
                lambda x: x.new_ones(2, 2).scatter_(1, far.to(x.device)[None], 1),
                lambda x: x.new_ones(2, 2).index_select(0, far.to(x.device)),
                lambda x: x.new_ones(2, 2)[far.to(x.device) * 0, far.to(x.device)],
                lambda x: x.sum().long() // x.new_zeros(1, dtype=torch.int64),
            ]
        )
        error, failed = self.apply(partial(outcome, call), pair)
        assert error in ERRORS
        self.checks.append(partial(assert_read_gives, error, failed, "a bad call"))
        uses = [
            lambda x, y: x + y.sum(),
            lambda x, y: torch.cat([y.flatten(), x.flatten().to(y.dtype)]),
            lambda x, y: x.flatten().cumsum(0).sort().values,
            lambda x, y: x.clone().add_(1)[-1:],
        ]
        while torch.is_tensor(failed) and self.random.random() < 0.7:
            failed = self.random.choice(uses)(failed, self.pick().vk)
            self.operators += 1
            if self.random.random() < 0.2:
                sound = failed.clone().fill_(3)
                self.unchecked.append(Pair(torch.full(sound.shape, 3, dtype=sound.dtype), sound))
            elif self.random.random() < 0.5:  # Others are freed, and their memory is reused.
                self.checks.append(partial(assert_read_gives, error, failed, "its use"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--programs", type=int, default=10, help="each with the next seed")
    parser.add_argument("--operators", type=int, default=10_000, help="in each program")
    parser.add_argument("--without-barriers", action="store_true", help="this must then fail")
    options = parser.parse_args()
    torch.set_num_threads(1)  # Several would race for repeated rows.
    if options.without_barriers:
        load_failure_layer()("vkCmdPipelineBarrier", 0, 2**62)
    operators = 0
    for seed in range(options.seed, options.seed + options.programs):
        print(f"seed {seed}", flush=True)
        fuzzer = Fuzzer(seed)
        fuzzer.run(options.operators)
        operators += fuzzer.operators
    print(f"{operators} operators matched the CPU, with fallbacks {torch.vk.fallbacks()}")


if __name__ == "__main__":
    main()
