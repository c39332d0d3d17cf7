"""The text of a reproducer in Fortran, for a culprit in Fortran."""

import struct

from ciel.result import Culprit, Operand, Parting
from varsity_gen import fortran

_KINDS = {"float": 4, "double": 8}
_COPIES = 64


def bits(value: str, kind: int) -> str:
    """In hexadecimal, as the reproducer prints them."""
    return struct.pack(">f" if kind == 4 else ">d", float.fromhex(value)).hex().upper()


def can_write(parting: Parting) -> bool:
    """For reals of one kind, and integers."""
    types = {item.type for item in parting.operands} | {parting.type}
    return len(types - {"long long"}) == 1 and types <= {*_KINDS, "long long"} and "(double)" not in parting.formula


def printed(parting: Parting) -> tuple[str, ...]:
    """The last word that each side prints, if it gives the captured value."""
    if parting.type not in _KINDS:
        return tuple("F" if value == "0" else "T" for value in (parting.good, parting.bad))
    return tuple(bits(value, _KINDS[parting.type]) for value in (parting.good, parting.bad))


def program(culprit: Culprit, parting: Parting, is_loop: bool) -> str:
    """With `is_loop` it works on arrays, since vector functions and estimates are used only there."""
    kind = max(_KINDS.get(name, 0) for name in (parting.type, *(item.type for item in parting.operands)))
    names = [item.name for item in parting.operands]
    shape = f"({_COPIES})" if is_loop else ""
    result = "real(wp)" if parting.type in _KINDS else "logical"
    formula = fortran.expression(fortran.parsed([f"{parting.formula};"])[0])

    def declared(item: Operand, attribute: str, name: str) -> str:
        return f"{'real(wp)' if item.type in _KINDS else 'integer'}, {attribute} :: {name}"

    def value(item: Operand) -> str:
        if item.type not in _KINDS:
            return item.value
        word = int.from_bytes(bytes.fromhex(bits(item.value, kind)), signed=True)
        return f"transfer({word + 1}_{kind} - 1_{kind}, 1.0_wp)" if word < 0 else f"transfer({word}_{kind}, 1.0_wp)"

    first = "outcome(1)" if is_loop else "outcome"
    shown = f"'(es25.17e3, 1x, z{2 * kind}.{2 * kind})', {first}, {first}" if parting.type in _KINDS else f"*, {first}"
    title = " ".join(f"{culprit.file}:{culprit.line}: {culprit.expression}".split())[:100]
    lines = [
        "program reproducer",
        "  implicit none",
        f"  integer, parameter :: wp = {kind}",
        *(f"  {declared(item, 'volatile', f'given_{item.name}')}" for item in parting.operands),
        *(f"  {declared(item, 'target', item.name + shape)}" for item in parting.operands),
        f"  {result} :: outcome{shape}",
        *(
            f"  given_{item.name} = {value(item)}  ! {float.fromhex(item.value) if item.type in _KINDS else ''}"
            for item in parting.operands
        ),
        *(
            f"  {name} = [(given_{name}, copy = 1, {_COPIES})]" if is_loop else f"  {name} = given_{name}"
            for name in names
        ),
        f"  outcome = {formula}",
        f"  print {shown}",
        "end program",
    ]
    if is_loop:
        lines.insert(3, "  integer :: copy")
    return f"! {title.encode('ascii', 'replace').decode()}\n{fortran.continued(lines)}\n"
