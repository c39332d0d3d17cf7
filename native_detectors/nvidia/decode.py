"""Turns a floating-point instruction into a site."""

from collections.abc import Callable
from dataclasses import replace

from native_detectors.nvidia import isa
from native_detectors.nvidia.architectures import Architecture
from native_detectors.nvidia.instruction import (
    FORM,
    GUARD,
    IMMEDIATE,
    OPCODE,
    PREDICATE_IN,
    PT,
    RA,
    RB,
    RC,
    RD,
    RZ,
)
from native_detectors.nvidia.site import Element, Format, Part, Rule, Site, Space, Value

_HALVES = (Part.LOW, Part.HIGH)
_PARTS = {Format.HALF: Part.LOW, Format.BFLOAT16: Part.LOW, Format.FLOAT: Part.WORD, Format.DOUBLE: Part.PAIR}


class UnknownVariantError(Exception):
    """Floating-point arithmetic for which there is no check."""


def decode(architecture: Architecture, word: int, offset: int) -> Site | None:
    """None for an instruction that is not floating-point arithmetic, or only makes a constant."""
    opcode = OPCODE.of(word)
    if opcode in isa.UNCHECKED or opcode in architecture.unchecked:
        raise UnknownVariantError
    decoder = None if opcode in architecture.integers else _DECODERS.get(opcode)
    try:
        return decoder(architecture, word, offset) if decoder else None
    except LookupError:
        raise UnknownVariantError from None


def unflushed(site: Site) -> Site | None:
    """The site that shows what `site` flushes to zero."""
    if not site.flushes or site.shadow is None or site.operation in (isa.EXTREME, "round"):
        return None
    return replace(site, rule=Rule.FLUSH, shadow=isa.FLUSHES.put(site.shadow, 0), hides_operands=False)


def is_variable(value: Value) -> bool:
    """A constant is no operand: a NaN that an instruction makes from one is born there."""
    return value.space is Space.UNIFORM or (value.space is Space.REGISTER and value.number != RZ)


def packed(form: Format, first: int, registers: int) -> tuple[Value, ...]:
    """The values that fill some registers."""
    if form is Format.DOUBLE:
        return tuple(Value(form, first + index, Part.PAIR) for index in range(0, registers, 2))
    parts = (Part.WORD,) if form is Format.FLOAT else _HALVES
    return tuple(Value(form, first + index, part) for index in range(registers) for part in parts)


def accumulators(word: int) -> tuple[str, tuple[Value, ...]]:
    """The text and the results of an HGMMA or a QGMMA."""
    columns, to_float = 8 * (isa.HGMMA_COLUMNS.of(word) + 1), isa.HGMMA_TO_FLOAT.of(word)
    values = packed(Format.FLOAT if to_float else Format.HALF, RD.of(word), columns // (2 if to_float else 4))
    return f"{isa.FLOATING_PRODUCTS[OPCODE.of(word)]}.64x{columns} R{RD.of(word)}", values


def _operands(
    architecture: Architecture, word: int, form: Format, arity: int, second: isa.Slot = isa.SECOND
) -> list[tuple[isa.Slot, Value]]:
    space, is_third = isa.FORMS[FORM.of(word)]
    if space is Space.CONSTANT and isa.BINDLESS.of(word):
        raise UnknownVariantError
    if arity == 3:
        slots = [isa.FIRST, *((isa.THIRD, isa.SECOND) if is_third else (isa.SECOND, isa.THIRD))]
    else:
        slots = [isa.FIRST, second if space is Space.REGISTER else isa.SECOND][-arity:]
    return [
        (slot, _value(architecture, word, form, slot, space if slot is isa.SECOND else Space.REGISTER))
        for slot in slots
    ]


def _value(architecture: Architecture, word: int, form: Format, slot: isa.Slot, space: Space) -> Value:
    if space is Space.IMMEDIATE:
        return Value(form, IMMEDIATE.of(word), space=space)
    zero = architecture.uniform_zero if space is Space.UNIFORM else RZ
    number = slot.number.of(word) & zero
    if number == zero and space is not Space.CONSTANT:
        return Value(form, 0, space=Space.IMMEDIATE)
    return Value(form, number, _PARTS[form], space, bool(slot.negated.of(word)), bool(slot.absolute.of(word)))


def _text(name: str, word: int, has_result: bool, operands: list[Value]) -> str:
    def spelled(value: Value) -> str:
        if value.space is Space.IMMEDIATE:
            return f"{value.number:#x}"
        return "c[]" if value.space is Space.CONSTANT else f"{value.space.value}{value.number}"

    return f"{name} {', '.join([*[f'R{RD.of(word)}'] * has_result, *map(spelled, operands)])}"


def _site(word: int, offset: int, name: str, operation: str, elements: list[Element], operands: list[Value]) -> Site:
    result = elements[0].result
    return Site(
        offset=offset,
        instruction=_text(name, word, result is not None, operands),
        operation=operation,
        elements=tuple(elements),
        guard=GUARD.of(word),
        shadow=word if result else None,
        width=len(result.registers) if result else 0,
        hides_operands=True,
    )


def _arithmetic(architecture: Architecture, word: int, offset: int) -> Site | None:
    kind = isa.ARITHMETIC[OPCODE.of(word)]
    if word & kind.unknown:
        raise UnknownVariantError
    form = Format.BFLOAT16 if kind.bfloat16 and kind.bfloat16.of(word) else kind.format
    slots = _operands(architecture, word, form, kind.arity, kind.second)
    operands = [value for _, value in slots]
    if not any(value.space is not Space.IMMEDIATE for value in operands):
        return None
    has_result = kind.operation != isa.COMPARE
    operation, widens = kind.operation, OPCODE.of(word) == isa.HADD2 and isa.WIDENS.of(word)
    if kind.bfloat16:
        halves = [_halves(word, slot, value, kind.swizzled) for slot, value in slots]
        low, high = (tuple(pair[index] for pair in halves) for index in (0, 1))
        results = (Value(Format.FLOAT, RD.of(word)),) if widens else packed(form, RD.of(word), 1)
        # A scalar operation computes the same thing in both halves.
        both = zip(results, (low,) if low == high else (low, high), strict=False)
        elements = [Element(result if has_result else None, inputs) for result, inputs in both]
        operation = f"{form.label} to float" if widens else operation
    else:
        elements = [Element(Value(form, RD.of(word), _PARTS[form]) if has_result else None, tuple(operands))]
    flushes = form is not Format.DOUBLE and bool(isa.FLUSHES.of(word))
    selects = kind.operation == isa.EXTREME or bool(kind.bfloat16 and kind.arity == 3 and isa.RELU.of(word))
    saturates = form is not Format.DOUBLE and bool(isa.SATURATES.of(word))
    return replace(
        _site(word, offset, kind.name + ".FTZ" * flushes, operation, elements, operands),
        hides_operands=flushes or selects or saturates or not has_result,
        reads_predicate=selects and PREDICATE_IN.of(word) != PT,
        flushes=flushes,
    )


def _halves(word: int, slot: isa.Slot, value: Value, swizzled: bool) -> tuple[Value, ...]:
    if value.space is Space.IMMEDIATE:
        return tuple(value._replace(number=half << 16) for half in (value.number & 0xFFFF, value.number >> 16))
    chosen = isa.SWIZZLES[slot.swizzle.of(word) if swizzled else 0]
    return tuple(Value(value.format, value.number, _HALVES[half], value.space) for half in chosen)


def _source(architecture: Architecture, word: int, form: Format) -> Value:
    [(_, value)] = _operands(architecture, word, form, 1)
    return value._replace(part=Part.HIGH) if value.part is Part.LOW and isa.FROM_HIGH_HALF.of(word) else value


def _conversion(architecture: Architecture, word: int, offset: int) -> Site:
    name = isa.CONVERSIONS[OPCODE.of(word)]
    source = None if name == "I2F" else _source(architecture, word, isa.FORMATS[isa.FROM_FORMAT.of(word)])
    form = None if name == "F2I" else isa.FORMATS[isa.TO_FORMAT.of(word)]
    before, after = (item.label if item else "integer" for item in (source and source.format, form))
    operands = [source] if source else []
    element = Element(Value(form, RD.of(word), _PARTS[form]) if form else None, tuple(operands))
    flushes = source is not None and bool(isa.FLUSHES.of(word))
    operation = "round" if before == after else f"{before} to {after}"
    site = _site(word, offset, name + ".FTZ" * flushes, operation, [element], operands)
    if source:
        return replace(site, flushes=flushes)
    # The integer is not judged, but must not be among the registers that a check borrows or be written before it.
    integer = _source(architecture, word, Format.DOUBLE if isa.FROM_FORMAT.of(word) == 3 else Format.FLOAT)
    return replace(site, other_inputs=(integer,))


def _packing(architecture: Architecture, word: int, offset: int) -> Site:
    if word & isa.OTHER_PACKING:
        return _eight_bits(architecture, word, offset)
    form = Format.BFLOAT16 if isa.PACKS_BFLOAT16.of(word) else Format.HALF
    operands = [value for _, value in _operands(architecture, word, Format.FLOAT, 2)]
    elements = [Element(*pair) for pair in zip(packed(form, RD.of(word), 1), zip(operands[::-1]), strict=True)]
    return _site(word, offset, "F2FP", f"float to {form.label}", elements, operands)


def _eight_bits(architecture: Architecture, word: int, offset: int) -> Site:
    before, after = isa.EIGHT_BIT_PACKINGS[isa.PACKING.of(isa.PACKING_RELU.put(word, 0))]
    operation = f"{before.label} to {after.label}"
    arity, held = (2, Format.FLOAT) if before is Format.FLOAT else (1, Format.HALF)
    slots = _operands(architecture, word, held, arity)
    operands = [value for _, value in slots]
    if after is Format.HALF:
        source = operands[0]._replace(format=before)
        elements = [Element(result, (source,)) for result in packed(after, RD.of(word), 1)]
        return _site(word, offset, "F2FP", operation, elements, operands)
    values = operands if before is Format.FLOAT else _halves(word, *slots[0], swizzled=False)
    site = _site(word, offset, "F2FP", operation, [Element(None, (value,)) for value in values], operands)
    limit, is_relu = isa.ROUNDS_TOO_HIGH[before, after], bool(isa.PACKING_RELU.of(word))
    return replace(site, rule=Rule.SATURATION, limit=limit, ignores_negatives=is_relu)


def _function(architecture: Architecture, word: int, offset: int) -> Site:
    name, operation = isa.FUNCTIONS[isa.FUNCTION.of(word)]
    form = isa.FUNCTION_FORMATS[isa.FUNCTION_FORMAT.of(word)]
    source, result = _source(architecture, word, form), Value(form, RD.of(word), _PARTS[form])
    if name.endswith("64H"):
        source, result = source._replace(format=Format.DOUBLE), result._replace(format=Format.DOUBLE)
    site = _site(word, offset, f"MUFU.{name}", operation, [Element(result, (source,))], [source])
    return replace(site, rule=Rule.RECIPROCAL if operation in ("reciprocal", "rsqrt") else Rule.PLAIN)


def _product(architecture: Architecture, word: int, offset: int) -> Site:
    if OPCODE.of(word) == isa.DMMA:
        shape, left, right, width = isa.DMMA_SHAPES[isa.DMMA_SHAPE.of(word)]
        name, factors, form = f"DMMA.{shape}", Format.DOUBLE, Format.DOUBLE
    else:
        bits = isa.HMMA_SHAPE[0].of(word), isa.HMMA_SHAPE[1].of(word)
        shape, factors, left, right = isa.HMMA_SHAPES[bits, isa.HMMA_INPUT.of(word)]
        name, (form, width) = f"HMMA.{shape}", (Format.FLOAT, 4) if isa.HMMA_TO_FLOAT.of(word) else (Format.HALF, 2)
        if isa.SPARSE.of(word):
            raise UnknownVariantError
    if FORM.of(word) != 1 or isa.PRODUCT_CONDITION.of(word):
        raise UnknownVariantError
    inputs = [(factors, RA.of(word), left), (factors, RB.of(word), right), (form, RC.of(word), width)]
    first, second, added = (packed(*item) if item[1] != RZ else () for item in inputs)
    results = packed(form, RD.of(word), width)
    elements = [Element(result, added[index : index + 1]) for index, result in enumerate(results)]
    named = [values[0] if values else Value(form, 0, space=Space.IMMEDIATE) for values in (first, second, added)]
    site = _site(word, offset, name, "matrix product", elements, named)
    return replace(site, rule=Rule.TENSOR, width=width, tile=first + second, hides_operands=False)


_DECODERS: dict[int, Callable[[Architecture, int, int], Site | None]] = {
    **dict.fromkeys(isa.ARITHMETIC, _arithmetic),
    **dict.fromkeys(isa.CONVERSIONS, _conversion),
    isa.F2FP: _packing,
    isa.MUFU: _function,
    isa.HMMA: _product,
    isa.DMMA: _product,
}
