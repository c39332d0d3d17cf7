"""The edits that turn one site into a call: by default, of the header that computes it exactly."""

from collections.abc import Iterator
from dataclasses import dataclass

from ciel.promote.edits import Edit, Layer, Replace, Wrap
from ciel.promote.lanes import promote_lanes
from ciel.source import library
from ciel.source.model import Form, Format, Operand, Site

_REAL = ("f", "d", "l")
_COMPLEX = (Format.COMPLEX_FLOAT, Format.COMPLEX_DOUBLE)
_RESULT_OF_TEST = {"fpclassify": "int", "lround": "long", "lrint": "long"}


@dataclass(frozen=True)
class Route:
    """The names of a header that stands in for operations. The defaults are those of native/ciel.h."""

    macro: str = "CIEL_CALL"
    namespace: str = "ciel_"
    """Of the C++ templates."""
    conversions: str = "ciel_"
    """What the names of the conversions start with."""
    comparison: str = "compare"
    """The template for comparisons."""
    numbers_stores: bool = False
    """Whether the conversions inside a compound assignment, which are no sites, bear the assignment's number."""


PROMOTED = Route()


def opening(function: str, operation: str, number: int, route: Route = PROMOTED) -> str:
    """The start of a call of the promotion header, up to its first operand. The space parts it from `return`."""
    return f" {route.macro}({function}, {operation})(CIEL_SITE({number}, {operation}), "


def generic_opening(function: str, operation: str, number: int, route: Route = PROMOTED) -> str:
    return f" ::{route.namespace}::{function}<CIEL_{operation}>({number}, "


def generic_operation(site: Site) -> str:
    """`abs` and `fabs` are one operation, except on integers and on a program's own types."""
    return "abs" if site.callee == "abs" else site.operation


def conversion(source: str, target: str, number: int = 0, route: Route = PROMOTED) -> tuple[str, str]:
    """The text before and after a value that converts it exactly, between formats given by their suffixes."""
    if source in _REAL and target in ("i", "u", "bool"):
        call = opening(f"test1_{source}", f"to_{target}", number, route)
        return f" (({'CIEL_BOOL' if target == 'bool' else f'ciel_{target}'}){call}", "))"
    if target == "q" and source != "d":
        (outer, _), (inner, close) = conversion("d", "q", route=route), conversion(source, "d", route=route)
        return outer + inner, close + ")"
    by_runtime = {source, target} <= {"f", "d", "l", "q"} or (source in ("i", "u") and target in ("f", "d"))
    return (
        (f" {route.conversions}{source}_to_{target}(CIEL_SITE({number}, convert), ", ")")
        if by_runtime and source != target
        else ("", "")
    )


def converted(operand: Operand, target: str, route: Route = PROMOTED, number: int = 0) -> Iterator[Edit]:
    """For an operand that the call itself would convert, where the optimiser or a flush could reach."""
    before, after = conversion(operand.format.value, target, number, route) if operand.format else ("", "")
    if before and operand.format and operand.format.value in _REAL:
        yield Wrap(operand.span, before, after, Layer.OPERAND)


def promote_exactly(site: Site, number: int, route: Route = PROMOTED) -> Iterator[Edit]:
    generic, suffix = site.format is Format.GENERIC, site.format.value
    match site.form:
        case Form.CONVERSION:
            yield Wrap(site.operands[0].span, *_conversion(site, number, route), Layer.CONVERSION)
        case Form.CONSTANT:
            quotient = f"{opening(f'op2_{suffix}', 'div', number, route)}{int(site.operation == 'infinity')}, 0)"
            yield Wrap(site.span, f" (1 ?{quotient} : ", ")")
        case Form.NEGATION:
            call = (
                f" ::{route.namespace}::negate({number}, "
                if generic
                else opening(f"op1_{suffix}", "neg", number, route)
            )
            yield from (Replace(site.operator, call), Wrap(site.span, "", ")"))
        case Form.BINARY | Form.COMPARISON if generic:
            yield from generic_binary(
                site, number, route.comparison if site.form is Form.COMPARISON else "arithmetic", route
            )
        case Form.BINARY:
            yield from binary_call(site, number, suffix, _arithmetic(site, number, route))
        case Form.COMPARISON:
            call = opening(f"test2_{suffix}", site.operation, number, route)
            yield from binary_call(site, number, suffix, f" ((CIEL_BOOL){call}", "))")
        case Form.COMPOUND | Form.STEP if generic:
            yield from _generic_update(site, number, route)
        case Form.COMPOUND:
            yield from _compound(site, number, route)
        case Form.STEP:
            yield from _step(site, number, route)
        case Form.CALL:
            yield from _call(site, number, route)
        case Form.ALGORITHM:
            yield _algorithm(site, number, route)
        case Form.LANES:
            yield from promote_lanes(site, number, lambda function, name: opening(function, name, number, route))


def _algorithm(site: Site, number: int, route: Route) -> Edit:
    def functor(operation: str) -> str:
        template = route.comparison if operation == "lt" else "arithmetic"
        return f" ::{route.namespace}::with_{template}<CIEL_{operation}>({number})"

    if not site.operands:
        return Wrap(site.span, f" ::ciel_in_place_of({functor(site.operation)}, ", ")")
    added = [functor("add" if site.operation in library.SUMS else "lt")]
    added += [functor("mul")] * (site.operation in library.OF_PRODUCTS)
    if site.operation == "reduce" and len(site.operands) == 2:
        added.insert(0, f" ({site.target_text})0")
    return Wrap((site.operands[0].span[0], site.operands[-1].span[1]), "", f",{','.join(added)}", Layer.ARGUMENTS)


def _conversion(site: Site, number: int, route: Route) -> tuple[str, str]:
    assert site.conversion
    source, target = site.conversion.source.value, site.conversion.target.value
    if site.format is not Format.GENERIC:
        return conversion(source, target, number, route=route)
    target = "bool" if target == "bool" else f"ciel_{target}"
    # The outer parentheses hide the commas from a macro such as assert.
    return f" (::{route.namespace}::convert<ciel_{source}, {target}, {site.target_text or target} >({number}, ", "))"


def _arithmetic(site: Site, number: int, route: Route) -> str:
    """A complex operation is told which operand is real, since that is not the same as a zero imaginary part."""
    call = opening(f"op2_{site.format.value}", site.operation, number, route)
    if site.format not in _COMPLEX:
        return call
    left, right = (operand.format in _COMPLEX for operand in site.operands)
    return f"{call}{'CIEL_LEFT_REAL' if not left else 'CIEL_RIGHT_REAL' if not right else 0}, "


def binary_call(site: Site, number: int, suffix: str, call: str, close: str = ")") -> Iterator[Edit]:
    """`call` is the text up to the first operand, and `suffix` the operands' format."""
    if site.ordered and site.regions:
        left = f"ciel_left_{number}"
        yield Wrap(site.span, f" __extension__({{ ciel_{suffix} {left} = (", f"{close}; }})")
        yield Replace(site.operator, f");{call}{left},")
    else:
        yield from (Wrap(site.span, call, close), Replace(site.operator, ","))


def generic_binary(site: Site, number: int, function: str, route: Route = PROMOTED) -> Iterator[Edit]:
    yield Wrap(
        site.span,
        generic_opening(f"start_{function}" if site.ordered else function, site.operation, number, route),
        ")",
    )
    yield Replace(site.operator, ")(" if site.ordered else ",")


def _is_postfix(site: Site) -> bool:
    return site.operator[0] > site.span[0]


def _generic_update(site: Site, number: int, route: Route) -> Iterator[Edit]:
    if site.form is Form.STEP:
        function = "postfix" if _is_postfix(site) else "prefix"
        yield from (
            Wrap(site.span, generic_opening(function, site.operation, number, route), ")"),
            Replace(site.operator, ""),
        )
    elif all(operand.has_effects for operand in site.operands):
        # As an operator again, so that the compiler keeps its order of evaluation.
        yield Wrap(site.operands[0].span, generic_opening("target", site.operation, number, route), ")", Layer.OPERAND)
    else:
        yield from (
            Wrap(site.span, generic_opening("assign", site.operation, number, route), ")"),
            Replace(site.operator, ","),
        )


def _step(site: Site, number: int, route: Route) -> Iterator[Edit]:
    call = opening(f"op2_{site.format.value}", site.operation, number, route)
    yield Replace(site.operator, "")
    if site.target_text and not (site.used and _is_postfix(site)):
        yield Wrap(site.span, " (", f" ={call}{site.target_text}, 1))")
        return
    place, old = f"ciel_place_{number}", f"ciel_old_{number}"
    before, target = (f"__auto_type {place} = &(", f"*{place}") if site.target_text is None else ("", site.target_text)
    load = f"ciel_{site.format.value} {old} = "
    store = f"{target} ={call}{old}, 1);{f' {old};' if _is_postfix(site) else ''} }})"
    if before:
        yield Wrap(site.span, f" __extension__({{ {before}", f"); {load}{target}; {store}")
    else:
        yield Wrap(site.span, f" __extension__({{ {load}", f"; {store}")


def _compound(site: Site, number: int, route: Route) -> Iterator[Edit]:
    """The right side is evaluated before the target is read, and each once. In C++ the target is safe to repeat."""
    target, value = site.operands
    suffix, stored = site.format.value, target.format.value if target.format else site.format.value
    inner = number if route.numbers_stores else 0
    load, loaded = conversion(stored, suffix, inner, route)
    store, done = conversion(suffix, stored, inner, route)
    yield from converted(value, suffix, route, inner)

    def update(place: str) -> str:
        return f"={store}{_arithmetic(site, number, route)}{load}{place}{loaded},"

    right, place = f"ciel_right_{number}", f"ciel_place_{number}"
    if site.target_text is None:
        before = f" __extension__({{ __auto_type {place} = &("
        yield Wrap(site.span, before, f"); *{place} {update(f'*{place}')}{right}){done}; }})")
        yield Replace(site.operator, f"); ciel_{suffix} {right} = (")
    elif value.has_effects:
        yield Replace((site.span[0], site.operator[1]), f" __extension__({{ ciel_{suffix} {right} = (")
        yield Wrap(site.span, "", f"); {site.target_text} {update(site.target_text)}{right}){done}; }})")
    else:
        yield from (Replace(site.operator, update(site.target_text)), Wrap(site.span, "", f"){done}"))


def _call(site: Site, number: int, route: Route) -> Iterator[Edit]:
    generic, suffix, operation = site.format is Format.GENERIC, site.format.value, site.operation
    if operation == "sincos":
        yield Replace(
            site.operator,
            f" ::{route.namespace}::sine_cosine({number}, " if generic else f" ciel_sincos_{suffix}({number}, ",
        )
        return
    kind = "test" if operation in library.TESTS or operation in library.COUNTS else "op"
    if generic:
        yield Replace(
            site.operator, generic_opening("test" if kind == "test" else "call", generic_operation(site), number, route)
        )
    else:
        shape = f"{kind}{len(site.operands)}"
        if site.format in _COMPLEX:
            shape = (
                "measure" if operation in ("fabs", *library.OF_COMPLEX) else "power" if operation == "pow" else "op1"
            )
        yield Replace(site.operator, opening(f"{shape}_{suffix}", operation, number, route))
        for operand in site.operands:
            yield from converted(operand, suffix, route)
    if kind == "test":
        yield Wrap(site.span, f" (({_RESULT_OF_TEST.get(operation, 'CIEL_BOOL')})", ")")
