"""Each device's default generator. Seeding works without a driver, and opens none."""

from collections.abc import Iterable

import torch
from torch.types import Device

from torch_vk._library import native
from torch_vk.vk._device import device_count, index_of


def _generator(device: Device = None) -> torch.Generator:
    generator: torch.Generator = native.default_generator(index_of(device))
    return generator


def manual_seed(seed: int) -> None:
    """Seeds the current device."""
    _generator().manual_seed(int(seed))


def manual_seed_all(seed: int) -> None:
    """Seeds every device."""
    unsigned = torch.Generator().manual_seed(int(seed)).initial_seed()  # checks the range
    native.manual_seed_all(unsigned - 2**64 if unsigned >= 2**63 else unsigned)


def seed() -> None:
    """Seeds the current device unpredictably."""
    _generator().seed()


def seed_all() -> None:
    """Gives every device the same unpredictable seed."""
    manual_seed_all(torch.Generator().seed())


def initial_seed() -> int:
    """The current device's seed."""
    return _generator().initial_seed()


def get_rng_state(device: Device = "vk") -> torch.Tensor:
    """The state of the generator of ``device``, as bytes on the CPU."""
    return _generator(device).get_state()


def set_rng_state(new_state: torch.Tensor, device: Device = "vk") -> None:
    """Restores a state from ``get_rng_state``."""
    _generator(device).set_state(new_state.contiguous())


def get_rng_state_all() -> list[torch.Tensor]:
    """``get_rng_state`` of each device."""
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    """Restores the states from ``get_rng_state_all``."""
    for index, state in enumerate(new_states):
        set_rng_state(state, index)
