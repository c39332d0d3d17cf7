"""One build of the good side with every site promoted, which answers three questions: which sites run, which of them
meet exceptional values, and which parts of the output depend on a site. The same build can round at random."""

import enum
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from ciel.errors import BuildError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.flags import ExtraFlags
from ciel.instrument.fortran_poison import PoisonByEdits, lacks_guards
from ciel.instrument.probe import Probe
from ciel.instrument.promotion import Promotion
from ciel.instrument.random_rounding import RandomRounding
from ciel.oracle import Observation
from ciel.program.build import Program
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.source.model import Form
from ciel.toolchain.process import Ending

# Promotion can hide a bug by moving the stack. These make such a bug show, at no cost of another build.
_SANITIZERS = ("-fsanitize=address,bounds", "-fsanitize-undefined-trap-on-error")
_POISON = ExtraFlags(("-ftrivial-auto-var-init=pattern",))
_BOUNDS = ExtraFlags((*_POISON.compiling, *_SANITIZERS), linking=_SANITIZERS[:1])
_NO_GUARD = ExtraFlags()
_ASAN_OPTIONS = "abort_on_error=1:detect_leaks=0:handle_segv=0:symbolize=0:verify_asan_link_order=0"
_LIKELY_WIDESPREAD = 300
"""With more sites, random rounding is likely to be needed, and worth its larger runtime."""
_NOT_FINITE = re.compile(rb"\b(nan|inf|infinity)\b", re.I)
_REFUSAL = re.compile(r"trivial-auto-var-init|sanitize|asan|-finit-|-fcheck")


class Seen(enum.IntFlag):
    """As runtime.c records it."""

    RAN = 1
    SUBNORMAL = 2
    INFINITY = 4
    NAN = 8


class Reach(enum.Enum):
    DIFFERENCE = enum.auto()
    """The output in which the sides differ, as far as can be told."""
    ELSEWHERE = enum.auto()
    NOTHING = enum.auto()
    """Its value is unused, or is lost beside a larger one on the good side."""


@dataclass(frozen=True)
class Survey:
    baseline: Baseline
    program: Program
    run: Observation
    seen: Mapping[int, Seen]
    """For the sites that could be watched: those in code that the good side runs on the host."""
    promotion: Probe
    guards: ExtraFlags
    in_bounds: bool | None
    """Whether every access was seen to be; None when that was not looked at."""

    @property
    def poisoned(self) -> bool:
        """Whether uninitialised locals held a pattern."""
        return self.guards is not _NO_GUARD

    def program_with(self, instrument: Instrumenter, probe: RandomRounding) -> Program:
        """Built as the survey's was, so that only units with other edits are compiled. Raises `BuildError`."""
        if probe == self.promotion:
            return self.program
        return _sanitized(instrument.build(self.baseline.good, [probe, _for(self.baseline.good, self.guards)]))

    @property
    def steady(self) -> bool:
        return self.baseline.agree(self.baseline.good_run, self.run)

    def guards_keep(self, instrument: Instrumenter, sites: Trial, unguarded: Observation) -> bool:
        """Whether the guards leave the good side's output as it is, which is `unguarded` with `sites` promoted. Where
        other sites' promotion may be what changed the survey's, that costs a build."""
        baseline, good = self.baseline, self.baseline.good
        if self.steady or baseline.agree(unguarded, self.run):
            return True
        if not self.poisoned or lacks_guards(good):
            return False
        surveyed = [unit.key for unit, reading in instrument.readings[good].items() if reading.sites]
        poison = replace(_POISON, linking=self.guards.linking, units=surveyed)  # the sanitizer's library fills the heap
        try:
            program = instrument.build(good, [Promotion(sites), poison], leave_out=False)
        except BuildError:
            return False
        return baseline.agree(unguarded, good.run_once(_sanitized(program), baseline.timeout(good)))

    def is_uneventful(self, sites: Trial) -> bool:
        """Whether the plain good side is known to meet no exceptional value anywhere, `sites` having been watched."""
        is_strict = not self.baseline.good.build.compiler.may_change_arithmetic
        is_quiet = all(marks <= Seen.RAN for marks in self.seen.values())
        return is_strict and is_quiet and sites <= self.seen.keys() and self.steady

    def reach(self, number: int, without: Callable[[], Sequence[Observation]]) -> Reach:
        """Which part of the output changes when this site gives wrong results. `without` runs both sides with only the
        other culprits promoted: errors that cancel in the plain runs show there."""
        baseline = self.baseline
        if not self.seen.get(number) or baseline.context.job.test or _stops_early(baseline):
            return Reach.DIFFERENCE
        limit = max(1.0, 5 * self.run.run.seconds)
        nudged = baseline.good.run(self.program, limit, {"CIEL_NUDGE": str(number)})
        if nudged.run.ending is not Ending.EXITED or _shape(nudged) != _shape(self.run):
            return Reach.DIFFERENCE
        changed = baseline.judge.fields(self.run, nudged)
        if not changed:
            return Reach.NOTHING
        differing = baseline.judge.fields(baseline.good_run, baseline.bad_run)
        if not differing.isdisjoint(changed):
            return Reach.DIFFERENCE
        good, bad = without()
        # A NaN or an infinity that the bad side makes here reaches results in which a nudged value is lost.
        may_spoil = self.seen[number] > Seen.RAN and _NOT_FINITE.search(bad.run.stdout)
        elsewhere = not may_spoil and baseline.judge.fields(good, bad).isdisjoint(changed)
        return Reach.ELSEWHERE if elsewhere else Reach.DIFFERENCE


def _stops_early(baseline: Baseline) -> bool:
    """Whether the bad side does. All that it did not write then differs, though it has no fields to compare."""
    good, bad = baseline.good_run, baseline.bad_run
    is_shorter = bad.run.stdout.count(b"\n") < good.run.stdout.count(b"\n")
    return bad.run.ending is not Ending.EXITED or (is_shorter and not good.exits_like(bad))


def _shape(observation: Observation) -> tuple[int, int]:
    return observation.run.status, observation.run.stdout.count(b"\n")


def take_survey(baseline: Baseline, instrument: Instrumenter, sites: Trial) -> Survey | None:
    """None when it would tell nothing, or cannot be had."""
    good, context = baseline.good, baseline.context
    if good.build.compiler.uses_gpu:
        return None
    context.announce("seeing which expressions run")
    # A project's own build may link what a sanitizer cannot live with.
    checked = bool(context.job.sources) and not good.build.compiler.device and not lacks_guards(good)
    will_round = not context.job.test and (context.job.explain or len(sites) > _LIKELY_WIDESPREAD)
    promotion = RandomRounding(sites, run_seconds=baseline.good_run.run.seconds) if will_round else Promotion(sites)
    record = context.runner.folder("survey") / "sites"
    for guards in (_BOUNDS, _POISON, _NO_GUARD) if checked else (_POISON, _NO_GUARD):
        program = _guarded(instrument, good, promotion, guards)
        if not program:
            continue
        record.write_bytes(bytes(max(sites) + 1))
        run = good.run(program, baseline.timeout(good), {"CIEL_SURVEY": str(record)})
        if guards is not _BOUNDS or (run.run.ending, run.run.status) == (Ending.EXITED, baseline.good_run.run.status):
            break
    else:
        return None
    marks = record.read_bytes()
    watched = frozenset().union(*(instrument.held_by(item, sites) for item in instrument.readings[good].values()))
    watched -= {number for number in watched if instrument.catalogue.sites[number].form is Form.LITERAL}
    complete = run.run.ending is Ending.EXITED and any(marks)
    seen = {number: Seen(marks[number]) for number in watched - instrument.unbuildable(promotion)} if complete else {}
    return Survey(baseline, program, run, seen, promotion, guards, guards is _BOUNDS if checked else None)


def poisoned_program(instrument: Instrumenter, side: BuiltSide, probe: Probe) -> Program | None:
    """With a pattern in its uninitialised locals. None on a GPU, or if the compiler cannot do that."""
    return None if side.build.compiler.uses_gpu else _guarded(instrument, side, probe, _POISON)


def _guarded(instrument: Instrumenter, side: BuiltSide, promotion: Probe, guards: ExtraFlags) -> Program | None:
    """None if it cannot be built. A guard that the compiler refuses must not be blamed on the sites."""
    by_edits = guards is _POISON and lacks_guards(side)
    for leave_out in (False,) if by_edits else (False, True):
        try:
            return _sanitized(instrument.build(side, [promotion, _for(side, guards)], leave_out))
        except BuildError as error:
            if guards is not _NO_GUARD and _REFUSAL.search(error.errors):
                break
    return None


def _for(side: BuiltSide, guards: ExtraFlags) -> ExtraFlags:
    return PoisonByEdits(guards.compiling) if guards is _POISON and lacks_guards(side) else guards


def _sanitized(program: Program) -> Program:
    return replace(program, env={**program.env, "ASAN_OPTIONS": _ASAN_OPTIONS})
