"""Describes a call that differs, and saves a script that repeats it."""

import re
import sysconfig
import tempfile
import traceback
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *torch.__path__, str(Path(__file__).parents[1]))
SCRIPT = """\
from pathlib import Path

import torch
import torch_vk

arguments, keywords = torch.load(Path(__file__).with_name("call.pt"), weights_only=False)
with torch_vk.compare_with_cpu(){autocast}:
    {function}(*arguments, **keywords)
"""


class MismatchError(AssertionError):
    """An operator's result on "vk" is not the CPU's. Running ``script`` shows it again."""

    script: Path


class _Layout:
    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    def __repr__(self) -> str:
        t = self.tensor
        return (
            f"{str(t.dtype).removeprefix('torch.')}{list(t.shape)} on {t.device}, "
            f"strides {t.stride()}, offset {t.storage_offset()}"
        )


def _users_line() -> str:
    node: Any = torch._C._current_autograd_node()
    stack = node.metadata.get("traceback_", []) if node else traceback.format_stack()
    for frame in reversed(stack):
        file = re.search(r'File "(.*?)"', frame)
        if file and not file[1].startswith(LIBRARY_FOLDERS):
            return f"{'In the backward pass of' if node else 'At'}\n{frame.rstrip()}"
    return "At a line that was not recorded"


def mismatch(function: str, call: Any, difference: str) -> MismatchError:
    """``function`` is an expression, and ``call`` its arguments as they were before it ran."""
    script = Path(tempfile.mkdtemp(prefix="torch-vk-")) / "reproduce.py"
    autocast = f', torch.autocast("vk", {torch.get_autocast_dtype("vk")})'
    script.write_text(
        SCRIPT.format(function=function, autocast=autocast * torch.is_autocast_enabled("vk"))
    )
    torch.save(call, script.with_name("call.pt"))

    arguments, keywords = tree_map_only(Tensor, _Layout, call)
    lines = [f"{function} differs from the CPU: {difference}.", _users_line(), "Arguments:"]
    lines += [f"  {name}: {value!r}" for name, value in [*enumerate(arguments), *keywords.items()]]
    error = MismatchError("\n".join([*lines, f"To repeat it: python {script}"]))
    error.script = script
    return error
