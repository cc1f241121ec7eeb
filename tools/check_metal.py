"""Checks that every kernel in a cache folder keeps to Apple's features and translates to Metal.

Only Apple's compiler could confirm that the translation compiles.
"""

import argparse
import os
import re
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

MAGIC = struct.pack("<I", 0x07230203)
HEADER_BYTES = 20
OP_CAPABILITY = 2 << 16 | 17
MOLTENVK_CAPABILITIES = {
    1: "Shader",
    9: "Float16",
    11: "Int64",
    22: "Int16",
    39: "Int8",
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


def capabilities(spirv: bytes) -> set[int]:
    declared = set()
    for opcode, capability in struct.iter_unpack("<II", spirv[HEADER_BYTES : HEADER_BYTES + 512]):
        if opcode != OP_CAPABILITY:
            break
        declared.add(capability)
    return declared


def find_fault(spirv: bytes) -> str | None:
    if foreign := capabilities(spirv) - MOLTENVK_CAPABILITIES.keys():
        return f"needs the SPIR-V capabilities {sorted(foreign)}"
    for command in (VALIDATE, TRANSLATE):
        result = subprocess.run(command, input=spirv, capture_output=True)
        if result.returncode != 0:
            return f"{command[0]}: {result.stderr.decode().strip()}"
    # SPIRV-Cross passes the first through, and the second marks a slow helper, as for `precise`.
    if word := re.search(rb"\b(double|optnone)\b", result.stdout):
        return f"its Metal holds '{word[0].decode()}'"
    return None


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
        faults = list(pool.map(find_fault, kernels))
    for name, fault in zip(kernels.values(), faults, strict=True):
        if fault:
            print(f"{name}: {fault}")
    print(f"Metal: {faults.count(None)} of {len(kernels)} kernel variants translate")
    return int(any(faults))


if __name__ == "__main__":
    sys.exit(main())
