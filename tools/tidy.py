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
    """The flags that affect parsing. The compiler's precompiled header is of no use to clang."""
    flags = []
    words = iter(shlex.split(command))
    for word in words:
        if word in ("-isystem", "-isysroot"):
            flags += [word, next(words)]
        elif re.match(r"-[DI]|-std=", word):
            flags.append(word)
    # clang-tidy finds these headers by itself only if clang has the same version.
    flags.append(f"-resource-dir={max((PREFIX / 'lib/clang').iterdir())}")
    if sys.platform == "darwin" and "-isysroot" not in flags:
        sdk = subprocess.check_output(["xcrun", "--show-sdk-path"], text=True)
        flags += ["-isysroot", sdk.strip()]
    return flags


def sources_of(unit: Path) -> list[Path]:
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'#include "(.*)"', unit.read_text())]


def passes(entry: dict[str, str]) -> bool:
    tidy = [str(PREFIX / "bin/clang-tidy"), "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    result = subprocess.run(
        [*tidy, entry["file"], "--", *flags_for_clang(entry["command"])],
        capture_output=True,
        text=True,
    )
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
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = sum(pool.map(passes, entries))
    print(f"clang-tidy: {passed} of {len(entries)} units pass")
    return 0 if passed == len(entries) else 1


if __name__ == "__main__":
    sys.exit(main())
