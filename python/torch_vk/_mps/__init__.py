"""Makes "mps" mean "vk", for programs that were written for Apple's backend."""

import functools
import os
import sys
from pathlib import Path

from torch_vk._mps.arguments import redirect_device_arguments
from torch_vk._mps.modules import redirect_mps_modules

VARIABLE = "TORCH_VK_ALIAS_MPS"


def is_requested() -> bool:
    return os.environ.get(VARIABLE) == "1"


def _pass_on_to_children() -> None:
    """``import torch`` loads the plug-ins on the path, and this one imports torch_vk."""
    plug_in = str(Path(__file__).parent / "children")
    os.environ[VARIABLE] = "1"
    path = os.environ.get("PYTHONPATH")
    if plug_in not in (path or "").split(os.pathsep):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [path, plug_in]))
    if plug_in not in sys.path:
        sys.path.append(plug_in)  # multiprocessing gives its children this list instead


@functools.cache
def alias_mps() -> None:
    """Makes "mps" mean "vk" in this process and the Python processes that it starts.

    Call it before ``from torch import ...``. It cannot be undone.
    """
    redirect_device_arguments()
    redirect_mps_modules()
    _pass_on_to_children()
