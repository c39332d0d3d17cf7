"""How many times slower a program runs with every site promoted, rounded at random, or checked by clang's nsan.

    python benchmarks/runtime_cost.py DIR --config 'g++ -O2' --build CMD --run CMD [--nsan 'clang++-22 -O2']

Times are CPU seconds of the program itself. Each round runs every kind once, and a kind's figure is the median over the
rounds of its ratio to that round's plain run, so that other load disturbs it less. nsan is set against the plain build
of its own compiler, and prints no reports, which would take most of its time.
"""

import argparse
import contextlib
import resource
import statistics
from collections.abc import Callable, Mapping
from pathlib import Path

from ciel.instrument.builder import Instrumenter
from ciel.instrument.promotion import Promotion
from ciel.instrument.random_rounding import RandomRounding
from ciel.oracle import Observation, calibrate
from ciel.program.build import Program
from ciel.program.request import make_job
from ciel.rounding.plan import Plan
from ciel.rounding.rounder import Rounder
from ciel.sides.built import BuiltSide, build_side
from ciel.sides.context import Context
from ciel.toolchain.process import Ending

Run = Callable[[], Observation]
TIMEOUT = 3600
NSAN = {"NSAN_OPTIONS": "disable_warnings=1:halt_on_error=0:print_stats_on_exit=0"}


def cpu_seconds(run: Run) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    finished = run().run
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if finished.ending is not Ending.EXITED:
        raise SystemExit(f"the program {finished.describe()}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run_of(side: BuiltSide, program: Program | None = None, env: Mapping[str, str] | None = None) -> Run:
    return lambda: side.run(program or side.build.plain, TIMEOUT, env)


def instrumented_runs(side: BuiltSide) -> dict[str, Run]:
    instrument = Instrumenter(side)
    sites = instrument.read()
    plain = [run_of(side)()] * 2
    program = instrument.build(side, [RandomRounding(sites, run_seconds=plain[0].run.seconds)])
    rounder = Rounder(instrument, side, sites, calibrate(side.context.job.rules, plain, plain), TIMEOUT, program)
    marks = side.context.runner.folder("survey") / "sites"
    marks.write_bytes(bytes(max(sites) + 1))
    plans = {
        "all sites at random": Plan(rounder.roles),
        "all sites to nearest": Plan(),
        "all at random, errors enlarged": Plan(rounder.roles, steps=65),
        "all at random, recording": Plan(rounder.roles, records=True),
    }
    return {
        **{name: lambda plan=plan: rounder.run(plan).observation for name, plan in plans.items()},
        "survey": run_of(side, program, {"CIEL_SURVEY": str(marks)}),
        "all sites promoted": run_of(side, instrument.build(side, [Promotion(sites)])),
    }


def report(plain: Run, runs: Mapping[str, Run], rounds: int) -> None:
    times = [[cpu_seconds(run) for run in (plain, *runs.values())] for _ in range(rounds)]
    print(f"{'plain':32} {statistics.median(row[0] for row in times):.3f} s")
    for column, name in enumerate(runs, 1):
        ratios = [row[column] / row[0] for row in times]
        print(f"{name:32} {statistics.median(ratios):5.1f} times ({min(ratios):.1f} to {max(ratios):.1f})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    for name in ("config", "build", "run"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--nsan", metavar="CONFIG", help="of a clang that has -fsanitize=numerical")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:

        def built(configuration: str) -> BuiltSide:
            settings = {"bad": configuration, "build": options.build, "run": options.run}
            job = make_job(options.folder.resolve(), settings, sides=("bad",))
            return build_side(Context(job, stack.enter_context(job.runner())), job.bad)

        side = built(options.config)
        report(run_of(side), instrumented_runs(side), options.rounds)
        if options.nsan:
            checked = run_of(built(f"{options.nsan} -fsanitize=numerical"), env=NSAN)
            report(run_of(built(options.nsan)), {"-fsanitize=numerical": checked}, options.rounds)


if __name__ == "__main__":
    main()
