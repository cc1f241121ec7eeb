"""Runs a random program on "vk" and on the CPU, and compares them bit for bit.

Values are small whole numbers, so every order of summation gives the same bits. Results are read
only now and then, since a wait would hide a missing barrier. TORCH_VK_DEBUG=guards adds guard
bytes.
"""

import argparse
import random
from typing import NamedTuple

import torch

import torch_vk  # noqa: F401

POOL_SIZE = 24
STEPS_PER_CHECK = 300
MODULUS = 61
SIDES = [0, 1, 2, 3, 8, 17, 32, 64, 100, 257]


class Pair(NamedTuple):
    cpu: torch.Tensor
    vk: torch.Tensor


class Fuzzer:
    """Every method whose name starts with `do_` is a kind of step."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.source = torch.Generator().manual_seed(seed)
        self.operators = 0
        self.pool, self.unchecked = [], []
        self.steps = [getattr(self, name) for name in dir(self) if name.startswith("do_")]
        self.do_upload()

    def run(self, operators):
        while self.operators < operators:
            for _ in range(STEPS_PER_CHECK):
                self.random.choice(self.steps)()
            for pair in self.unchecked + self.pool:
                assert torch.equal(pair.cpu, pair.vk.cpu()), f"after {self.operators} operators"
            self.unchecked.clear()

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

    def do_bad_call(self):
        if self.random.random() > 0.05:
            return
        pair = self.pick()
        far = torch.tensor([self.random.choice([300, -300, 2**32 + 1, -(2**62)])])
        call = self.random.choice(
            [
                lambda x: x @ x.new_ones(x.shape[1] + 1, 1),
                lambda x: x.new_ones(2, 2).index_put_((far.to(x.device),), x.sum()),
                lambda x: x.new_ones(2, 2).scatter_(1, far.to(x.device)[None], 1),
                lambda x: x.sum().long() // x.new_zeros(1, dtype=torch.int64),
            ]
        )
        errors = []
        for tensor in pair:
            try:
                call(tensor).cpu()
            except (IndexError, RuntimeError) as error:
                errors.append(type(error))
        self.operators += 1
        assert len(errors) == 2 and errors[0] is errors[1], errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--operators", type=int, default=100_000)
    parser.add_argument("--without-barriers", action="store_true", help="this must then fail")
    options = parser.parse_args()
    fuzzer = Fuzzer(options.seed)
    if options.without_barriers:
        torch.ops.torch_vk.inject_failure("vkCmdPipelineBarrier", 0, 2**62)
    fuzzer.run(options.operators)
    print(f"{fuzzer.operators} operators matched the CPU, with fallbacks {torch.vk.fallbacks()}")


if __name__ == "__main__":
    main()
