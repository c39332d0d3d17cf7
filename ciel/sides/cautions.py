"""Signs in the first round that the comparison is not the one that the user means."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ciel.oracle import Observation, calibrate
from ciel.sides.built import BuiltSide
from ciel.toolchain.process import Ending

if TYPE_CHECKING:
    from ciel.sides.baseline import Baseline

_NAMED = 5


def last_words(observation: Observation) -> str:
    lines = observation.run.errors.strip().splitlines()[-5:]
    return "".join(f"\n  {line[:300]}" for line in lines)


def cautions(baseline: "Baseline", good_runs: Sequence[Observation], bad_runs: Sequence[Observation]) -> Iterator[str]:
    job, good, bad = baseline.context.job, baseline.good_run, baseline.bad_run
    if good.run.status and not job.test:
        yield f"the good side {good.run.describe()}; did it get its arguments and input?{last_words(good)}"
    if bad.run.ending is Ending.CRASHED and last_words(bad):
        yield f"the bad side {bad.run.describe()}{last_words(bad)}"
    if not (good.run.stdout or bad.run.stdout or job.rules.outputs):
        yield "neither side printed anything, so only exit statuses were compared; --output compares a file"
    if job.good.configuration.identity == job.bad.configuration.identity:
        yield "the good and the bad configuration are the same"
    if job.test:
        rules = job.rules
        given = {"rtol": rules.rtol, "atol": rules.atol, "ulps": rules.ulps, "ignore": rules.ignore, "only": rules.only}
        if unused := [f"--{name}" for name, value in (given | {"output": rules.outputs}).items() if value]:
            yield f"the test alone judges each run, so Ciel does not use {', '.join(unused)}"
    yield from _files(baseline)
    yield from _standard_error(baseline, good_runs, bad_runs)
    yield from _steady_masks(baseline)
    for side in (baseline.good, baseline.bad):
        compiler = side.build.compiler
        idle = [flag for flag in compiler.configuration.flags if re.fullmatch(compiler.family.device_only_flags, flag)]
        if idle and not _has_kernel(side):
            yield f"{idle[0]} in {side.text!r} changes device code only, and this program has no kernel"
        if compiler.device and not compiler.uses_gpu and compiler.family.device_switch:
            yield f"{side.text!r} runs the kernels on the host; add --cuda-gpu-arch=native to use the GPU"


def _files(baseline: "Baseline") -> Iterator[str]:
    rules, good, bad = baseline.context.job.rules, baseline.good_run, baseline.bad_run
    names = good.written.keys() & bad.written.keys() - {*rules.output_names}
    unseen = sorted(name for name in names if good.written[name] != bad.written[name])
    if unseen and baseline.agree(good, bad):
        more = f" and {len(unseen) - _NAMED} more" * (len(unseen) > _NAMED)
        yield (
            f"the sides wrote different bytes to {shlex.join(unseen[:_NAMED])}{more}, which Ciel did not compare; "
            f"to compare a file, add --output {shlex.quote(unseen[0])}"
        )
    for name, given in rules.formats.items() if rules.rtol or rules.atol or rules.ulps else ():
        data = good.files.get(name) or b""
        if not given and b"\0" in data and not data.startswith(b"\x93NUMPY") and data != bad.files.get(name):
            yield f"{name} is compared by bytes, with no tolerance; if it holds numbers, add :f64 or :f32 to its name"


def _standard_error(
    baseline: "Baseline", good_runs: Sequence[Observation], bad_runs: Sequence[Observation]
) -> Iterator[str]:
    """Only where it repeats on each side, timings apart, since it is also where progress goes."""
    job, good, bad = baseline.context.job, baseline.good_run, baseline.bad_run
    if job.test or good.run.stderr == bad.run.stderr or not baseline.agree(good, bad):
        return

    def as_output(side: BuiltSide, runs: Sequence[Observation]) -> list[Observation]:
        root, home = bytes(side.build.root), bytes(job.folder)
        return [Observation(replace(one.run, stdout=one.run.stderr.replace(root, home))) for one in runs]

    goods, bads = as_output(baseline.good, good_runs), as_output(baseline.bad, bad_runs)
    judge = calibrate(replace(job.rules, only=(), ignore=(), outputs=()), goods, bads)
    if not (judge.unstable or judge.noisy):
        for first in judge.differences(goods[0], bads[0], 1):
            yield (
                f"the sides differ on standard error, which Ciel does not compare: {first.good!r} and {first.bad!r}; "
                "to compare it, give --build, and end --run with 2>&1"
            )


def _steady_masks(baseline: "Baseline") -> Iterator[str]:
    """A coarse timing and a result with a timing's label look alike."""
    masks = [mask for mask in baseline.judge.masked if mask.where == "stdout"]
    steady = {mask.line for mask in masks} - {mask.line for mask in masks if not mask.by_label}
    if not steady or not baseline.agree(baseline.good_run, baseline.bad_run):
        return
    good, bad = (run.run.stdout.split(b"\n", max(steady)) for run in (baseline.good_run, baseline.bad_run))
    for line in sorted(line for line in steady if good[line - 1 : line] != bad[line - 1 : line])[:1]:
        yield (
            f"line {line} of the output was masked for its label, but it is steady on each side and differs between "
            "them; if it is a result, use --no-mask"
        )


def _has_kernel(side: BuiltSide) -> bool:
    """Kernels may come from any header, so only a source that includes nothing with one in it is known to have none."""
    signs = re.compile(rb'__global__|<<<|#\s*include\s*("|<(thrust|cub|cuda/|Kokkos|RAJA))')
    return any(unit.language.has_kernels and signs.search(unit.source.read_bytes()) for unit in side.build.units)
