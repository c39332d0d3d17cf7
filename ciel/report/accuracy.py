"""What every report says about rounding: whether it explains a difference, how many digits hold, and where to look.

A difference within the spread is never called harmless. It means only that rounding decides those digits, so
each sentence about one also says how many printed digits are lost.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ciel.report.phrases import count, output_place, place
from ciel.result import Culprit, Digits, Number, Result, Sensitive

SENSITIVE_TITLE = "Where rounding moves the output most"
TWINS_TITLE = "These are compiled in the same two ways, though that did not change this output"
_RESULT = re.compile(r"(?:[-+]?\d*\.\d{5,}|^\d{8,}(?=\W|[eEdD][-+]))(?:[eEdD][-+]?\d+)?")
"""Or the end of one, where a label begins."""
_LABEL_WIDTH = 60
_LAST_DIGITS = 1e-13
_MAGNIFIERS = {
    "cancellation": "a cancellation",
    "comparison": "a comparison",
    "conversion": "a conversion to an integer",
    "growth": "growth",
}


def worst_first(numbers: Sequence[Number]) -> list[Number]:
    """Those beyond the spread, then those that lose printed digits, the fewest left first. Of the others, the longest
    are the likeliest to be results."""

    def rank(item: Number) -> tuple[bool, bool, int]:
        holds = item.digits >= item.printed_digits
        return not item.beyond, holds, -item.digits if holds else item.digits

    return sorted(numbers, key=rank)


def telling(numbers: Sequence[Number], most: int) -> list[Number]:
    """The worst, and last the steadiest that still loses digits: residuals around zero must not hide the result."""
    ordered = worst_first(numbers)
    losing = [item for item in ordered if item.digits < item.printed_digits]
    if most < 2 or not losing or losing[-1] in ordered[:most] or ordered[most - 1].beyond:
        return ordered[:most]
    return [*ordered[: most - 1], losing[-1]]


def weakest(numbers: Sequence[Number]) -> Number | None:
    """Of the numbers that lose printed digits, the one with the fewest left."""
    losing = (item for item in numbers if item.digits < item.printed_digits)
    return min(losing, key=lambda item: item.digits, default=None)


def is_unstable(numbers: Sequence[Number]) -> bool:
    """Whether some number keeps fewer than half of its printed digits, and loses more than the last one. A field
    passes through zero, so an array is judged as a whole."""
    held = ((max(item.digits, item.array_digits or 0), item.printed_digits) for item in numbers)
    return any(2 * digits < printed and digits + 1 < printed for digits, printed in held)


def name(number: Number) -> str:
    """Other results on its line are left out of its label, and a long label keeps its end, which is nearest."""
    label = _RESULT.sub("...", " ".join(number.label.split())).strip(" :=")
    if len(label) > _LABEL_WIDTH:
        label = "..." + label[-_LABEL_WIDTH:]
    return f"{label} ({output_place(number)})" if re.search(r"\w", label) else output_place(number)


def holding(number: Number) -> str:
    if number.digits >= number.printed_digits:
        return "all printed digits hold"
    if number.digits <= 0:
        return "no digit holds"
    return f"{number.digits} of {number.printed_digits} printed digits {'holds' if number.digits == 1 else 'hold'}"


def measure(number: Number) -> str:
    if number.spread is None:
        return f"{holding(number)}; in some random run it is missing or not finite"
    return f"{holding(number)}; " + (f"spread {number.spread:.2g}" if number.spread else "no random run moves it")


def digits_left(numbers: Sequence[Number]) -> str:
    """The end of a headline."""
    worst = weakest(numbers)
    if not worst:
        return "all printed digits hold"
    return holding(worst) if len(numbers) == 1 else f"in the worst number {holding(worst)}"


def summary(result: Result | Digits) -> Iterator[str]:
    """The answers that a reader in a hurry wants, as sentences."""
    numbers = result.numbers
    beyond = sum(bool(item.beyond) for item in numbers)
    if beyond and isinstance(result, Digits):
        yield f"A flag or a bug, and not rounding, makes {count(beyond, 'number')} wrong."
        numbers = tuple(item for item in numbers if not item.beyond)
    elif beyond:
        these = "The difference is" if len(numbers) == 1 else f"In {count(beyond, 'number')} the difference is"
        yield f"{these} beyond the spread, so ordinary rounding error does not explain it."
    elif numbers and isinstance(result, Result) and result.verdict != "rounding":
        yield "The numbers below differ by no more than rounding explains."
    if worst := weakest(numbers):
        lost = worst.printed_digits - max(worst.digits, 0)
        which = "digit" if lost == 1 else f"{lost} digits"
        which = f"the last {which}" if worst.digits > 0 else "any digit"
        yield f"Do not rely on {which} of {name(worst)}: rounding decides {'it' if lost == 1 else 'them'}."
        if (worst.array_digits or 0) > worst.digits:
            yield f"Measured against the largest value in its array, {worst.array_digits} digits hold in every element."
    if is_unstable(numbers):
        yield "Unless it is meant to be near zero, a number that loses so much calls for a change to the code."
    if nearer := _nearer(numbers):
        yield nearer
    if result.precise_note:
        yield result.precise_note[:1].upper() + result.precise_note[1:].rstrip(".") + "."
    if numbers:
        runs = count(result.rounding_runs, "run")
        yield f"The spread of a number is how far rounding alone moved it, in {runs} with random rounding."


def _nearer(numbers: Sequence[Number]) -> str | None:
    votes = Counter(item.nearer for item in numbers if item.nearer)
    goal = "nearer to the run in higher precision"
    if votes["good"] and votes["bad"]:
        return f"The good side is {goal} in {count(votes['good'], 'number')}, and the bad side in {votes['bad']}."
    for side in ("good", "bad"):
        if votes[side]:
            share = f" in {votes[side]} of {len(numbers)} numbers" if votes[side] < len(numbers) else ""
            return f"The {side} side is {goal}{share}."
    return f"Neither side is {goal}." if votes else None


def _by(effect: float) -> str:
    if effect < _LAST_DIGITS:
        return f"only in the last digits (by {effect:.0e} of its value)"
    if effect < 1e-4:
        return f"by {effect:.0e} of its value"
    return f"by {100 * effect:.{2 if effect < 0.995 else 3}g}%" if effect < 9 else f"by {effect:.2g} times its value"


def effect_of(culprit: Culprit) -> str | None:
    if culprit.effect is None:
        return None
    if not culprit.effect:
        return "Alone it does not change the output."
    return f"Alone it changes the output {_by(culprit.effect)}."


def sensitivity(item: Sensitive) -> Iterator[str]:
    if item.effect is None:
        yield "Its rounding changes the output without bound, or changes what is printed."
    else:
        yield f"Its rounding moves the output {_by(item.effect)}."
    if found := item.magnified:
        where = "here" if place(found) == place(item) else f"at {place(found)} ({found.expression[:80]})"
        yield f"The error is magnified by {_MAGNIFIERS.get(found.kind, found.kind)} {where}: {found.detail}."
