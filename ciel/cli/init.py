"""`ciel init`: write a `ciel.toml`."""

import os
import re
import shlex
from pathlib import Path

import click

from ciel.cli._command import Command
from ciel.cli._output import destination
from ciel.errors import CielError
from ciel.program.discover import ARGUMENTS_FILE, find_sources, read_arguments
from ciel.program.settings import SETTINGS_FILE, VERSION

_Value = str | list[str]
_OPTIONAL = """
# Sides may differ in more than a compiler. With no good and bad, each keeps the project's own flags.
# good_build = "make DEBUG=1"
# bad_run = "mpirun -np 4 ./app"
# expect = "old-machine.txt" # in place of good: the output that another machine gave

# How two runs are compared. Without a tolerance, every number must match.
# rtol = 1e-12
# atol = 0.0
# ulps = 4
# ignore = ['^Elapsed']      # lines to leave out
# only = ['^Energy']         # or the only lines to compare
# mask = false               # also compare timings and dates
# outputs = ["result.dat"]   # files that the run writes
# stdin = "input.dat"
# test = "./check.sh"        # your own judge, in place of the comparison

# Where to search, and for how long.
# files = ["src/*"]
# functions = ["solve*"]
# promote = "exact"          # or "wide"
# timeout = 60               # seconds for one run
# budget = 600               # seconds for the whole search
# rounds = 20                # or its work, in builds and runs of both sides
# precise = false            # no run in higher precision
# jobs = 8
"""


@click.command(cls=Command)
@click.option("--good", metavar="CFG", help="The configuration whose answer you trust.")
@click.option("--bad", metavar="CFG", help="The configuration that gives another answer.")
@click.option("--build", metavar="COMMAND", help="The shell command that builds the project.")
@click.option("--run", metavar="COMMAND", help="The shell command that runs it.")
@click.option("--force", is_flag=True, help="Replace an existing ciel.toml.")
def command(good: str | None, bad: str | None, build: str | None, run: str | None, force: bool) -> None:
    """Write a ciel.toml for the project in this folder."""
    folder = Path.cwd()
    program: dict[str, _Value] = {"build": build} if build and build.strip() else _find_program(folder)
    if run and run.strip():
        program["run"] = run
    elif "sources" not in program and (guess := _guess_run(folder, str(program.get("build", "")))):
        program["run"] = guess
    default_good, default_bad = _default_sides(folder)
    sides = {"good": (good or "").strip() or default_good, "bad": (bad or "").strip() or default_bad}
    lines = [f"version = {VERSION}", "", "# Each is a compiler and its flags. They replace the project's own."]
    lines += [_setting(key, value) for key, value in sides.items()]
    lines += ["", "# The program. Ciel builds and runs it without changing this folder."]
    lines += [_setting(key, value) for key, value in program.items()]
    missing = []
    if not program.keys() & {"build", "compile_commands", "sources"}:
        missing.append("build")
        lines.append('# build = "make"')
    if not program.keys() & {"run", "sources"}:
        missing.append("run")
        lines.append('# run = "./app 10"')
    if os.path.lexists(SETTINGS_FILE) and not force:
        raise CielError(f"{SETTINGS_FILE} exists already; edit it, or replace it with `ciel init --force`")
    with destination(SETTINGS_FILE) as file:
        file.write("\n".join(lines) + "\n" + _OPTIONAL)
    step = f"Set {' and '.join(missing)} in it" if missing else "Check it"
    click.echo(f"Wrote {SETTINGS_FILE}. {step}, then run `ciel isolate`.", err=True)


def _find_program(folder: Path) -> dict[str, _Value]:
    """A Makefile that CMake generated is not the project's own build."""
    generated = (folder / "CMakeCache.txt").exists()
    if not generated and any((folder / name).is_file() for name in ("GNUmakefile", "makefile", "Makefile")):
        return {"build": "make"}
    if (folder / "CMakeLists.txt").is_file():
        return {"build": "cmake . && cmake --build ." if generated else "cmake -S . -B build && cmake --build build"}
    if (folder / "configure").is_file():
        return {"build": "./configure && make"}
    for name in ("compile_commands.json", "build/compile_commands.json"):
        if (folder / name).is_file():
            return {"compile_commands": name}
    program: dict[str, _Value] = {}
    if sources := find_sources(folder):
        program["sources"] = [path.name for path in sources]
        if (folder / ARGUMENTS_FILE).is_file():
            program["args"] = read_arguments(folder / ARGUMENTS_FILE)
    return program


def _guess_run(folder: Path, build: str) -> str | None:
    """The one executable that a CMake project names plainly."""
    if "-B build" not in build or not (folder / "CMakeLists.txt").is_file():
        return None
    text = (folder / "CMakeLists.txt").read_text(encoding="utf-8", errors="replace")
    names = re.findall(r"(?im)^[ \t]*add_executable[ \t]*\(\s*([^\s)]+)", text)
    plain = len(names) == 1 and "$" not in names[0] and "OUTPUT_" not in text
    return shlex.quote("build/" + names[0].strip('"')) if plain else None


def _default_sides(folder: Path) -> tuple[str, str]:
    if any(next(folder.glob(pattern), None) for pattern in ("*.cu", "*/*.cu")):
        return "nvcc -O0 --fmad=false", "nvcc -O3 --use_fast_math"
    return "gcc -O0", "gcc -O3 -ffast-math"


def _setting(key: str, value: _Value) -> str:
    return f"{key} = " + (_quote(value) if isinstance(value, str) else f"[{', '.join(map(_quote, value))}]")


def _quote(text: str) -> str:
    if re.search("[\ud800-\udfff]", text):
        raise CielError(f"{text!r} is not UTF-8, which {SETTINGS_FILE} must be; give it on the command line instead")
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + re.sub(r"[\x00-\x1f\x7f]", lambda match: f"\\u{ord(match[0]):04x}", escaped) + '"'
