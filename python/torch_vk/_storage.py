"""The one method of a storage that takes its pointer for the host's, whatever its device."""

import torch


def swap_bytes_on_device() -> None:
    """Makes ``byteswap`` work on "vk", where it would crash. PyTorch has no hook for it."""
    on_host = torch.UntypedStorage._byteswap

    def byteswap(storage: torch.UntypedStorage, width: int) -> None:
        if storage.device.type != "vk":
            on_host(storage, width)
            return
        whole = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
        elements = whole.view(len(whole) // width, width)
        elements.copy_(elements.flip(1))

    torch.UntypedStorage._byteswap = byteswap  # type: ignore[assignment, method-assign]
