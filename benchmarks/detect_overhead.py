"""Measures what source-level checks cost a program in time and memory.

    python benchmarks/detect_overhead.py --config 'gcc -O3'
    python benchmarks/detect_overhead.py --config 'nvcc -O3' --folder DIR --build CMD --run CMD --seconds REGEX

With no project it runs the stencil beside this file, and then shows that memory does not grow with the events.
"""

import argparse
import math
import re
import resource
import sys
from dataclasses import replace
from pathlib import Path

from ciel.detect.source import CheckedProgram
from ciel.errors import CielError
from ciel.program.build import Program
from ciel.program.request import make_job
from ciel.sides.context import Context
from ciel.toolchain.process import Runner
from ciel.toolchain.witness import launch_failures
from native_detectors.source.settings import EXCEPTIONAL, Settings

SETTINGS = {"exceptional": Settings(kinds=EXCEPTIONAL), "all": Settings()}
STENCIL = Path(__file__).with_name("detect_stencil.cu")


def fastest(checked: CheckedProgram, program: Program, options: argparse.Namespace) -> float:
    times = []
    for _ in range(options.repeats):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run = checked.side.run(program, math.inf).run
        spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        found = options.seconds and re.search(options.seconds, run.stdout.decode(errors="replace"))
        if not run.ok or launch_failures(run.stderr) or (options.seconds and not found):
            sys.exit(f"the program {run.describe()}, and printed:\n{run.stdout[-1000:].decode()}{run.errors[-1000:]}")
        times.append(spent if options.cpu else float(found[1]) if found else run.seconds)
    return min(times)


def show_memory(checked: CheckedProgram) -> None:
    for steps in (1, 20):
        program = replace(checked.program, command=(checked.program.command[0], str(steps), "nan"))
        result = checked.checker.run(checked.side, program, math.inf)
        events = sum(tally.event.count for tally in result.tables.tallies)
        peak = re.search(rb"Vm(?:HWM|RSS):\s*(\d+)", result.observation.run.stdout)
        assert peak
        print(
            f"{events:>15,} events: peak memory {int(peak[1]) / 1024:.1f} MiB, {result.observation.run.seconds:.2f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--config", default="g++ -O3")
    parser.add_argument("--folder", type=Path, default=Path())
    parser.add_argument("--build")
    parser.add_argument("--run")
    parser.add_argument("--seconds", metavar="REGEX", help="take the time from the output's first group, not the clock")
    parser.add_argument("--cpu", action="store_true", help="measure processor time, for a busy machine")
    parser.add_argument("--kinds", choices=SETTINGS, nargs="+", default=["exceptional"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    given = {"good": options.config, "bad": options.config, "build": options.build, "run": options.run}
    if not options.build:
        options.folder, options.seconds, given["sources"] = STENCIL.parent, r"seconds (\S+)", [STENCIL.name]
    job = make_job(options.folder, given)
    for kinds in options.kinds:
        with Runner() as runner:
            context = Context(job, runner)
            checked = CheckedProgram(context, job.bad, SETTINGS[kinds])
            built = context.stats.seconds
            found = checked.run(echo=False, plain_run=False)
            plain = fastest(checked, checked.side.build.plain, options)
            slow = fastest(checked, checked.program, options)
            events = sum(event.count for event in found.events)
            print(f"{kinds}: {found.sites} sites built in {built:.0f} s, {events:,} events", *found.notes, sep="\n  ")
            print(f"  plain {plain:.3f} s, checked {slow:.3f} s: {slow / plain:.2f} times", flush=True)
            if not options.build and kinds == "exceptional":
                show_memory(checked)


if __name__ == "__main__":
    try:
        main()
    except CielError as error:
        sys.exit(f"error: {error}")
