"""What an isolation costs, in rounds: its wall time with a cold cache and two cores, start-up included, over the time
to build and run the good side and then the bad side, plainly. docs/performance.md has the figures."""

import argparse
import compileall
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import subjects
from subjects import Subject

from ciel.program.request import make_job
from ciel.sides.built import build_side
from ciel.sides.context import Context
from ciel.toolchain.process import Runner

CIEL = [sys.executable, "-m", "ciel"]
MODES = {"no-explain": ["--no-explain"], "default": []}


def one_round(subject: Subject, scratch: Path) -> float:
    """By plain commands where there are any: a `.cu` file under gcc needs Ciel's host runner. A program of sources is
    timed twice, and the quicker counts."""
    repeats = 2 if "sources" in subject.settings else 1
    return min(sum(_side(subject, side, scratch) for side in ("good", "bad")) for _ in range(repeats))


def _side(subject: Subject, side: str, scratch: Path) -> float:
    settings, env = subject.settings, dict(os.environ)
    if any(name.endswith((".cu", ".hip")) for name in settings.get("sources", ())):
        return _side_with_kernels(subject, side)
    if "sources" in settings:
        library = " -lstdc++" if settings["sources"][0].endswith((".cpp", ".cc")) else ""
        build = f"{settings[side]} {shlex.join(settings['sources'])} -lm{library} -o program"
        run = shlex.join(["./program", *settings["args"]])
    else:
        build, run = settings["build"], settings["run"]
        env["PATH"] = f"{_shims(settings[side], scratch / side)}:{env['PATH']}"
    folder = shutil.copytree(subject.folder, scratch / "plain")
    started = time.perf_counter()
    finished = subprocess.run(f"{build} || exit 125; {run}", shell=True, cwd=folder, env=env, capture_output=True)
    seconds = time.perf_counter() - started
    shutil.rmtree(folder)
    if finished.returncode >= 125:
        sys.exit(f"{subject.name} fails with plain commands:\n{finished.stderr.decode(errors='replace')}")
    return seconds


def _shims(configuration: str, folder: Path) -> Path:
    """A folder for the PATH, in which the usual names of the configuration's kind of compiler lead to it."""
    compiler, *flags = shlex.split(configuration)
    kinds = ("gfortran", "flang", "f77", "f95"), ("g++", "c++", "clang++"), ("nvcc",), ("gcc", "cc", "clang")
    folder.mkdir(exist_ok=True)
    for name in next(names for names in kinds if Path(compiler).name.startswith(names)):
        (folder / name).write_text(f'#!/bin/sh\nexec {shutil.which(compiler)} "$@" {shlex.join(flags)}\n')
        (folder / name).chmod(0o755)
    return folder


def _side_with_kernels(subject: Subject, name: str) -> float:
    job = make_job(subject.folder, subject.settings)
    with Runner(1) as runner:
        context = Context(job, runner)
        started = time.perf_counter()
        side = build_side(context, getattr(job, name))
        side.run(side.build.plain, 60)
        return time.perf_counter() - started


def timed(command: list[str], folder: Path, scratch: Path) -> tuple[float, float, dict[str, Any]]:
    """Seconds, the peak memory in MB of the command's own process, and the JSON that it printed."""
    with tempfile.TemporaryDirectory(dir=scratch) as cache, tempfile.TemporaryFile() as output:
        started, peak = time.perf_counter(), 0
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, "CIEL_CACHE_DIR": cache},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
        )
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
            peak = int(status[0]) if status else peak
            time.sleep(0.01)
        seconds = time.perf_counter() - started
        output.seek(0)
        return seconds, peak / 1024, json.loads(output.read() or '{"verdict": "error", "culprits": []}')


def measure(subject: Subject, options: argparse.Namespace, scratch: Path) -> dict[str, Any] | None:
    settings, unit = subject.settings, one_round(subject, scratch)
    words = [f"--{key}={value}" for key, value in settings.items() if isinstance(value, str)]
    words += [*settings.get("sources", ()), "--", *settings.get("args", ())]
    row: dict[str, Any] = {"round s": unit}
    for mode in [options.only] if options.only else MODES:
        command = [*CIEL, "isolate", *MODES[mode], "-j2", "--json=-", *words]
        seconds, memory, result = timed(command, subject.folder, scratch)
        if result["verdict"] == "consistent":
            return None
        row |= {f"{mode} rounds": seconds / unit, "MB": memory}
    places = [(culprit["file"], culprit["line"], culprit["column"]) for culprit in result["culprits"]]
    is_answered = result["verdict"] in ("isolated", "rounding", "not-floating-point")
    right = places == [subject.planted] if subject.planted else is_answered
    row |= {"culprits": len(places), "right": right}
    if options.baseline:
        script = str(Path(__file__).with_name("plain_bisection.py").resolve())
        seconds, _, plain = timed([sys.executable, script, json.dumps(settings)], subject.folder, scratch)
        no_worse = plain["verdict"] != "isolated" or (right and len(places) <= len(plain["culprits"]))
        row |= {"baseline rounds": seconds / unit, "baseline culprits": len(plain["culprits"]), "no worse": no_worse}
    return row


def start_up() -> None:
    script = [str(Path(sys.executable).with_name("ciel")), "--help"]
    times: list[list[float]] = [[], []]
    for _ in range(40):
        for command, found in zip((script, [sys.executable, "-c", "pass"]), times, strict=True):
            started = time.perf_counter()
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            found.append(time.perf_counter() - started)
    print(f"ciel --help takes {statistics.median(times[0]) / statistics.median(times[1]):.2f} times python -c pass")


def chosen(options: argparse.Namespace, scratch: Path) -> Iterator[Subject]:
    match options.subjects:
        case "cases":
            yield from subjects.cases(options.suffix)
        case "programs":
            yield from subjects.programs(options.folder, options.good, options.bad, options.count, options.seed)
        case "projects":
            yield from subjects.projects(options.folder.resolve())
        case "generated":
            for number in range(options.count or 3):
                yield from subjects.generated(options.files, options.seed + number, scratch)
        case "planted":
            settings = {key: getattr(options, key) for key in ("good", "bad", "build", "run")}
            flags = shlex.split(options.flags)
            yield from subjects.planted(
                options.folder.resolve(), settings, flags, options.count or 20, options.seed, scratch
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", choices=["cases", "programs", "projects", "generated", "planted", "start-up"])
    parser.add_argument(
        "folder", nargs="?", type=Path, help="a folder of programs or of projects, or a project to plant in"
    )
    parser.add_argument("--good", default="gcc -O0")
    parser.add_argument("--bad", default="gcc -O3 -ffast-math")
    parser.add_argument("--build", help="a command that finds its compiler on the PATH")
    parser.add_argument("--run")
    parser.add_argument("--flags", default="", help="what the project's sources need to be parsed")
    parser.add_argument("--suffix", default=".cpp", help="which of the known cases")
    parser.add_argument("--files", type=int, default=40)
    parser.add_argument("--count", type=int, help="how many subjects")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=MODES, help="time the command in one way, and not in both")
    parser.add_argument("--baseline", action="store_true", help="also time a plain bisection")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for package in ("ciel", "native_detectors"):  # as pip does, whatever the environment says
        compileall.compile_dir(Path(subjects.ciel.__file__).parents[1] / package, quiet=1)
    if options.subjects == "start-up":
        start_up()
        return
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for subject in chosen(options, Path(scratch)):
            if row := measure(subject, options, Path(scratch)):
                rows.append(row)
                print(subject.name, *(f"{key} {round(value, 2):g};" for key, value in row.items()), flush=True)
    for key in rows[0] if rows else ():
        values = [row[key] for row in rows]
        spread = f"median {statistics.median(values):.2f}, most {max(values):.2f}"
        print(f"{key}: " + (f"{sum(values)} of {len(values)}" if isinstance(values[0], bool) else spread))


if __name__ == "__main__":
    main()
