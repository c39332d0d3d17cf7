"""Reasons to suspect that promotion only hid a bug, by moving the stack or by getting in the optimiser's way.

Looking for a bug costs two builds or more, so it is done only if one of `RULES` holds for the confirmed answer.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ciel.instrument.builder import Instrumenter
from ciel.localise.localiser import Answer
from ciel.localise.survey import Seen, Survey
from ciel.localise.suspicion import is_neutral
from ciel.promote.promotion import Strength
from ciel.sides.baseline import Baseline
from ciel.source.model import INTEGER_FORMATS, Site
from ciel.toolchain.process import Ending


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What is known of a confirmed answer. The defaults are those of one that raises no doubt."""

    culprits: Sequence[Site] = ()
    promoted_exactly: bool = True
    has_bystanders: bool = False
    meets_exceptions: bool = False
    """Whether a culprit met a subnormal, an infinity or a NaN."""
    flags_allow_changes: bool = True
    """Whether either side may compute other values than the source says."""
    bad_side_ended: bool = True
    is_gross: bool = False
    poisoned: bool = True
    """This and the next two are of the survey's run: whether uninitialised locals held a pattern."""
    in_bounds: bool | None = True
    kept_output: bool = True


RULES: dict[str, Callable[[Facts], bool]] = {
    "uninitialised locals were not ruled out": lambda facts: not facts.poisoned,
    "an access was out of bounds": lambda facts: facts.in_bounds is False,
    "poisoning the locals changed the output": lambda facts: not facts.kept_output,
    "a conversion to an integer gives one value under any flags, if it is in range": lambda facts: any(
        site.conversion and site.conversion.target in INTEGER_FORMATS for site in facts.culprits
    ),
    "no flag lets either side compute these operations differently": lambda facts: (
        not facts.flags_allow_changes and facts.promoted_exactly and all(map(is_neutral, facts.culprits))
    ),
    "operands beside a culprit affect each other, in an unspecified order": lambda facts: any(
        site.unsequenced for site in facts.culprits
    ),
    "ordinary numbers differ grossly, and bounds were not checked": lambda facts: (
        facts.in_bounds is None and facts.is_gross and not facts.meets_exceptions
    ),
    "a culprit's value does not reach the output that differs": lambda facts: facts.has_bystanders,
    "the bad side crashed or hung": lambda facts: not facts.bad_side_ended,
}


def doubts(facts: Facts) -> Iterator[str]:
    """The names of the rules that hold."""
    return (name for name, holds in RULES.items() if holds(facts))


def gather_facts(baseline: Baseline, instrument: Instrumenter, survey: Survey, answer: Answer) -> Facts:
    sites, catalogue = answer.found.sites, instrument.catalogue
    distance = baseline.judge.distance(baseline.good_run, baseline.bad_run)
    return Facts(
        culprits=[catalogue.sites[number] for number in sites],
        promoted_exactly=answer.trials.strength is Strength.EXACT,
        has_bystanders=bool(answer.bystanders),
        meets_exceptions=any(survey.seen.get(number, Seen.RAN) > Seen.RAN for number in sites),
        flags_allow_changes=baseline.may_change_arithmetic,
        bad_side_ended=baseline.bad_run.run.ending is Ending.EXITED,
        is_gross=distance.is_gross,
        poisoned=survey.poisoned,
        in_bounds=survey.in_bounds,
        kept_output=survey.guards_keep(instrument, sites, answer.trials.fresh(baseline.good, sites)),
    )
