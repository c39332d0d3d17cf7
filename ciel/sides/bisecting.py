"""`ciel.search.minimise` over things that are not sites."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ciel.search import Ending, Entry, Trial, minimise
from ciel.sides.context import Context

T = TypeVar("T")
_WIDEST = 4


@dataclass(frozen=True)
class _Oracle:
    context: Context
    test: Callable[[Trial], bool]

    @property
    def width(self) -> int:
        return min(self.context.runner.jobs, _WIDEST)

    def __call__(self, trials: Sequence[Trial]) -> Sequence[bool]:
        self.context.check_budget()
        self.context.count(trials=len(trials))
        return self.context.runner.map(self.test, trials)


def fewest(
    context: Context,
    items: Sequence[T],
    test: Callable[[list[T]], bool],
    *,
    most: int | None = None,
    weight: Callable[[T], float] = lambda _: 1.0,
    suspect: float | None = None,
) -> tuple[Ending, list[T]]:
    """A set of items that passes `test`, which no items must fail. It is minimal when the ending says so."""
    if not items:
        return Ending.UNSETTLED, []
    entries = [Entry(number, (), weight(item)) for number, item in enumerate(items)]
    oracle = _Oracle(context, lambda trial: test([items[number] for number in sorted(trial)]))
    found = minimise(entries, oracle, suspect=suspect, most_culprits=most)
    return found.ending, [items[number] for number in sorted(found.sites)]
