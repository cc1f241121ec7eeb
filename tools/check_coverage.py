"""Lists the GLSL that no kernel in a dump folder was compiled from.

That is each file, each branch of an #if, and each of the tiles below. The C preprocessor finds the
branches, in a copy of the files that holds only directives and markers.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "src"
DIRECTIVE = re.compile(r"\s*#\s*(if|ifdef|ifndef|elif|else|endif|define|undef|include)\b")
DEFINED = re.compile(r"^\s*#\s*define\s+(\w+)", re.MULTILINE)
# The variants that a number selects, as the tuning table of a GPU gives them.
TILES: dict[str, dict[str, list[int]]] = {
    "engines/matrix/gemm.comp": {
        "MMA_SIZE": [16],
        "TILE_M": [16, 32, 64, 128, 256],
        "TILE_N": [16, 32, 64, 128, 256],
        "TILE_K": [4, 8, 16, 32, 64, 128],
        "STAGES": [0, 1, 2],
        "FETCH_POINT": [1, 2, 3],
        "PART_M": [4, 8, 16, 32, 64],
        "PART_N": [4, 8, 16, 32, 64],
    },
    "engines/matrix/gemv.comp": {"FEW": [1, 2, 4, 8]},
    "ops/convolution/direct.comp": {"COLUMNS": [1, 4], "LANES": [1, 4]},
    **{
        f"ops/flash/{name}.comp": {"KEY_HEAD": [32, 64, 128], "ROWS": [64], "MMA_SIZE": [16]}
        for name in ("forward", "grad_query", "grad_key_value")
    },
    "ops/rnn/sequence.comp": {"ROWS": [1, 4, 8]},
    "ops/rnn/sequence_backward.comp": {"ROWS": [1, 4, 8]},
}


def skeleton(text: str, name: str | None = None) -> str:
    """The directives of a text. With a name, a marker follows its start and each branch's."""
    lines = [f'"{name}"'] if name else []
    source = text.split("\n")
    for number, line in enumerate(source, 1):
        if not (directive := DIRECTIVE.match(line)):
            continue
        # A macro of several lines is code, which no condition reads.
        lines.append(line.removesuffix("\\"))
        if name and directive[1] in ("if", "ifdef", "ifndef", "elif", "else"):
            lines.append(f'"{name}:{number}"')
    return "\n".join(lines) + "\n"


def unreached_branches(programs: set[str], root: Path) -> Iterator[str]:
    files = {
        path.relative_to(root).as_posix(): path.read_text()
        for pattern in ("*.comp", "*.glsl")
        for path in root.rglob(pattern)
    }
    skeletons = {name: skeleton(text, name) for name, text in files.items()}
    shared = {macro for text in files.values() for macro in DEFINED.findall(text)}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in skeletons.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        Path(folder, "reset").write_text("".join(f"#undef {macro}\n" for macro in shared))
        everything = "".join(
            skeleton(program)
            + '#include "reset"\n'
            + "".join(f"#undef {macro}\n" for macro in DEFINED.findall(program))
            for program in programs
        )
        command = ["c++", "-E", "-P", "-w", "-undef", "-xc++", f"-I{folder}", "-"]
        output = subprocess.check_output(command, input=everything, text=True)
    reached = set(output.split())
    for name, text in sorted(skeletons.items()):
        missed = [line for line in text.split("\n") if line[:1] == '"' and line not in reached]
        if f'"{name}"' in missed:
            yield name
            continue
        for place in (marker.strip('"') for marker in missed):
            yield f"{place}: {files[name].split(chr(10))[int(place.split(':')[1]) - 1].strip()}"


def unreached_tiles(programs: set[str]) -> Iterator[str]:
    for name, tiles in TILES.items():
        own = [program for program in programs if program.endswith(f'"{name}"\n')]
        for macro, values in tiles.items():
            for value in values:
                if not any(f"#define {macro} {value}\n" in program for program in own):
                    yield f"{name} with {macro} {value}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path, help="filled through TORCH_VK_DUMP_DIR")
    programs = {path.read_text() for path in parser.parse_args().dump.glob("*.comp")}
    missed = [*unreached_branches(programs, SOURCES), *unreached_tiles(programs)]
    for place in missed:
        print(f"never compiled: {place}")
    print(
        f"Coverage: {len(missed)} files, branches and tiles are in none of {len(programs)} kernels"
    )
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
