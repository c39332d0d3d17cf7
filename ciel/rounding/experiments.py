"""Runs that round or shake only some sites, each measured against the spread of the runs that rounded them all."""

import functools
import math
from collections.abc import Sequence
from concurrent.futures import Future, wait
from typing import NamedTuple

from ciel.oracle import Observation, fields
from ciel.oracle.records import Noisy, Number
from ciel.oracle.spread import Spread
from ciel.oracle.tally import NEAR_ZERO, UNRELATED
from ciel.rounding.plan import Plan
from ciel.rounding.rounder import Outcome, Rounder
from ciel.search import OutOfBudgetError

_WATCHED = 200
_OVER_NOISE = 100
_LAST_PLACES, _MANY_PLACES = 5, 10_000
"""A number that moves by so many units of its last place has lost a digit, or many."""
_LINEAR = 0.03
"""Up to this relative change, an output is taken to follow the size of the errors."""


class Response(NamedTuple):
    share: float
    """The change over the spread, as a mean in which the numbers with the fewest digits count most."""
    effect: float
    """The largest relative change. Infinite if a number was lost."""


class Experiments:
    """Makes at most `most_runs` runs, and then raises `OutOfBudgetError`."""

    def __init__(self, rounder: Rounder, spread: Spread, most_runs: int) -> None:
        self.rounder, self.left, self._spread = rounder, most_runs, spread
        self._ahead: list[tuple[Plan, Future[Outcome]]] = []
        self._bases: dict[int, Spread] = {}
        self._watched = min(spread.moved, _WATCHED)
        self._weights = _weights(spread.worst(self._watched), rounder.judge.noisy)
        self.has_aim = bool(self._weights or spread.reshaped or rounder.failures)
        """Whether rounding changes anything."""
        self._breaks = bool(spread.reshaped or rounder.failures)
        self.seed = max(rounder.random_runs, key=lambda seed: self.response(rounder.random_runs[seed]).share)
        """That of the random run that moved the output most."""
        self.whole = self.response(rounder.random_runs[self.seed])

    def steps(self, most: int) -> int:
        """How many times larger than a rounding error an experiment's errors can be: an odd number up to `most`.

        One changed result alters every later rounding, which alone moves the output by a good part of the spread. Large
        errors stand out from that, and reach digits that are printed.
        """
        room = 1.0 if self._breaks else _LINEAR / max([*self._weights.values(), 1e-300])
        return int(min(room, most)) | 1

    def run(self, plans: Sequence[Plan], like: Observation | None = None) -> list[Outcome]:
        """Each should take no longer than `like`."""
        if len(plans) > self.left or self.rounder.sharing.ends_experiments:
            raise OutOfBudgetError
        self.left -= len(plans)

        def outcome(plan: Plan) -> Outcome:
            ahead = next((started for begun, started in self._ahead if begun == plan), None)
            return ahead.result() if ahead else self.rounder.run(plan, like)

        return self.rounder.side.context.runner.map(outcome, plans)

    def begin(self, plans: Sequence[Plan]) -> None:
        """Runs that will be asked for, for the cores that those before them leave idle. They count when asked for."""
        runner = self.rounder.side.context.runner
        if runner.jobs > 1 and not self.rounder.probe.on_gpu:
            self._ahead += [(plan, runner.start(functools.partial(self.rounder.run, plan))) for plan in plans]

    def close(self) -> None:
        """Waits for any that was begun and never asked for."""
        wait([started for _, started in self._ahead])

    def responses(self, *plans: Plan) -> list[Response]:
        return [self.response(outcome.observation) for outcome in self.run(plans)]

    def response(self, run: Observation, base: Observation | None = None) -> Response:
        """How far `run` lies from `base`, by default the reference. What no random run did, such as to crash, is the
        experiment's own doing and counts for nothing."""
        base = base or self._spread.reference
        if self._breaks and self._around(base).effect(run).reshaped:
            return Response(1.0, math.inf)
        total = effect = 0.0
        numbers = self._spread.worst(self._watched, base, run)
        for rank, weight in self._weights.items():
            number = numbers[rank]
            change = _change(number)
            if math.isfinite(change):
                total += weight * change / number.spread
                effect = max(effect, change / _size(number))
            elif math.isinf(number.spread):
                total, effect = total + weight, math.inf
        return Response(total / sum(self._weights.values()) if total else 0.0, effect)

    def _around(self, base: Observation) -> Spread:
        """It holds on to `base`, whose id so stays its own."""
        if id(base) not in self._bases:
            self._bases[id(base)] = self.rounder.judge.spread(base, [])
        return self._bases[id(base)]


def _weights(numbers: Sequence[Number], noisy: Sequence[Noisy]) -> dict[int, float]:
    """The relative spread of the numbers that count, by their index.

    One that varies as much between plain runs, for another reason than rounding, does not. Nor does noise around zero,
    such as the residual of a self-check, if a true result loses digits.
    """
    noise = {(item.where, item.line): item.spread for item in noisy if item.relative > UNRELATED}
    steady = {
        rank: number
        for rank, number in enumerate(numbers)
        if number.spread > _OVER_NOISE * noise.get((number.where, number.line), 0)
    }
    # A difference of results is as large as their noise, which is not near zero if they have lost many digits.
    unsteady = [item.spread for item in steady.values() if _has_digits(item) and _moves_by(item, _MANY_PLACES)]
    scale = max((_size(item) for item in steady.values() if _has_digits(item)), default=1.0)
    least = NEAR_ZERO * scale if scale < NEAR_ZERO else NEAR_ZERO  # a program may work in units that make all tiny
    near_zero = max([least, *(_OVER_NOISE * spread for spread in unsteady if spread < math.inf)])
    results = {rank: number for rank, number in steady.items() if _has_digits(number) or _size(number) >= near_zero}
    kept = results if any(_moves_by(number, _LAST_PLACES) for number in results.values()) else steady
    return {rank: min(number.spread / _size(number), 1.0) for rank, number in kept.items()}


def _moves_by(number: Number, places: int) -> bool:
    """Whether by so many units of its last place, both as printed and as stored."""
    if math.isinf(number.spread):
        return True
    ulps = max(fields.gap(number.text, text).ulps for text in number.others if text)
    return ulps >= places and number.spread >= places * fields.last_digit(number.text)


def _size(number: Number) -> float:
    sizes = (abs(fields.read(number.text)), number.spread)
    return max((size for size in sizes if 0 < size < math.inf), default=1.0)


def _has_digits(number: Number) -> bool:
    """Or is more than noise, in that it can be absent or NaN."""
    return not _size(number) / 10 < number.spread < math.inf


def _change(number: Number) -> float:
    before, after = number.further
    if before == after:
        return 0.0
    if before is None or after is None or not math.isfinite(fields.read(after) - fields.read(before)):
        return math.inf
    return max(fields.gap(before, after).absolute, math.ulp(0.0))
