"""Checks that each folder of src/ uses only those below it, in C++ and in GLSL."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "src"
ENGINES = ["autotune", "elementwise", "reduce", "scan", "sort", "index", "matrix"]
# From the bottom up. Each family of ops/ lies above them all, and beside the others.
LAYERS = ["gpu", "glsl", "kernel", "backend", *(f"engines/{name}" for name in ENGINES)]
# In an #include, or where a launch names a kernel or the file of a function.
PATH = re.compile(r'"((?:gpu|glsl|kernel|backend|engines|ops|generated)/[\w/]+\.\w+)\\?"')
# A pattern, the folders or files that may hold it, and what is wrong with it elsewhere.
RESERVED = [
    (r"<vulkan/|\bvk::[A-Z]", ("gpu/",), "uses Vulkan"),
    (r"<(dlfcn|pthread|unistd|sys/\w+)\.h>", ("gpu/system.cpp",), "uses POSIX"),
    (r"<(ATen|c10|torch)/", ("kernel/", "backend/", "engines/", "ops/"), "uses PyTorch"),
    (
        r"\.software\b",
        ("gpu/", "kernel/tuning.cpp", "backend/bindings.cpp"),
        "asks for the software driver: add an entry to the tuning table",
    ),
    (
        r"TORCH_LIBRARY_IMPL\(aten",
        ("backend/autocast.cpp",),
        "registers an operator by hand: list it in codegen/operators",
    ),
]


def folder_of(path: str) -> str:
    parts = path.split("/")
    if parts[0] == "generated":
        return f"ops/{Path(path).stem}"
    return "/".join(parts[: 2 if parts[0] in ("engines", "ops") else 1])


def may_use(user: str, used: str) -> bool:
    below = LAYERS[: LAYERS.index(user)] if user in LAYERS else LAYERS
    return used == user or used in below


def find_faults(root: Path) -> Iterator[str]:
    for file in sorted(path for path in root.rglob("*") if path.is_file()):
        name, text = file.relative_to(root).as_posix(), file.read_text()
        folder = folder_of(name)
        if folder not in LAYERS and not folder.startswith("ops/"):
            yield f"{name}: {folder} has no place among the layers"
        for used in PATH.findall(text):
            if not may_use(folder, folder_of(used)):
                yield f"{name}: {used} does not lie below it"
            elif not used.startswith("generated/") and not (root / used).exists():
                yield f"{name}: there is no {used}"
        for pattern, allowed, complaint in RESERVED:
            if re.search(pattern, text) and not name.startswith(allowed):
                yield f"{name}: {complaint}"


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(SOURCES)) or None)
