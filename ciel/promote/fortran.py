"""The edits that promote a Fortran site, and the module that they call.

    y = a * x + b       becomes       y = ciel_op2(384_4, a * x, b)

The module's procedures are generic and elemental, so the compiler resolves types, kinds and ranks. They are compiled
apart and call the C runtime, which gives Fortran the survey and random rounding as well. There is no wide promotion.
"""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from ciel.promote.edits import Edit, Layer, Replace, Wrap
from ciel.source import library
from ciel.source.fortran import intrinsics
from ciel.source.model import Form, Format, Site

MODULE = "ciel_promotion"
_NATIVE = Path(__file__).with_name("native")
PRINTING = _NATIVE / "printing.c"
_OPERATIONS = 128
_REDUCTIONS = {"sum": "add", "product": "mul", "norm2": "hypot", "maxval": "fmax", "minval": "fmin"}


@functools.cache
def operation_codes() -> dict[str, int]:
    """The enumerators of operations.h."""
    header = (_NATIVE / "operations.h").read_text().replace("\\\n", "")
    listed = header.partition("enum {")[2].partition("CIEL_OPERATIONS")[0]
    for macro, body in re.findall(r"#define (CIEL_\w+)\(X\) (.*)", header):
        listed = listed.replace(f"{macro}(CIEL_NAME)", body.replace("X(", "CIEL_"))
    return {name: code for code, name in enumerate(re.findall(r"CIEL_(\w+)", listed))}


@functools.cache
def module_text(template: Path, has_quad: bool) -> str:
    import jinja2

    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
    reals = {"r4": "f", "r8": "d", **({"r16": "q"} if has_quad else {})}
    types = {name: f"real({name[1:]})" for name in reals}
    types |= {"c4": "complex(4)", "c8": "complex(8)", "i4": "integer(4)", "i8": "integer(8)"}
    return environment.from_string(template.read_text()).render(codes=operation_codes(), reals=reals, types=types)


def promotion_text(has_quad: bool) -> str:
    return module_text(_NATIVE / "promotion.f90.j2", has_quad)


def promote_fortran(site: Site, number: int) -> Iterator[Edit]:
    def call(procedure: str, operation: str = site.operation) -> str:
        return f" ciel_{procedure}({number * _OPERATIONS + operation_codes()[operation]}_4, "

    first = site.operands[0]
    if site.form is Form.LITERAL:
        yield from (Wrap(operand.core, "", "_8") for operand in site.operands)
    elif site.operation == intrinsics.OUTPUT:
        yield from (Wrap(item.span, call("print", "convert"), ")", Layer.CONVERSION) for item in site.operands)
        yield Wrap(site.span, "", "; call ciel_printed()")
    elif site.conversion and site.conversion.target is Format.INTEGER:
        yield Wrap(first.span, call("op1", "trunc"), ")", Layer.CONVERSION)
    elif site.conversion:
        yield Wrap(first.span, call("convert", "convert"), f", {site.target_text})", Layer.CONVERSION)
    elif site.callee in intrinsics.TO_INTEGER:
        yield Wrap(first.span, call("op1"), ")", Layer.CONVERSION)
    elif site.form is Form.NEGATION:
        yield from (Replace(site.operator, call("op1")), Wrap(site.span, "", ")"))
    elif (site.form is not Form.CALL and site.form is not Form.ALGORITHM) or site.callee == "**":
        opening = (
            call("power", "pow") if site.callee == "**" else call("test2" if site.form is Form.COMPARISON else "op2")
        )
        yield from (Wrap(site.span, opening, ")"), Replace(site.operator, ","))
    elif site.operation in _REDUCTIONS:
        yield Replace(site.operator, call("reduce", _REDUCTIONS[site.operation]))
    elif site.form is Form.ALGORITHM:
        yield Replace(site.operator, call(site.operation, "add"))
    elif site.operation in library.TESTS:
        yield Replace(site.operator, call("test1"))
    elif len(site.operands) == 1:
        yield Replace(site.operator, call("abs" if site.operation == "fabs" else "op1"))
    else:
        yield Replace(site.operator, call("op2"))
        for operand in site.operands[1:-1]:  # of `max` and `min`
            yield Wrap((operand.span[0], site.operands[-1].span[1]), call("op2"), ")", Layer.ARGUMENTS)
