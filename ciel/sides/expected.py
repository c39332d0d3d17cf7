"""The first round under `--expect`, where a saved output takes the place of the good side's run."""

import os
from dataclasses import dataclass, replace

from ciel import result
from ciel.errors import CielError
from ciel.oracle import Rules
from ciel.program.job import Job
from ciel.sides import comparison, runtimes
from ciel.sides.baseline import Baseline, plain_limit
from ciel.sides.built import build_side
from ciel.sides.cautions import last_words
from ciel.sides.context import Context, Listener
from ciel.sides.repeats import run_again, settle
from ciel.sides.saved import Saved
from ciel.toolchain.process import Ending

_EVERY_LINE = "^"


@dataclass(frozen=True)
class Expectation:
    """Both sides of `baseline` are the bad one, and its good run is the saved output."""

    baseline: Baseline
    saved: Saved
    draft: result.Result
    limit: float
    """Seconds for a plain run."""

    @property
    def rules_for_pair(self) -> Rules:
        """The job's rules, less the files of which the saved output says nothing."""
        rules, where = self.baseline.context.job.rules, self.saved.where
        if where != "stdout":
            form = rules.formats.get(where)
            return replace(rules, outputs=(f"{where}:{form}" if form else where,))
        if not self.baseline.bad_run.files:
            return rules
        return replace(rules, outputs=(), only=rules.only or (_EVERY_LINE,))


def compare(job: Job, listener: Listener | None = None) -> result.Result:
    """As `comparison.compare`, for any job."""
    if not job.expected:
        return comparison.compare(job, listener)
    with job.runner() as runner:
        context = Context(job, runner, listener)
        return comparison.finished(measure_against_file(context).draft, context)


def measure_against_file(context: Context) -> Expectation:
    """Also tells the context how long a round is."""
    job, limit = context.job, plain_limit(context.job)
    assert job.expected
    context.announce("building")
    side = build_side(context, job.bad)
    first = side.run(side.build.plain, limit)
    context.round_seconds = 2 * context.elapsed
    if first.run.ending is Ending.EXITED and first.run.status and not (first.run.stdout or any(first.files.values())):
        raise CielError(
            f"the program built with {side.text!r} {first.run.describe()} and gave no output to compare. Check its "
            f"arguments and input{last_words(first)}"
        )
    if first.run.status:
        context.warn(f"the bad side {first.run.describe()}{last_words(first)}")
    saved = Saved(job.expected, first, runtimes.differ(job, [side.build]))
    settled = settle({side: run_again(side, first, limit)}, limit)
    own = settled.runs[side][0]
    baseline = Baseline(context, side, side, saved.like(own), own, settled.judge)
    name = os.path.relpath(job.expected, job.folder) if job.expected.is_relative_to(job.folder) else str(job.expected)
    good = result.Side(configuration="", ending=Ending.EXITED.value, status=baseline.good_run.run.status, saved=name)
    draft = comparison.first_result(baseline)
    bad = replace(draft.bad, ending=own.run.ending.value, status=own.run.status)
    return Expectation(baseline, saved, replace(draft, good=good, bad=bad), limit)
