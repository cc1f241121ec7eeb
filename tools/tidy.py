"""Runs clang-tidy in parallel on the units of a configured build, a folder of C++ each."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PREFIX = Path(sys.prefix)


def flags_for_clang(command: str) -> list[str]:
    """The flags that affect parsing."""
    flags = []
    words = iter(shlex.split(command))
    for word in words:
        if word in ("-isystem", "-isysroot"):
            flags += [word, next(words)]
        elif re.match(r"-[DI]|-std=", word):
            flags.append(word)
    if sys.platform == "darwin" and "-isysroot" not in flags:
        sdk = subprocess.check_output(["xcrun", "--show-sdk-path"], text=True)
        flags += ["-isysroot", sdk.strip()]
    return flags


def sources_of(unit: Path) -> list[Path]:
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'#include "(.*)"', unit.read_text())]


def precompiled(entry: dict[str, str]) -> str | None:
    """Where clang's own form of the unit's precompiled header belongs."""
    header = re.search(r"\S*cmake_pch\.hxx(?= )", entry["command"])
    return f"{header[0]}.tidy" if header else None


def precompile(output: str, entry: dict[str, str]) -> None:
    clang = [str(PREFIX / "bin/clang++"), "--no-default-config", "-w", "-c", "-xc++-header"]
    files = [output.removesuffix(".tidy"), "-o", output]
    flags = [*flags_for_clang(entry["command"]), "-fpch-instantiate-templates"]
    subprocess.run([*clang, *flags, *files], check=True)


def passes(entry: dict[str, str]) -> bool:
    tidy = [str(PREFIX / "bin/clang-tidy"), "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    flags = flags_for_clang(entry["command"])
    if header := precompiled(entry):
        flags += ["-include-pch", header]
    result = subprocess.run([*tidy, entry["file"], "--", *flags], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds compile_commands.json")
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT / "src", ROOT / "tests"])
    arguments = parser.parse_args()

    entries = [
        entry
        for entry in json.loads((arguments.build / "compile_commands.json").read_text())
        if any(
            source.resolve().is_relative_to(path.resolve())
            for source in sources_of(Path(entry["file"]))
            for path in arguments.paths
        )
    ]
    if not entries:
        parser.error("the build compiles no file under these paths")
    # The first user of each header, whose flags are those of most.
    users = {header: entry for entry in reversed(entries) if (header := precompiled(entry))}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(precompile, users, users.values()))
        passed = sum(pool.map(passes, entries))
    print(f"clang-tidy: {passed} of {len(entries)} units pass")
    return 0 if passed == len(entries) else 1


if __name__ == "__main__":
    sys.exit(main())
