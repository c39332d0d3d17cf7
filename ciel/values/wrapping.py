"""The edits of a tap in C or C++, and what it has to say if its values differ."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ciel.promote.edits import Edit, Layer, Replace, Wrap
from ciel.result import Located
from ciel.source.text import Span
from ciel.toolchain.arithmetic import Cause
from ciel.values.arguments import Argument, Passed
from ciel.values.constants import Constant, written_otherwise
from ciel.values.spots import Gives, Kind, Spot
from ciel.values.taps import NUMBER, Origin, located

_LETTERS = {"float": "f", "double": "d", "long double": "l"}
_PARTS_OF_HANDLE = 64
_DEFINED = "{} is defined with another value on each side."


def _wrap(span: Span, before: str, after: str = ")") -> Wrap:
    """Outside a promoted operation, and inside the conversion of its result."""
    return Wrap(span, f" {before}(", f"){after}", Layer.NARROWING)


def _take(type_: str, part: int, by_name: bool) -> tuple[str, str]:
    if not by_name:
        return f"::ciel_tap::take({NUMBER}, {part}, ", ")"
    if type_ in _LETTERS:
        return f"ciel_take_{_LETTERS[type_]}({NUMBER}, {part}, ", ")"
    return f"(({type_})ciel_take_i({NUMBER}, {part}, ", "))"


def shared_arguments(good: Spot, bad: Spot) -> tuple[dict[int, str], bool]:
    """The positions of the arguments that both sides pass alike, each with the type to compare it in; and whether
    that is all of them."""
    shared, is_all = {}, good.arguments.keys() == bad.arguments.keys()
    for position in sorted(good.arguments.keys() & bad.arguments.keys()):
        one, other = good.arguments[position], bad.arguments[position]
        if one.passed is other.passed and (one.type == other.type or one.passed is Passed.ENGINE):
            shared[position] = one.type
        elif one.passed is other.passed is Passed.NUMBER and {one.type, other.type} <= _LETTERS.keys():
            shared[position] = max(one.type, other.type, key=list(_LETTERS).index)
        else:
            is_all = False
    return shared, is_all


def edits_of(own: Spot, good: Spot, bad: Spot, is_c: bool) -> Iterator[Edit]:
    """For the side that has `own`. A result gets the good side's type, so that the bad side can hold its value."""
    if own.kind is Kind.KEEP:
        for index, array in own.arguments.items():
            yield _wrap(array.span, f'CIEL_KEEP({index}, "{array.type}", {int(array.is_written)}, ')
        yield _wrap(own.span, "CIEL_KEPT(")
        return
    by_name = is_c or good.type != bad.type or own.kind in (Kind.LITERAL, Kind.NAMED)
    shared, _ = shared_arguments(good, bad)
    count = sum(own.arguments[position].is_lent for position in shared)
    for position, type_ in shared.items():
        differs = good.arguments[position].type != bad.arguments[position].type
        yield _argument(replace(own.arguments[position], type=type_), position, count, is_c or differs)
    match own.kind:
        case Kind.BLOCK:
            yield _wrap(own.span, f"(ciel_known(&({own.name}), sizeof({own.name})), ")
        case Kind.SCOPE:
            yield _wrap(own.span, f"CIEL_LEAVE({NUMBER}, (ciel_enter({NUMBER}), ", "))")
        case Kind.WIDE:
            yield _wrap(own.span, "((long double)")
        case Kind.PRINT:
            yield Replace(own.opening, f" ciel_compared_{own.name.rpartition('::')[2]}({NUMBER}, ")
        case Kind.DEFINITION | Kind.INITIAL:
            yield Replace(own.span, _after_declaration(own, good.type))
        case _:
            yield _result(own.span, good.gives, good.type, by_name)


def _after_declaration(own: Spot, type_: str) -> str:
    assert own.constant
    statement = f"{own.name} = " if own.kind is Kind.INITIAL else ""
    statement += own.name.join(_take(type_, 0, True)) + ";"
    if own.constant.function:
        return f" {statement}"
    return f" __attribute__((constructor)) static void ciel_definition_{NUMBER}(void) {{ {statement} }}"


def _result(span: Span, gives: Gives, type_: str, by_name: bool) -> Wrap:
    if gives is Gives.NOTHING:
        return _wrap(span, "((void)", f", ciel_done({NUMBER}))")
    if gives is Gives.NUMBER:
        return _wrap(span, *_take(type_, 0, by_name))
    openings = {
        Gives.OBJECT: f'CIEL_OBJECT({NUMBER}, 0, "{type_}", ',
        Gives.CONTAINER: f'::ciel_tap::made({NUMBER}, "{type_}", ',
        Gives.MEMORY: f'CIEL_MEMORY({NUMBER}, "{type_}", ',
        Gives.OTHER: f"CIEL_DONE({NUMBER}, ",
    }
    return _wrap(span, openings[gives])


def _argument(argument: Argument, part: int, count: int, by_name: bool) -> Wrap:
    if argument.passed is Passed.NUMBER:
        return _wrap(argument.span, *_take(argument.type, part, by_name))
    own, lent, layout = f"{NUMBER}, {part}", f"{NUMBER}, {part}, {count}", f'"{argument.type}"'
    openings = {
        Passed.OBJECT: f"CIEL_OBJECT({own}, {layout}, ",
        Passed.CONTAINER: f"::ciel_tap::{'lend_elements' if argument.is_written else 'elements'}({lent}, {layout}, ",
        Passed.TEXT: f"CIEL_TEXT({own}, ",
        Passed.STRING: f"::ciel_tap::string({own}, ",
        Passed.MEMORY: f"CIEL_LEND({lent}, {layout}, {int(argument.is_written)}, ",
        Passed.VARIABLE: f"::ciel_tap::lend_variable({lent}, {layout}, ",
        Passed.ENGINE: f"::ciel_tap::lend_engine({lent}, ",
        Passed.HANDLE: f"CIEL_LEND_HANDLE({lent}, ",
    }
    members = (
        f'ciel_lend({NUMBER}, {part + _PARTS_OF_HANDLE * number}, {count}, "{held}", {int(argument.is_written)}, '
        f"({argument.text}) ? ({argument.text})->{name} : 0), "
        for number, (name, held) in enumerate(argument.members, 1)
    )
    return _wrap(argument.span, f"({''.join(members)}{openings[argument.passed]}", "))")


def origin_of(good: Spot, bad: Spot, orders_differ: bool, long_doubles_differ: bool) -> Origin:
    """`orders_differ` says that the sides' compilers may evaluate operands in different orders."""
    if good.constant and bad.constant and bad.kind is not Kind.NAMED:
        written = written_otherwise(good.constant, bad.constant)
        if not written:
            return _constant(bad.constant)
        is_typed = long_doubles_differ and re.search(r"long double|LDBL_", _place(written).expression)
        cause = Cause.TYPE_WIDTH if is_typed or good.type != bad.type else Cause.PREPROCESSOR
        return Origin(_place(written), cause, _DEFINED.format(f"`{written.name}`"))
    name = f"`{bad.name}`" if bad.name else "This literal"
    cause, evidence = _cause(good, bad, name, long_doubles_differ)
    if definition := bad.constant or good.constant:
        return Origin(_place(definition), cause, evidence)
    is_sure = (
        good.is_sure and bad.is_sure and shared_arguments(good, bad)[1] and not (orders_differ and bad.is_unordered)
    )
    operation = "call" if bad.kind in (Kind.CALL, Kind.PRINT, Kind.FOLDED) else "constant"
    texts = (bad.arguments[n].text if n in bad.arguments else "" for n in range(1, max(bad.arguments, default=0) + 1))
    place, callee = located(bad.file, bad.span, bad.function, operation), bad.name if bad.kind is Kind.CALL else ""
    return Origin(place, cause, evidence, is_sure, tuple(texts), callee=callee)


def _cause(good: Spot, bad: Spot, name: str, long_doubles_differ: bool) -> tuple[Cause, str]:
    if good.type != bad.type and not _LETTERS.keys().isdisjoint((good.type, bad.type)):
        if bad.kind is Kind.CALL:
            chosen = [
                f"`{item.signature.replace(' (', f' {item.name}(', 1).partition(')')[0]})`" for item in (good, bad)
            ]
            return Cause.TYPE_WIDTH, f"The good side calls {chosen[0]} here, and the bad side {chosen[1]}."
        return Cause.TYPE_WIDTH, f"{name} is a {good.type} on the good side, and a {bad.type} on the bad side."
    if bad.kind is Kind.LITERAL or (long_doubles_differ and bad.type == "long double"):
        return Cause.TYPE_WIDTH, f"{name} has another precision on each side."
    if bad.kind is Kind.FOLDED:
        return (
            Cause.CONSTANT_FOLDING,
            f"This call of {name} has constant arguments, and a compiler works it out itself.",
        )
    if bad.kind is Kind.NAMED:
        return Cause.LIBRARY if bad.is_library and good.is_library else Cause.PREPROCESSOR, _DEFINED.format(name)
    if bad.kind is Kind.PRINT:
        return Cause.LIBRARY, f"{name} writes the same numbers as other text on each side."
    return Cause.LIBRARY, f"{name} is not the program's own code, and gives another result from the same arguments."


def _place(constant: Constant) -> Located:
    return located(constant.file, constant.span, constant.function, "constant")


def _constant(constant: Constant) -> Origin:
    evidence = f"`{constant.name}` is worked out at compile time, and comes out otherwise on each side."
    return Origin(
        _place(constant), Cause.CONSTANT_FOLDING, evidence, made_from=tuple(map(_constant, constant.made_from))
    )
