"""The edits that check one site. Operators are routed as exact promotion routes them, to native/checked.h. A call stays
as it was written, since `__powf`, `powf` and `std::pow` are not one function."""

from collections.abc import Iterator
from itertools import pairwise

from ciel.promote.edits import Edit, Layer, Replace, Wrap
from ciel.promote.exact import Route, promote_exactly
from ciel.source import lexer, library
from ciel.source.model import INTEGER_FORMATS, REAL_FORMATS, Form, Format, Site
from ciel.source.text import SourceFile

_CHECKED = Route("CIEL_CHECKED", "ciel_checked", "ciel_checked_", "arithmetic", numbers_stores=True)
_COMPOSITE = (Format.GENERIC, Format.COMPLEX_FLOAT, Format.COMPLEX_DOUBLE)


def can_occur(site: Site) -> bool:
    """Whether the site can make or swallow an exceptional value. An integer becomes a normal number or zero."""
    from_integer = site.conversion and site.conversion.source in INTEGER_FORMATS
    if site.form is Form.LANES:
        return site.operation in library.ARITHMETIC  # the checks of a lane's square root or FMA would need its call
    return not from_integer and site.form not in (Form.STEP, Form.CONSTANT)


def is_checkable(site: Site) -> bool:
    """A call is checked in a statement expression, which must stand in a function."""
    return can_occur(site) and (bool(site.regions) or site.form is not Form.CALL)


def needs(site: Site) -> Iterator[str]:
    """The macros that switch on the parts of the headers that it uses."""
    if site.format in _COMPOSITE:
        yield "CIEL_GENERIC"
    target = site.conversion.target if site.conversion else None
    if Format.LONG_DOUBLE in (site.format, target, *(item.format for item in site.operands)):
        yield "CIEL_LONG_DOUBLE"


def check(site: Site, number: int, file: SourceFile) -> Iterator[Edit]:
    if site.form is Form.CALL:
        yield from _call(site, number, file)
    elif site.conversion and site.format in REAL_FORMATS and site.conversion.target not in REAL_FORMATS:
        yield Wrap(site.operands[0].span, f" ciel_leaving_{site.format.value}({number}, ", ")", Layer.CONVERSION)
    else:
        yield from promote_exactly(site, number, _CHECKED)


def _operator(site: Site, file: SourceFile) -> str:
    return lexer.one_line(file.expanded[file.index(site.operator[0]) : file.index(site.operator[1])])


def _call(site: Site, number: int, file: SourceFile) -> Iterator[Edit]:
    names = [f"ciel_operand_{number}_{n}" for n in range(len(site.operands))]
    held = [
        f"CIEL_HOLD({(operand.format or Format.GENERIC).value}) {name} = ("
        for operand, name in zip(site.operands, names, strict=True)
    ]
    yield Replace(site.operator, f" __extension__({{ {held[0]}")
    for (left, right), declaration in zip(pairwise(site.operands), held[1:], strict=True):
        yield Replace((left.span[1], right.span[0]), f"); {declaration}")
    rest = _calling(site, number, f"{_operator(site, file)}{', '.join(names)})", names)
    yield Replace((site.operands[-1].span[1], site.span[1]), f"); {rest}; }})")


def _calling(site: Site, number: int, call: str, names: list[str]) -> str:
    """Statements that make the call and check it, the last of which is its value."""
    if site.operation == "sincos":
        return f"{call}; (void){_checking(site, number, 'sin', names[:1], f'*{names[1]}')}"
    result = f"ciel_result_{number}"
    checking = _checking(site, number, site.operation, names, result)
    return f"CIEL_HOLD({'i' if _is_test(site) else site.format.value}) {result} = {call}; {checking}; {result}"


def _is_test(site: Site) -> bool:
    return site.operation in library.TESTS or site.operation in library.COUNTS


def _checking(site: Site, number: int, operation: str, names: list[str], result: str) -> str:
    operands, suffix = ", ".join([*names, names[0], names[0]][:3]), site.format.value
    if site.format is Format.GENERIC:
        return f"::ciel_checked::called<CIEL_{operation}, {len(names)}>({number}, {result}, {operands})"
    out, value = ("CIEL_NO_RESULT", "0") if _is_test(site) else (f"CIEL_FORMAT_{suffix}", result)
    shape = f"CIEL_SHAPE_FOR({operation}, {len(names)}, CIEL_FORMAT_{suffix}, {out})"
    return f"ciel_called_{suffix}({number}, {shape}, {operands}, {value})"
