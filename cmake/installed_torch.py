"""Finds the user's PyTorch, for CMake (as a script) and for the wheel's requirement (as a plug-in).

A binary serves one minor version, so one that pip would fetch for the build would be of no use.
"""

import runpy
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

LOOKUP = "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
ADVICE = """\
torch-vk builds against the PyTorch that you have installed, and {python} has none.
Install PyTorch first: pip install torch
If it is installed, your installer hides it from the build. Then run:
  pip install scikit-build-core pyyaml cmake ninja
  pip install --no-build-isolation SOURCE"""


def package_folder() -> Path:
    # pip hides installed packages through environment variables, which -E ignores.
    for flags in ([], ["-E"]):
        found = subprocess.run(
            [sys.executable, *flags, "-c", LOOKUP], capture_output=True, text=True
        )
        if found.returncode == 0:
            return Path(found.stdout.strip())
    sys.exit(ADVICE.format(python=sys.executable))


def dynamic_metadata(settings: Mapping[str, Any], project: Mapping[str, Any]) -> dict[str, Any]:
    version = runpy.run_path(str(package_folder() / "version.py"))["__version__"]
    torch = "torch=={}.{}.*".format(*version.split("."))
    return {"dependencies": [torch, "tqdm>=4.60", "wrapt>=1.16"]}


def dynamic_wheel(settings: Mapping[str, Any]) -> dict[str, bool]:
    """A wheel's requirement need not be that of the sdist that it was built from."""
    return {"dependencies": True}


if __name__ == "__main__":
    print(package_folder())
