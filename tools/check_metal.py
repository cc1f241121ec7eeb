"""Checks that every kernel in a cache folder keeps to Apple's features and translates to Metal.

clang then checks the translation's types. Only Apple's compiler could confirm that it compiles.
"""

import argparse
import itertools
import os
import re
import struct
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

MAGIC = struct.pack("<I", 0x07230203)
HEADER_BYTES = 20
OP_CAPABILITY, OP_TYPE_INT, OP_TYPE_VECTOR = 17, 21, 23
OP_SUBGROUP_VALUES = range(345, 365)  # shuffles and arithmetic
MOLTENVK_CAPABILITIES = {
    1: "Shader",
    9: "Float16",
    11: "Int64",
    22: "Int16",
    39: "Int8",
    61: "GroupNonUniform",
    62: "GroupNonUniformVote",
    63: "GroupNonUniformArithmetic",
    64: "GroupNonUniformBallot",
    65: "GroupNonUniformShuffle",
    66: "GroupNonUniformShuffleRelative",
    4433: "StorageBuffer16BitAccess",
    4448: "StorageBuffer8BitAccess",
    4466: "SignedZeroInfNanPreserve",
    4467: "RoundingModeRTE",
    5347: "PhysicalStorageBufferAddresses",
    6033: "AtomicFloat32AddEXT",
}
VALIDATE = ["spirv-val", "--target-env", "vulkan1.2", "--scalar-block-layout", "-"]
# The oldest language version that has buffer addresses.
TRANSLATE = ["spirv-cross", "--msl", "--msl-version", "30000", "-"]

STAND_IN = Path(__file__).with_name("metal_stand_in.inc")
CLANG = f"{sys.prefix}/bin/clang++"
CHECK_TYPES = [CLANG, "-std=c++20", "-fsyntax-only", "-w", f"-include{STAND_IN}", "-xc++", "-"]


def instructions(spirv: bytes) -> Iterator[tuple[int, Sequence[int]]]:
    words = memoryview(spirv)[HEADER_BYTES:].cast("I")
    while words:
        length, opcode = divmod(words[0], 1 << 16)
        yield opcode, words[1:length]
        words = words[max(length, 1) :]


def find_foreign_instruction(spirv: bytes) -> str | None:
    wide_types = set()
    for opcode, operands in instructions(spirv):
        if opcode == OP_CAPABILITY and operands[0] not in MOLTENVK_CAPABILITIES:
            return f"needs the SPIR-V capability {operands[0]}"
        if opcode in OP_SUBGROUP_VALUES and operands[0] in wide_types:
            return "has a subgroup operation on 64 bits"
        if (opcode == OP_TYPE_INT and operands[1] == 64) or (
            opcode == OP_TYPE_VECTOR and operands[1] in wide_types
        ):
            wide_types.add(operands[0])
    return None


def as_cpp(metal: str) -> str:
    """Rewrites what a header cannot imitate."""
    metal = re.sub(r"#include <.*>|using namespace metal;", "", metal)
    metal = re.sub(r"template<.*>\nstruct spvUnsafeArray\n(.*\n)*?};", "", metal)
    metal = re.sub(r"\.([xyzw]{2,4})\b", lambda found: f".swizzle<{len(found[1])}>()", metal)
    return re.sub(r"\b(\d+\.\d+(e[-+]\d+)?)(?![\w.])", r"\1f", metal)


def find_type_error(*translations: str) -> str | None:
    source = "".join(f"namespace k{n} {{\n{as_cpp(x)}}}\n" for n, x in enumerate(translations))
    result = subprocess.run(CHECK_TYPES, input=source, capture_output=True, text=True)
    return f"clang: {result.stderr.strip()}" if result.returncode != 0 else None


def translate(spirv: bytes) -> tuple[str, str | None]:
    """The Metal, or else the fault."""
    if fault := find_foreign_instruction(spirv):
        return "", fault
    for command in (VALIDATE, TRANSLATE):
        result = subprocess.run(command, input=spirv, capture_output=True)
        if result.returncode != 0:
            return "", f"{command[0]}: {result.stderr.decode().strip()}"
    metal = result.stdout.decode()
    # SPIRV-Cross passes the first through, and the second marks a slow helper, as for `precise`.
    if word := re.search(r"\b(double|optnone)\b", metal):
        return "", f"its Metal holds '{word[0]}'"
    return metal, None


def find_faults(kernels: Sequence[bytes]) -> list[str | None]:
    """clang takes longer to start than to check a kernel, so it first gets them all at once."""
    results = [translate(spirv) for spirv in kernels]
    is_sound = find_type_error(*(metal for metal, _ in results)) is None
    return [fault or (None if is_sound else find_type_error(metal)) for metal, fault in results]


def read_kernels(folder: Path) -> dict[bytes, str]:
    """A cache file is the program's text, which ends by including its kernel, and then SPIR-V."""
    kernels = {}
    for file in folder.glob("*.kernel"):
        text, magic, rest = file.read_bytes().partition(MAGIC)
        source = re.findall(rb'#include "(.*)"', text)[-1].decode()
        kernels[magic + rest] = f"{source} ({file.name})"
    return kernels


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="filled under TORCH_VK_PROFILE=apple")
    kernels = read_kernels(parser.parse_args().cache)
    if not kernels:
        parser.error("the folder holds no kernel")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        batches = pool.map(find_faults, itertools.batched(kernels, 50))
    faults = list(itertools.chain(*batches))
    for name, fault in zip(kernels.values(), faults, strict=True):
        if fault:
            print(f"{name}: {fault}")
    print(f"Metal: {faults.count(None)} of {len(kernels)} kernel variants translate and type-check")
    return int(any(faults))


if __name__ == "__main__":
    sys.exit(main())
