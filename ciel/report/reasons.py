"""The lines of a terminal report that give a cause, the flags and the patch."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Context
from fractions import Fraction

from ciel.result import Culprit, Flags, Operand, Parting, Patch

_NOISY_SECONDS = 0.05
_OPERAND = 40
_HEX = re.compile(r"(-?)0x([\da-f]+)\.?([\da-f]*)p([-+]?\d{1,6})")
_DIGITS = {"float": 9, "double": 17, "long double": 21}


@dataclass(frozen=True)
class Value:
    """A row of the table of a parting. `exact` is empty where it would repeat `decimal`."""

    name: str
    decimal: str
    exact: str
    note: str = ""
    side: str = ""


def decimal(value: str, type_: str) -> str:
    """A hex value with as many decimal digits as its type holds."""
    digits = _DIGITS.get(type_.removesuffix(" _Complex"), _DIGITS["double"])
    return ", ".join(_rounded(part, digits) for part in value.split(","))


def _rounded(text: str, digits: int) -> str:
    """As `%g` would, but not through a Python float, which has neither a long double's digits nor its range."""
    if "0x" not in text:
        return text
    if not (found := _HEX.fullmatch(text)):
        raise ValueError(f"{text[:40]} is not a number")
    sign, whole, fraction, power = found.groups()
    exact = int(whole + fraction, 16) * Fraction(2) ** (int(power) - 4 * len(fraction))
    context = Context(prec=digits)
    number = context.divide(exact.numerator, exact.denominator).normalize(context)
    if -4 <= number.adjusted() < digits:
        return f"{sign}{number:f}"
    return f"{sign}{number.scaleb(-number.adjusted(), context):f}e{number.adjusted():+03d}"


def cause_lines(culprit: Culprit) -> Iterator[str]:
    if not (explanation := culprit.explanation):
        return
    yield f"  cause: {culprit.cause}. {explanation.evidence}"
    if explanation.parting:
        yield from (f"    {line}" for line in parting_lines(explanation.parting))
    if explanation.disturbed:
        yield "    (capturing the operands changed the output)"


def result_notes(parting: Parting, side: str) -> str:
    """A count of ulps says nothing across zero."""
    notes = []
    if side == "bad" and (ulps := parting.ulps):
        crosses = parting.good.startswith("-") != parting.bad.startswith("-") or any(
            value.lstrip("-") == "0x0p+0" for value in (parting.good, parting.bad)
        )
        if ulps < 1_000_000:
            notes.append(f"{ulps:,} ulp{'s' * (ulps > 1)} apart")
        elif not crosses:
            notes.append(f"{ulps:.1e} ulps apart")
    if parting.nearer == side:
        notes.append("nearer for this operation alone")
    if parting.replayed == side:
        notes.append("replayed")
    return ", ".join(notes)


def rounds(culprit: Culprit) -> bool:
    """Whether a difference that meets no exception can be put down to rounding."""
    return culprit.cause not in ("unknown", "signed-zero", "finite-math")


def _label(operand: Operand) -> str:
    text = operand.text if len(operand.text) <= _OPERAND else operand.text[: _OPERAND - 3] + "..."
    return operand.name if operand.name == operand.text else f"{operand.name}: {text}"


def _value(name: str, value: str, type_: str, bits: str | None = None, note: str = "", side: str = "") -> Value:
    shown, exact = decimal(value, type_), (bits or value).replace(",", ", ")
    return Value(name, shown, exact if exact != shown else "", note, side)


def values(parting: Parting) -> list[Value]:
    rows = [_value(_label(item), item.value, item.type) for item in parting.operands]
    results = zip(("good", "bad"), (parting.good, parting.bad), parting.bits or (None, None), strict=True)
    for side, value, bits in results:
        rows.append(_value(f"{side} result", value, parting.type, bits, result_notes(parting, side), side))
    if parting.precise:
        rows.append(_value("high precision", parting.precise, parting.type.replace("float", "double")))
    return rows


def parting_lines(parting: Parting) -> Iterator[str]:
    rows = values(parting)
    first, second = max(len(row.name) for row in rows), max(len(row.decimal) for row in rows)
    yield f"the sides part at {parting.formula}" if parting.formula else "the sides part after the loop"
    for row in rows:
        rest = "  ".join(filter(None, (row.exact, row.note and f"({row.note})")))
        yield f"{row.name:<{first}}  {row.decimal:<{second}}  {rest}".rstrip()


def remedy_lines(flags: Flags | None, patch: Patch | None) -> Iterator[str]:
    if flags and flags.trigger is not None:
        trigger = shlex.join(flags.trigger) or "no flag that the good side lacks"
        yield f"Triggered by: {trigger}  ({flags.trigger_configuration})"
    if flags and flags.avoid is not None:
        changes = [f"adding {shlex.join(flags.avoid)}"] * bool(flags.avoid)
        changes += [f"dropping {shlex.join(flags.avoid_without)}"] * bool(flags.avoid_without)
        if flags.avoid and flags.avoid_without:
            changes = [f"{shlex.join(flags.avoid)} in place of {shlex.join(flags.avoid_without)}"]
        where = "both sides" if flags.avoid_side == "both" else f"the {flags.avoid_side} side"
        yield f"Avoided by: {changes[0]} on {where}  ({flags.avoid_configuration})"
        if flags.avoid_files:
            yield f"  It is enough to add that for {', '.join(flags.avoid_files)}."
    elif flags:
        yield "No flag that was tried avoids it."
    if patch and not patch.confirmed:
        yield patch.summary
    elif patch:
        moved = "" if patch.keeps_good_output else ", though not on the good side's old output"
        yield f"Patch: both sides, built from the patched tree, agree{moved}. {patch.summary}"
        if patch.time_ratio and patch.seconds is not None:
            if max(1, patch.time_ratio) * patch.seconds < _NOISY_SECONDS:
                yield f"  The run time, {patch.seconds:.2g} s, is too short to show what it costs."
            else:
                yield f"  The bad side runs {patch.time_ratio:.2f} times as long as before ({patch.seconds:.3g} s)."


def remedies(flags: Flags | None, patch: Patch | None) -> list[str]:
    """For a list: an indented line joins the one that it continues."""
    items: list[str] = []
    for line in remedy_lines(flags, patch):
        items.append(items.pop() + line[1:] if line.startswith(" ") and items else line)
    return items
