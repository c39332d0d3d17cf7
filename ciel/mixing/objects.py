"""The last resort: bisecting by mixing the two sides' objects, and then their functions."""

import functools
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from ciel.errors import BuildError, CielError
from ciel.mixing.functions import Function, Splice
from ciel.mixing.mixer import Mixer
from ciel.oracle import Observation
from ciel.result import Part
from ciel.search import Ending, OutOfBudgetError
from ciel.sides.baseline import Baseline
from ciel.sides.bisecting import fewest
from ciel.toolchain.flags import Flag, as_typed
from ciel.toolchain.unit import Language

_MOST_UNITS, _MOST_FUNCTIONS = 8, 10
_FLUSHING = r"-Ofast|-ffast-math|-funsafe-math-optimizations|-mdaz-ftz|-ffp-model=(fast|aggressive)"
_REPAIRED = "The bad side gives the good answer with the good side's object code for"
_LOST = "the difference changes when the functions are compiled apart"
_UNLIKE = "That was seen with inlining switched off, where the sides still differ but not by the same amount."
_OUT_OF_BUDGET = "The budget ran out while mixing the two sides' objects."


@dataclass(frozen=True)
class Mixed:
    """What mixing found: a sentence for the user, and the files or functions that it names."""

    reason: str = ""
    region: tuple[Part, ...] = ()
    confirmed: bool = False


def bisect_objects(baseline: Baseline) -> Mixed:
    """The functions, or else the files, whose good object code gives the good answer; or the link's part in it."""
    baseline.context.announce("mixing the two sides' objects")
    mixer = Mixer(baseline)
    if mixer.obstacle:
        return Mixed(f"Their objects cannot be mixed, since {mixer.obstacle}.")
    everything = mixer.run(mixer.good_objects(mixer.keys))
    if not everything:
        lines = mixer.failure.errors.splitlines() if mixer.failure else []
        first = next((line for line in lines if re.search(r"undefined|error|recogni[sz]ed|multiple", line)), "")
        said = f" ({first.rpartition('): ')[2].strip()[:160]})" if first else ""
        return Mixed(f"The good side's objects cannot be linked into the bad side's program{said}.")
    if not baseline.agree(baseline.good_run, everything):
        return Mixed(_link_cause(baseline, mixer, everything))
    compilers = [side.build.compiler for side in (baseline.good, baseline.bad)]
    if Language.C in compilers[0].languages and len({c.configuration.compiles_c_as_cxx for c in compilers}) > 1:
        return Mixed("Their objects cannot be mixed, since only one side compiles C as C++.")
    ending, keys = mixer.units(_MOST_UNITS) if len(mixer.keys) > 1 else (Ending.MINIMAL, mixer.keys)
    if not keys:
        return Mixed(_OUT_OF_BUDGET if ending is Ending.OUT_OF_BUDGET else "")
    files = tuple(Part(file=name) for name in dict.fromkeys(key.partition("#")[0] for key in keys))
    if ending is Ending.OUT_OF_BUDGET:
        return Mixed(_OUT_OF_BUDGET, files, True)
    reason = f"{_REPAIRED} {_these(len(files), 'file')}"
    if ending is Ending.WIDESPREAD:
        return Mixed(f"{reason}, and more than {_MOST_UNITS} of them are needed.", files, True)
    try:
        narrowed = _functions(baseline, mixer, keys)
    except OutOfBudgetError:
        narrowed = "the budget ran out"
    if isinstance(narrowed, str):
        return Mixed(f"{reason}. That cannot be narrowed to functions: {narrowed}.", files, True)
    return narrowed


def _these(count: int, noun: str) -> str:
    return f"this {noun}" if count == 1 else f"these {noun}s"


def _functions(baseline: Baseline, mixer: Mixer, keys: Sequence[str]) -> Mixed | str:
    """The functions to blame, or why there are none.

    Inlining blurs the answer, so it is switched off first. A build that keeps the bad side's very answer is still
    worth more than one that only keeps a difference.
    """
    if baseline.bad.build.compiler.uses_gpu:
        return "kernels cannot be taken from their objects one by one"
    if baseline.bad.build.compiler.is_cross:
        return "that is not done for a cross compiler"
    if not (shutil.which("objcopy") and shutil.which("ld")):
        return "that needs objcopy and ld, from binutils"
    baseline.context.announce("mixing functions")

    @functools.cache
    def splices(inlining: bool) -> dict[str, Splice]:
        return {key: Splice(baseline, key, number, inlining) for number, key in enumerate(keys)}

    reasons = []
    for inlining, exactly in ((False, True), (True, True), (False, False)):
        baseline.context.check_budget()
        try:
            found = _spliced(baseline, mixer, splices(inlining), exactly)
            if isinstance(found, list):
                parts = tuple(splices(inlining)[function.key].part(function) for function in found)
                reason = f"{_REPAIRED} {_these(len(parts), 'function')}, including any code inlined there."
                return Mixed(reason if exactly else f"{reason} {_UNLIKE}", parts, exactly)
            reasons.append(found)
        except CielError as error:
            reasons.append(str(error).splitlines()[0].rstrip(":"))
        if reasons[0] != _LOST and inlining:
            break
    return reasons[-1]


def _spliced(baseline: Baseline, mixer: Mixer, splices: dict[str, Splice], exactly: bool) -> list[Function] | str:
    if any(splice.splits_data for splice in splices.values()):
        return "the two sides lay out the static variables differently"

    def run(chosen: Sequence[Function]) -> Observation | None:
        objects = {key: splice.object(chosen) for key, splice in splices.items()}
        try:
            return mixer.run(objects)
        finally:
            for path in objects.values():
                shutil.rmtree(path.parent)

    def repairs(chosen: Sequence[Function]) -> bool:
        found = run(chosen)
        return found is not None and baseline.agree(baseline.good_run, found)

    untouched = run([])
    if not untouched or untouched.run.ending is not baseline.bad_run.run.ending:
        return _LOST
    if baseline.agree(baseline.good_run, untouched) or (exactly and not baseline.repeats(baseline.bad_run, untouched)):
        return _LOST
    functions = {function.symbol: function for splice in splices.values() for function in splice.functions}
    ending, found = fewest(baseline.context, list(functions.values()), repairs, most=_MOST_FUNCTIONS)
    if ending is Ending.OUT_OF_BUDGET:
        raise OutOfBudgetError
    if ending is Ending.WIDESPREAD:
        return f"more than {_MOST_FUNCTIONS} are needed"
    return found or "the difference is in its data, or in code that only one side has as a function"


def _link_cause(baseline: Baseline, mixer: Mixer, mixed: Observation) -> str:
    good, bad = (side.build.compiler.configuration for side in (baseline.good, baseline.bad))
    start = "The good side's objects give another answer when linked as the bad side is"
    only_bad = [flag for flag in bad.parsed if flag not in good.parsed]
    only_good = [flag for flag in good.parsed if flag not in bad.parsed]

    def spoils(flags: Sequence[Flag]) -> bool:
        baseline.context.count(builds=1)
        try:
            program = baseline.good.build.link({}, (), as_typed(flags))
        except BuildError:
            return False
        return baseline.repeats(mixed, baseline.good.run_once(program, baseline.timeout(baseline.good)))

    def repairs(flags: Sequence[Flag]) -> bool:
        return mixer.gives_good_answer(mixer.good_objects(mixer.keys), as_typed(flags))

    found = next(([flag] for flag in only_bad if flag.matches(_FLUSHING) and spoils([flag])), None)
    if found:
        effect = "start-up code that flushes subnormal numbers to zero in the whole process"
        return f"{start}. The cause is {' '.join(as_typed(found))} at the link, which adds {effect}."
    if found := fewest(baseline.context, only_bad, spoils)[1]:
        return f"{start}. The cause is {' '.join(as_typed(found))} at the link."
    if found := fewest(baseline.context, only_good, repairs)[1]:
        return f"{start}. The cause is that only the good side links with {' '.join(as_typed(found))}."
    if baseline.good.spec.run != baseline.bad.spec.run:
        return (
            "The good side's objects give another answer on the bad side, so the cause is in its run command or link."
        )
    if changed := sorted({name for name, _ in set(good.environment) ^ set(bad.environment)}):
        where = f"the environment ({', '.join(changed)})"
        return f"The good side's objects give another answer on the bad side, so the cause is in {where} or the link."
    return f"{start}, so the cause is in the libraries or start-up code that {bad.compiler.name} links."
