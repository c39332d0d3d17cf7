"""Writes generated Fortran programs that are likely to differ, for `ciel corpus run`.

    python benchmarks/fortran_screen.py OUT --good 'flang -O0' --bad 'flang -O3 -ffast-math' --count 200

Starting flang and linking with it cost more than compiling a program does. So many programs are built as one, in which
each main program is a subroutine, and the variable PROGRAM says which to run.
"""

import argparse
import itertools
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from varsity_gen import Options, Program, generate

TOGETHER = 50
SIZES = ("results", "max_operands", "max_statements", "max_blocks", "max_depth", "max_helpers")


def joined(programs: Sequence[Program]) -> str:
    texts, calls = [], ""
    for number, program in enumerate(programs):
        text = program.files["test.f90"].replace(" computation\n", f" computation{number}\n")
        texts.append(text.replace("program test", f"subroutine test{number}").replace("end program", "end subroutine"))
        calls += f"if (chosen == '{number}') call test{number}\n"
    return "".join(texts) + f"character(9) :: chosen\ncall get_environment_variable('PROGRAM', chosen)\n{calls}end\n"


def outputs(programs: Sequence[Program], configuration: str) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "all.f90").write_text(joined(programs))
        subprocess.run([*shlex.split(configuration), "-w", "all.f90", "-o", "all"], cwd=folder, check=True)
        for number, program in enumerate(programs):
            command = ["timeout", "2", "./all", *program.files["input.txt"].split()]
            env = {**os.environ, "PROGRAM": str(number)}  # under fast math a program can hang
            yield subprocess.run(command, cwd=folder, env=env, capture_output=True).stdout


def differing(good: str, bad: str, seed: int, start: int, options: Options) -> Iterator[Program]:
    for first in itertools.count(start, TOGETHER):
        programs = [generate(seed, index, options) for index in range(first, first + TOGETHER)]
        runs = zip(programs, outputs(programs, good), outputs(programs, bad), strict=True)
        yield from (program for program, one, other in runs if one and one != other)  # flang stops at mod(x, 0.0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--good", required=True)
    parser.add_argument("--bad", required=True)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first", type=int, default=1, help="the number of the first program to try")
    for name in SIZES:
        option = f"--{name.replace('_', '-')}"
        parser.add_argument(option, type=int, default=getattr(Options(), name), help="as for `ciel generate`")
    given = parser.parse_args()
    options = Options(language="fortran", **{name: getattr(given, name) for name in SIZES})
    found = differing(given.good, given.bad, given.seed, given.first, options)
    for program in itertools.islice(found, given.count):
        (given.out / program.name).mkdir(parents=True, exist_ok=True)
        for name, text in program.files.items():
            (given.out / program.name / name).write_text(text)


if __name__ == "__main__":
    main()
