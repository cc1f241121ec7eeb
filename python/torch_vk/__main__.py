"""The command line."""

import argparse
import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import torch

from torch_vk import _doctor, _tune, alias_cuda, alias_mps, compare_with_cpu
from torch_vk._aliases.cuda import explaining_hidden_packages
from torch_vk._usage import report_at_exit_if_unused


def run(program: str, arguments: list[str], is_module: bool) -> None:
    """Sets up what ``python`` itself would."""
    sys.argv[:] = [program, *arguments]
    if is_module:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        sys.path.insert(0, str(Path(program).resolve().parent))
        runpy.run_path(program, run_name="__main__")


@contextmanager
def comparing() -> Iterator[None]:
    with compare_with_cpu() as comparison:
        try:
            yield
        finally:
            skipped = ", ".join(sorted(comparison.skipped)) or "none"
            summary = f"{comparison.compared} calls matched the CPU. Not compared: {skipped}."
            print(summary, file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m torch_vk")
    commands = parser.add_subparsers(dest="command", required=True)
    doctor = commands.add_parser(
        "doctor", help="describe the devices, and test them against the CPU"
    )
    doctor.add_argument(
        "--report",
        nargs="?",
        const="torch-vk-report.txt",
        type=Path,
        metavar="FILE",
        help="also test for a minute and time a few operators, and write all into a file",
    )
    tuner = commands.add_parser("tune", help="find and store the fastest kernels for this GPU")
    tuner.add_argument("--forget", action="store_true", help="go back to the defaults")
    runner = commands.add_parser("run", help='run a program in which "mps" and "cuda" mean "vk"')
    runner.add_argument(
        "--cuda", action="store_true", help='take over "cuda" even if there is a CUDA device'
    )
    runner.add_argument("-m", dest="is_module", action="store_true", help="PROGRAM is a module")
    runner.add_argument(
        "--compare", action="store_true", help="check each operator against the CPU"
    )
    runner.add_argument("program", nargs=argparse.PARSER, metavar="PROGRAM [ARGUMENTS]")
    options = parser.parse_args()

    if options.command == "doctor":
        try:
            return int(
                not (_doctor.write_report(options.report) if options.report else _doctor.examine())
            )
        except OSError as error:
            doctor.error(str(error))
    if options.command == "tune":
        return _tune.forget() if options.forget else _tune.tune()
    # argparse would drop a "--" among the program's own arguments.
    program, *arguments = sys.argv[sys.argv.index(options.program[0], 2) :]
    if not options.is_module and not Path(program).exists():
        runner.error(f"there is no file {program}")
    alias_mps()
    if options.cuda or torch.cuda.device_count() == 0:
        alias_cuda()
    report_at_exit_if_unused()
    with explaining_hidden_packages(), comparing() if options.compare else nullcontext():
        run(program, arguments, options.is_module)
    return 0


if __name__ == "__main__":
    sys.exit(main())
