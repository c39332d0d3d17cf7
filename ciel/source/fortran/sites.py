"""Finds the sites of one statement, and the type of each expression on the way."""

import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ciel.source import library
from ciel.source.fortran import intrinsics
from ciel.source.fortran.expressions import COMPARISONS, Expression, Shape
from ciel.source.fortran.scopes import INTEGER, OTHER, UNKNOWN, Category, Scope, Symbol, Type
from ciel.source.fortran.skippable import has_skippable_call
from ciel.source.fortran.syntax import Syntax
from ciel.source.model import Conversion, Form, Format, LeftOut, Operand, Region, Site, Write
from ciel.source.text import Span

_FORMATS = {
    Type(Category.REAL, 4): Format.FLOAT,
    Type(Category.REAL, 8): Format.DOUBLE,
    Type(Category.COMPLEX, 4): Format.COMPLEX_FLOAT,
    Type(Category.COMPLEX, 8): Format.COMPLEX_DOUBLE,
    INTEGER: Format.INTEGER,
}
_EXTENDED = 10
_SUMS = ("+", "-")
_JOINS_TESTS = re.compile(r"\.(and|or)\.")


@dataclass(frozen=True)
class Widths:
    """What the sides' flags do to reals."""

    changed: bool = False
    """Whether a flag of either side changes a kind, so that the declarations do not tell the formats."""
    narrower: bool = False
    """Whether a plain literal has single precision here, and double precision on the other side."""
    misprints: bool = False
    """Whether a side flushes subnormals, and has a library that then prints them wrongly."""


@dataclass
class Found:
    """What the statements of a unit add up to."""

    sites: list[Site] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    uses: dict[tuple[Scope, str, str], tuple[list[Span], list[Write]]] = field(default_factory=dict)
    """The reads and the writes of each real scalar, by its scope, its name and the file."""


class _Value(NamedTuple):
    type: Type
    is_constant: bool = False
    """The compiler evaluates it before it optimises anything, so it is no site."""
    literals: Sequence[Expression] = ()
    """For a constant, its literals of the default real kind."""


class Finder:
    """For one statement."""

    def __init__(
        self, syntax: Syntax, scope: Scope, function: str, regions: tuple[Region, ...], widths: Widths, found: Found
    ) -> None:
        self._syntax, self._scope, self._widths, self._found = syntax, scope, widths, found
        self._function, self._regions, self._file = function, regions, syntax.statement.file
        self._target = ""

    def statement(self, item: Expression, is_atomic: bool = False) -> None:
        """OpenMP must see the last operation of an atomic update as it is written."""
        sites, count = self._found.sites, len(self._found.sites)
        self._statement(item, is_atomic)
        if len(sites) > count and _JOINS_TESTS.search(self._syntax.text) and has_skippable_call(item, self._scope):
            sites[count:] = [replace(site, unsequenced=True) for site in sites[count:]]

    def _statement(self, item: Expression, is_atomic: bool) -> None:
        if item.shape is not Shape.BINARY or item.word != "=":
            self._value(item)
            if self._widths.misprints and item.word in ("print_statement", "write_statement"):
                self._output(item)
            return
        target, source = item.parts
        self._target = self._text(target)
        stored = self._scope.type_of(target.word) if target.shape is Shape.NAME else self._value(target).type
        value = self._value(source)
        if is_atomic:
            if self._found.sites and self._found.sites[-1].span == self._span(source.core):
                self._found.sites.pop()
                self._leave_out(source, "OpenMP must see this atomic update as it is written")
            return
        if (
            self._found.sites
            and (last := self._found.sites[-1]).span == self._span(source.core)
            and last.form is Form.BINARY
        ):
            self._found.sites[-1] = replace(last, target_text=self._written(target))
        self._convert(source, value, stored, f"real(0, kind({self._target}))")
        if target.shape is Shape.NAME and (uses := self._uses(target)):
            uses[1].append(Write(self._operand(source, value)))

    def _output(self, statement: Expression) -> None:
        lists = [part for part in statement.parts if part.word == "output_item_list"]
        types = [(item, self.type_of(item)) for own in lists for item in _items(own.parts)]
        reals = [(item, own) for item, own in types if own.category is Category.REAL and own in _FORMATS]
        if reals:
            span, own = self._syntax.span(statement.begin, len(self._syntax.text.rstrip())), _FORMATS[reals[0][1]]
            operands = tuple(self._operand(item, _Value(kind)) for item, kind in reals)
            site = Site(self._file, span, Form.CONVERSION, intrinsics.OUTPUT, own, operands, span, self._function)
            self._found.sites.append(
                replace(site, regions=self._regions, conversion=Conversion(own, own), is_fortran=True)
            )

    def initialiser(self, symbol: Symbol, source: Expression) -> None:
        """Only a literal's kind can differ in one, since the compiler evaluates it."""
        found = Found()
        inner = Finder(self._syntax, self._scope, self._function, self._regions, self._widths, found)
        inner._widen(source, inner._value(source), symbol.type)
        self._found.sites += (replace(site, constexpr=True) for site in found.sites if site.form is Form.LITERAL)

    def type_of(self, item: Expression) -> Type:
        return Finder(self._syntax, self._scope, "", (), self._widths, Found())._value(item).type

    def _value(self, item: Expression, parent: str = "") -> _Value:
        """`parent` is the operator that takes the value."""
        match item.shape:
            case Shape.NUMBER:
                own = self._scope.number_type(item.word)
                return _Value(own, True, [item] if own.kind == 4 and "_" not in item.word else ())
            case Shape.NAME:
                if uses := self._uses(item):
                    uses[0].append(self._span(item))
                symbol = self._scope.find(item.word)
                return _Value(self._scope.type_of(item.word), symbol is not None and symbol.value is not None)
            case Shape.GROUP | Shape.KEYWORD:
                return self._value(item.parts[0], parent)
            case Shape.MEMBER:
                return _Value(_member_type(self._value(item.parts[0]).type, item.word))
            case Shape.CALL:
                return self._call(item)
            case Shape.UNARY | Shape.BINARY:
                return self._operation(item, parent)
        values = [self._value(part) for part in item.parts]
        is_constant = all(value.is_constant for value in values)
        if item.shape is Shape.COMPLEX:
            return _Value(Type(Category.COMPLEX, _common(values).kind or 4), is_constant)
        if item.shape is Shape.ARRAY and values and all(part.shape is not Shape.OTHER for part in item.parts):
            return _Value(values[0].type, is_constant, [one for value in values for one in value.literals])
        return _Value(OTHER if item.shape is Shape.TEXT else UNKNOWN)

    def _operation(self, item: Expression, parent: str) -> _Value:
        sign, values = item.word, [self._value(part, item.word) for part in item.parts]
        if sign in COMPARISONS:
            self._add(item, Form.COMPARISON, COMPARISONS[sign], item.parts, values)
            return _Value(OTHER)
        if sign not in library.SYMBOLS and sign != "**":
            return _Value(OTHER if sign in ("//", ".not.", ".and.", ".or.", ".eqv.", ".neqv.") else UNKNOWN)
        if item.shape is Shape.UNARY:
            return self._add(item, Form.NEGATION, "neg", item.parts, values) if sign == "-" else values[0]
        if sign == "**" and item.parts[1].core.word == "2":
            square = [item.parts[0]] * 2
            return self._add(item, Form.BINARY, "mul", square, [values[0]] * 2, sign, fusable=parent in _SUMS)
        if sign == "**":
            return self._add(item, Form.CALL, "pow", item.parts, values, sign)
        has_product = any(part.core.shape is Shape.BINARY and part.core.word in ("*", "**") for part in item.parts)
        fusable = has_product if sign in _SUMS else sign == "*" and parent in _SUMS
        carried = any(self._text(part.core) == self._target for part in item.parts)
        return self._add(item, Form.BINARY, library.SYMBOLS[sign], item.parts, values, "", fusable, carried)

    def _call(self, item: Expression) -> _Value:
        callee, *arguments = item.parts
        values = [self._value(argument) for argument in arguments]
        if callee.shape is not Shape.NAME:
            return _Value(self._value(callee).type)
        name, symbol = callee.word, self._scope.find(callee.word)
        if symbol and symbol.is_own:
            return _Value(symbol.type, symbol.value is not None and all(value.is_constant for value in values))
        found = self._intrinsic(item, symbol.name if symbol else name, arguments, values) if arguments else None
        return found or _Value(symbol.type if symbol else UNKNOWN)

    def _intrinsic(
        self, item: Expression, name: str, arguments: Sequence[Expression], values: Sequence[_Value]
    ) -> _Value | None:
        first, is_constant = values[0], all(value.is_constant for value in values)
        by_position = all(argument.shape is not Shape.KEYWORD for argument in arguments)
        if name in intrinsics.COUNTS or name in intrinsics.INQUIRIES:
            return _Value(INTEGER, is_constant) if name in intrinsics.COUNTS else _Value(first.type, True)
        if name in intrinsics.ARRANGEMENTS or name in intrinsics.PARTS:
            own = first.type if by_position else UNKNOWN
            return _Value(_real_part(own) if name in intrinsics.PARTS else own, is_constant)
        if name in intrinsics.TO_INTEGER and arguments[0].shape is not Shape.KEYWORD:
            operation = intrinsics.TO_INTEGER[name]
            if operation == "trunc":
                self._convert(arguments[0], first, INTEGER, "")
            elif first.type.category is not Category.COMPLEX:
                self._add(item, Form.CALL, operation, arguments[:1], values[:1], name)
            return _Value(INTEGER, is_constant)
        if name in intrinsics.TO_REAL or name in intrinsics.TO_COMPLEX:
            return self._conversion(name, arguments, values)._replace(is_constant=is_constant)
        if name in intrinsics.REDUCTIONS and (arguments[0].shape is not Shape.KEYWORD):
            count = 2 if name in ("dot_product", "matmul") else 1
            adds = name not in ("maxval", "minval")
            return self._add(item, Form.ALGORITHM, name, arguments[:count], values[:count], name, accumulates=adds)
        table = intrinsics.ELEMENTAL if len(values) == 1 else intrinsics.OF_TWO if len(values) == 2 else {}
        operation = table.get(name) or intrinsics.EXTREMES.get(name, "")
        if operation and by_position:
            result = self._add(item, Form.CALL, operation, arguments, values, name)
            if operation in library.TESTS:
                return _Value(OTHER)
            return result._replace(type=_real_part(result.type)) if operation == "fabs" else result
        is_known = operation or name in (*intrinsics.ELEMENTAL, *intrinsics.REDUCTIONS, *intrinsics.TO_INTEGER)
        if not is_known and name not in intrinsics.UNSUPPORTED:
            return None
        if first.type != INTEGER and not is_constant:
            self._leave_out(item, f"Ciel cannot promote this call of {name}")
        return _Value(INTEGER if first.type == INTEGER or name.endswith("loc") else UNKNOWN)

    def _conversion(self, name: str, arguments: Sequence[Expression], values: Sequence[_Value]) -> _Value:
        is_real, source = name in intrinsics.TO_REAL, values[0].type
        kinds = [item for n, item in enumerate(arguments) if item.word == "kind" or n == (1 if is_real else 2)]
        kind = self._scope.kind(kinds[0]) if kinds else (intrinsics.TO_REAL | intrinsics.TO_COMPLEX)[name]
        if name == "real" and not kinds and source.category in (Category.COMPLEX, Category.UNKNOWN):
            kind = source.kind
        target = Type(Category.REAL if is_real else Category.COMPLEX, kind)
        if is_real and arguments[0].shape is not Shape.KEYWORD:
            self._convert(arguments[0], values[0], target, f"{name}({', '.join(['0.0', *map(self._text, kinds)])})")
        return _Value(target)

    def _convert(self, item: Expression, value: _Value, target: Type, example: str) -> None:
        """`example` is an expression of the target's kind."""
        self._widen(item, value, target)
        source, result = _FORMATS.get(value.type), _FORMATS.get(target)
        is_real = value.type.category is Category.REAL and target.category <= Category.REAL
        if source and result and is_real and source is not result and not value.is_constant and "'" not in example:
            conversion, span = Conversion(source, result), self._span(item)
            operands, regions = (self._operand(item, value),), self._regions
            site = Site(
                self._file, span, Form.CONVERSION, conversion.name, source, operands, span, self._function, regions
            )
            self._found.sites.append(replace(site, conversion=conversion, target_text=example, is_fortran=True))

    def _widen(self, item: Expression, value: _Value, target: Type) -> None:
        """A site for a single-precision constant that is used as a double, if the other side has it in double."""
        if not (self._widths.narrower and value.literals and value.type.kind == 4 and (target.kind or 0) > 4):
            return
        bare = item.core.parts[0].core if item.core.shape is Shape.UNARY else item.core
        if bare.shape is not Shape.NUMBER or not _fits_single(bare.word):
            span, operands = self._span(item), tuple(self._operand(one, value) for one in value.literals)
            site = Site(self._file, span, Form.LITERAL, "literal", Format.FLOAT, operands, span, self._function)
            self._found.sites.append(replace(site, regions=self._regions, is_fortran=True))

    def _add(
        self,
        item: Expression,
        form: Form,
        operation: str,
        operands: Sequence[Expression],
        values: Sequence[_Value],
        callee: str = "",
        fusable: bool = False,
        accumulates: bool = False,
    ) -> _Value:
        """Makes a site of an operation, unless it is on integers, constants or a program's own types."""
        common = _common(values)
        for operand, value in zip(operands, values, strict=True):
            self._widen(operand, value, common)
        if all(value.is_constant for value in values):
            return _Value(common, True, [one for value in values for one in value.literals])
        if common.category is Category.OTHER:
            return _Value(UNKNOWN)
        if common.kind == _EXTENDED:
            self._leave_out(item, "Ciel cannot promote reals of kind 10")
        elif common.category is not Category.INTEGER:
            span = self._span(item)
            regions = (*self._regions[:-1], ("loop", span[0]), self._regions[-1]) if form is Form.ALGORITHM else ()
            site = Site(
                self._file,
                span,
                form,
                operation,
                self._format(common) or Format.GENERIC,
                tuple(map(self._operand, operands, values)),
                self._syntax.span(*item.operator),
                self._function,
                regions or self._regions,
                callee=callee,
                accumulates=accumulates,
                fusable=fusable,
                is_fortran=True,
                joined=" ".join(self._written(item).split()) if len(self._syntax.statement.runs) > 1 else "",
            )
            self._found.sites.append(site)
        return _Value(common)

    def _format(self, own: Type) -> Format | None:
        return None if self._widths.changed else _FORMATS.get(own)

    def _operand(self, item: Expression, value: _Value) -> Operand:
        own, core = self._format(value.type), item.core
        symbol = self._scope.find(core.word) if core.shape is Shape.NAME else None
        scope, number = (symbol.scope, symbol.value) if symbol and symbol.value else (self._scope, core)
        in_c = ""
        if own and number.shape is Shape.NUMBER and scope.number_type(number.word) == value.type:
            in_c = number.word.partition("_")[0].replace("d", "e") + ("f" if own is Format.FLOAT else "")
        return Operand(self._span(item), self._span(core), own, is_literal=value.is_constant, in_c=in_c)

    def _uses(self, name: Expression) -> tuple[list[Span], list[Write]] | None:
        symbol = self._scope.find(name.word)
        if (symbol and symbol.is_array) or self._scope.type_of(name.word).category is not Category.REAL:
            return None
        return self._found.uses.setdefault((self._scope, name.word, self._file), ([], []))

    def _leave_out(self, item: Expression, reason: str) -> None:
        self._found.left_out.append(LeftOut(self._file, self._span(item), reason))

    def _span(self, item: Expression) -> Span:
        return self._syntax.span(item.begin, item.end)

    def _written(self, item: Expression) -> str:
        return self._syntax.statement.text[self._syntax.indexes[item.begin] : self._syntax.indexes[item.end - 1] + 1]

    def _text(self, item: Expression) -> str:
        return self._syntax.text[item.begin : item.end].replace(" ", "")


def _items(parts: Sequence[Expression]) -> Iterator[Expression]:
    """Those of an output list, also in its implied loops."""
    for part in parts:
        if part.word == "implied_do_loop_expression":
            yield from _items(part.parts[:-1])
        else:
            yield part


def _common(values: Sequence[_Value]) -> Type:
    category = max(value.type.category for value in values)
    kinds = [value.type.kind for value in values if value.type.category is not Category.INTEGER]
    return Type(category, max(filter(None, kinds), default=None) if all(kinds) else None)


def _real_part(own: Type) -> Type:
    return Type(Category.REAL, own.kind) if own.is_floating else own


def _member_type(owner: Type, name: str) -> Type:
    if owner.category is Category.COMPLEX:
        return _real_part(owner) if name in ("re", "im") else INTEGER
    member = owner.member(name)
    return member.type if member else UNKNOWN


def _fits_single(literal: str) -> bool:
    value = float(re.sub("_.*", "", literal))
    return value < 3e38 and struct.unpack("f", struct.pack("f", value))[0] == value
