"""Makes "mps" and "cuda" mean "vk", for programs that were written for those backends."""

import functools
import os
import sys
from pathlib import Path

from torch_vk._aliases import names
from torch_vk._aliases.arguments import redirect_device_arguments
from torch_vk._aliases.autocast import redirect_autocast
from torch_vk._aliases.cuda import redirect_cuda
from torch_vk._aliases.device_type import let_devices_answer_to_aliases
from torch_vk._aliases.mps import redirect_mps
from torch_vk._aliases.parallel import let_data_parallel_copy
from torch_vk._library import native

_REDIRECTS = {"mps": redirect_mps, "cuda": redirect_cuda}


def _variable(name: str) -> str:
    return f"TORCH_VK_ALIAS_{name.upper()}"


def requested() -> list[str]:
    """The aliases that the environment asks for."""
    return [name for name in _REDIRECTS if os.environ.get(_variable(name)) == "1"]


def _pass_on_to_children(name: str) -> None:
    """``import torch`` loads the plug-ins on the path, and this one imports torch_vk."""
    plug_in = str(Path(__file__).parent / "children")
    os.environ[_variable(name)] = "1"
    path = os.environ.get("PYTHONPATH")
    if plug_in not in (path or "").split(os.pathsep):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [path, plug_in]))
    if plug_in not in sys.path:
        sys.path.append(plug_in)  # multiprocessing gives its children this list instead


@functools.cache
def _prepare() -> None:
    redirect_device_arguments()
    redirect_autocast()
    let_devices_answer_to_aliases()


def alias(name: str) -> None:
    if name not in names.enabled and not native.why_unavailable():
        _prepare()
        names.enabled.add(name)
        _REDIRECTS[name]()
        let_data_parallel_copy()
        _pass_on_to_children(name)


def alias_mps() -> None:
    """Makes "mps" mean "vk" in this process and the Python processes that it starts.

    Call it before ``from torch import ...``. It cannot be undone, and needs a device.
    """
    alias("mps")


def alias_cuda() -> None:
    """Like ``alias_mps``, for "cuda". A real CUDA device is then out of the process's reach."""
    alias("cuda")
