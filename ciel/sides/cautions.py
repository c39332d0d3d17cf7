"""Signs in the first round that the comparison is not the one that the user means."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ciel.oracle import Observation
from ciel.oracle.binary import is_digest
from ciel.oracle.datasets import is_dataset
from ciel.oracle.formats import format_of
from ciel.sides.built import BuiltSide
from ciel.toolchain.process import Ending

if TYPE_CHECKING:
    from ciel.sides.baseline import Baseline

_NAMED = 5
_CLOCK_JITTER = 0.01
_BACKTRACE = re.compile(r"^(Backtrace for this error|Error termination\. Backtrace):\n((#\d|\tat ).*\n?)*", re.M)
"""gfortran prints it after the line that says what went wrong."""


def last_words(observation: Observation) -> str:
    said = observation.test_errors or observation.run.errors
    lines = [line for line in _BACKTRACE.sub("", said).splitlines() if line.strip()][-5:]
    return "".join(f"\n  {line[:300]}" for line in lines)


def cautions(baseline: "Baseline") -> Iterator[str]:
    job, good, bad = baseline.context.job, baseline.good_run, baseline.bad_run
    if good.run.status and not job.test:
        yield f"the good side {good.run.describe()}; did it get its arguments and input?{last_words(good)}"
    if bad.run.ending is Ending.CRASHED and last_words(bad):
        yield f"the bad side {bad.run.describe()}{last_words(bad)}"
    if not any(run.run.stdout or run.run.stderr or run.files for run in (good, bad)):
        yield "neither side printed anything or wrote a file, so only exit statuses were compared"
    if job.good.identity == job.bad.identity:
        yield "the good and the bad configuration are the same"
    elif job.good.build != job.bad.build and not (job.good.own or job.bad.own) and baseline.agree(good, bad):
        yield (
            "the configurations replaced the builds' own flags; leave out --good and --bad to compare the builds as "
            "they are"
        )
    if job.test:
        rules = job.rules
        given = {"rtol": rules.rtol, "atol": rules.atol, "ulps": rules.ulps, "ignore": rules.ignore, "only": rules.only}
        if unused := [f"--{name}" for name, value in (given | {"output": rules.outputs}).items() if value]:
            yield f"the test alone judges each run, so Ciel does not use {', '.join(unused)}"
    yield from _files(baseline)
    yield from _loud_differences(baseline)
    for side in (baseline.good, baseline.bad):
        compiler = side.build.compiler
        idle = [flag for flag in compiler.configuration.flags if re.fullmatch(compiler.family.device_only_flags, flag)]
        if idle and not _has_kernel(side):
            yield f"{idle[0]} in {side.text!r} changes device code only, and this program has no kernel"
        if compiler.device and not compiler.uses_gpu and compiler.family.device_switch:
            yield f"{side.text!r} runs the kernels on the host; add --cuda-gpu-arch=native to use the GPU"


def _files(baseline: "Baseline") -> Iterator[str]:
    judge, rules, good, bad = baseline.judge, baseline.judge.rules, baseline.good_run, baseline.bad_run
    if judge.left_out:
        yield f"left out what changes by itself, as the sides clearly differ in the rest: {_some(judge.left_out)}"
    if ignored := [name for name in good.written if rules.compares_all_files and not rules.compares(name)]:
        yield f"--ignore matches these files' names, so they were not compared: {_some(ignored)}"
    ours, theirs = judge.outputs(good), judge.outputs(bad)
    for name in sorted(good.files.keys() & ours.keys() & theirs.keys()):
        data = ours[name]
        if data == theirs[name] or rules.formats.get(name) == "bytes" or format_of(rules, name, [data]) != "bytes":
            continue
        if is_digest(data):
            yield f"{name} is large, so it is compared by its digest; to compare its values, name it with --output"
        elif is_dataset(data):
            yield f"{name} cannot be read as NetCDF or HDF5, so it is compared by bytes"
        else:
            example = shlex.quote(f"{name}:f64")
            yield f"{name} is compared by bytes; if it holds numbers, add :f64 or :f32 to its name: --output {example}"
        break


def _loud_differences(baseline: "Baseline") -> Iterator[str]:
    judge = baseline.judge
    loud = {(noisy.where, noisy.line) for noisy in judge.noisy if noisy.relative > _CLOCK_JITTER}
    found = judge.differences(baseline.good_run, baseline.bad_run) if loud else []
    for difference in [item for item in found if (item.where, item.line) in loud][:1]:
        yield (
            f"{difference.good.strip()!r} also varies from run to run, and is compared as a result. If it is a timing "
            "from a clock that Ciel cannot move (a static program's, or a cycle counter), leave it out with --ignore"
        )


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return shlex.join(names[:_NAMED]) + more


def _has_kernel(side: BuiltSide) -> bool:
    """Kernels may come from any header, so only a source that includes nothing with one in it is known to have none."""
    signs = re.compile(rb'__global__|<<<|#\s*include\s*("|<(thrust|cub|cuda/|Kokkos|RAJA))')
    return any(unit.language.has_kernels and signs.search(unit.source.read_bytes()) for unit in side.build.units)
