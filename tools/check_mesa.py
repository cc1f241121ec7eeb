"""Puts every kernel of some cache folders through Mesa's compilers for real GPUs, and lists spills.

A shim stands in for the kernel's driver, so nothing runs. Debian packages none for Intel.
"""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tools.check_metal import OP_CAPABILITY, find_foreign_instruction, instructions, read_kernels

# The driver, its shim, and the shim's name for the GPU.
GPUS = {
    "Radeon RX 6800": ("radeon", "amdgpu", "navi21"),
    "Radeon Vega in a Ryzen 4000": ("radeon", "amdgpu", "renoir"),
    "Apple M1, under Mesa's compiler and not Apple's": ("asahi", "asahi", ""),
}
# Private arrays that stay in memory count as scratch.
SPILLS = "Scratch size", "Scratch"
FLOAT_ATOMIC_ADD = 6033


def suits(gpu: str, spirv: bytes) -> bool:
    """None of them adds floats atomically. The amd profile gives the kernels that do without."""
    if "Apple" in gpu and find_foreign_instruction(spirv):
        return False
    needs = (operands[0] for opcode, operands in instructions(spirv) if opcode == OP_CAPABILITY)
    return FLOAT_ATOMIC_ADD not in needs


def scratch_bytes(mesa: Path, program: Path, gpu: str, spirv: bytes) -> int | str:
    """Or the error."""
    driver, shim, name = GPUS[gpu]
    (library,) = mesa.glob(f"usr/lib/*/lib{shim}_noop_drm_shim.so")
    manifest = mesa / f"usr/share/vulkan/icd.d/{driver}_icd.json"
    result = subprocess.run(
        [mesa / "run", "--preload", library, program],
        input=spirv,
        env={
            "VK_DRIVER_FILES": str(manifest),
            "AMDGPU_GPU_ID": name,
            "MESA_SHADER_CACHE_DISABLE": "1",
        },
        capture_output=True,
    )
    if result.returncode != 0:
        return f"status {result.returncode}: {result.stderr.decode().strip()}"
    lines = (line.partition(": ") for line in result.stdout.decode().splitlines())
    return next(int(value) for statistic, _, value in lines if statistic in SPILLS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mesa", type=Path, help="filled by tools/fetch_from_debian.sh")
    parser.add_argument("program", type=Path, help="built from tools/pipeline_statistics.cpp")
    parser.add_argument("caches", nargs="+", type=Path, help="filled under a TORCH_VK_PROFILE")
    options = parser.parse_args()
    kernels = {code: name for cache in options.caches for code, name in read_kernels(cache).items()}
    if not kernels:
        parser.error("the folders hold no kernel")
    failures = 0
    for gpu in GPUS:
        own = [code for code in kernels if suits(gpu, code)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            outcomes = list(
                pool.map(partial(scratch_bytes, options.mesa, options.program, gpu), own)
            )
        by_file = defaultdict(list)
        for code, outcome in zip(own, outcomes, strict=True):
            if isinstance(outcome, str):
                failures += 1
                print(f"{gpu}: {kernels[code]}: {outcome}")
            else:
                by_file[kernels[code].split()[0]].append(outcome)
        print(f"{gpu}: {sum(map(len, by_file.values()))} of {len(own)} kernel variants compile")
        for file, sizes in sorted(by_file.items()):
            if spilling := sum(size > 0 for size in sizes):
                print(f"  {file}: {spilling} of {len(sizes)} use scratch, up to {max(sizes)} bytes")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
