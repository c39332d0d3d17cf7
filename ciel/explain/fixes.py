"""The edits that fix one site, in styles from the least intrusive to the most thorough.

A fix keeps the type of every expression, and how often and in which order operands are evaluated. That holds for each
use of a macro or a template, and for builds with other definitions, so a type is written out only where it is fixed.
"""

import enum
import re
from dataclasses import dataclass, field

from ciel.explain.groups import is_arithmetic, symbol
from ciel.promote.edits import Edit, Layer, Replace, Wrap
from ciel.source import lexer, library
from ciel.source.model import Binding, Conversion, Form, Format, Lanes, Operand, ParsedUnit, Site
from ciel.source.retyping import FixedTypes
from ciel.source.text import Span
from ciel.source.written import Written
from ciel.toolchain.arithmetic import Cause

_REAL = {Format.FLOAT: "float", Format.DOUBLE: "double", Format.LONG_DOUBLE: "long double"}
_COMPLEX = {Format.COMPLEX_FLOAT: ("float", "double"), Format.COMPLEX_DOUBLE: ("double", "long double")}
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_CLASSES = ("isnan", "isinf", "isfinite", "isnormal", "signbit")
_BY_BARRIER = {
    Cause.CONTRACTION,
    Cause.REASSOCIATION,
    Cause.RECIPROCAL,
    Cause.APPROX_FUNCTION,
    Cause.MATH_LIBRARY,
    Cause.SIGNED_ZERO,
    Cause.EXCESS_PRECISION,
    Cause.CONSTANT_FOLDING,
    Cause.ROUNDING_MODE,
    Cause.UNKNOWN,
}


class Style(enum.IntEnum):
    IDIOM = 0
    """An intrinsic, a wider call, or a barrier at the one place that the cause needs."""
    STRICT = 1
    """The operation as a function that no flag reaches."""
    EXACT = 2
    """That, with subnormals kept, one NaN, and math functions computed in the wider type."""
    COMPLEX = 3
    """As the second, but taking what only C++ knows the type of to be `std::complex`."""


@dataclass(frozen=True, order=True)
class Helper:
    """A function of the header that a patch adds. `kind` names its part of the template."""

    kind: str
    operation: str = ""
    format: str = ""
    any_type: bool = False
    """Whether it is reached through a form that also takes every other type."""


@dataclass
class Fix:
    edits: list[Edit] = field(default_factory=list)
    helpers: set[Helper] = field(default_factory=set)
    how: str = ""


@dataclass(frozen=True)
class Place:
    """A site to fix, where it is written, and why."""

    unit: ParsedUnit
    site: Site
    written: Written
    fixed: FixedTypes
    is_c: bool
    cause: Cause


class Fixer:
    """For one site. Its edits hold byte offsets in `written.file`, and `prefix` starts the helpers' names."""

    def __init__(self, place: Place, prefix: str) -> None:
        self._place, self._prefix, self._cause = place, prefix, place.cause
        self._unit, self._site, self._written = place.unit, place.site, place.written
        self._text = place.unit.files[place.written.file].text
        self._fix = Fix()
        site = place.site
        self._is_plain = place.fixed.operands and not (site.ordered or site.unsequenced)
        """Whether a function of this site's types can stand for it. gcc evaluates a call's arguments from the right."""
        self._can_repeat_target = site.target_text is not None and not (place.written.in_macro or site.unsequenced)

    def fix(self, style: Style, on_gpu: bool) -> Fix | None:
        site = self._site
        if site.form is Form.STEP:
            return None
        if site.form is Form.CONSTANT:
            self._fix.how, done = "a barrier", True
            self._wrap(self._written.span, f"{self._use('barrier')}(", layer=Layer.SITE)
        elif site.lanes:
            done = self._lanes(site.lanes, style)
        elif (
            site.format in _COMPLEX
            or self._cause is Cause.COMPLEX_RANGE
            or (style is Style.COMPLEX and site.format is Format.GENERIC)
        ):
            done = self._complex()
        elif site.form is Form.ALGORITHM:
            done = self._algorithm()
        else:
            is_light = style is Style.IDIOM and self._cause in _BY_BARRIER
            done = (is_light and (self._intrinsic() if on_gpu else self._barriers())) or self._strict()
        return self._fix if done else None

    def _use(self, kind: str, operation: str = "", format: str = "") -> str:
        if kind == "barrier" and self._site.constexpr:
            operation = "const_barrier"
        self._fix.helpers.add(Helper(kind, operation, format))
        return f"{self._prefix}_{operation or kind}{format if format in ('f', 'l') else ''}"

    def _use_for_any_type(self, kind: str, operation: str, formats: str = "fd") -> str:
        formats += "l" if self._site.format is Format.LONG_DOUBLE else ""
        self._fix.helpers |= {Helper(kind, operation, format, any_type=True) for format in formats}
        return f"{self._prefix}_any_{operation}"

    def _spelled(self, span: Span) -> str:
        return lexer.one_line(self._text[span[0] : span[1]])

    def _operand(self, span: Span) -> Operand:
        return self._site.operands[self._written.operands.index(span)]

    def _binding(self, span: Span) -> Binding:
        """Of an operand. The tree tells only for text that no macro has a part in."""
        if self._is_bracketed(span):
            return Binding.PRIMARY
        operand, file = self._operand(span), self._unit.files[self._site.file]
        return Binding.LOOSE if any(map(file.expansion_at, operand.span)) else operand.binding

    def _wrap(self, span: Span, before: str, after: str = ")", layer: Layer = Layer.OPERAND) -> None:
        joins_a_word = re.match(r"\w\w", self._text[max(span[0] - 1, 0) : span[0]] + before)
        self._fix.edits.append(Wrap(span, " " * bool(joins_a_word) + before, after, layer))

    def _cast(self, span: Span, type_: str) -> None:
        self._wrap(span, *((f"({type_})", "") if self._binding(span) is Binding.PRIMARY else (f"({type_})(", ")")))

    def _tight(self, left: int, right: int, text: str) -> None:
        """Replaces the operator, and the spaces around it if nothing else stands between the operands."""
        begin, end = self._written.operator
        if not self._text[left:begin].strip(" \t"):
            begin = left
        if not self._text[end:right].strip(" \t"):
            end = right
        else:
            text = text.rstrip()
        self._fix.edits.append(Replace((begin, end), text))

    def _as_call(self, name: str, first: str = "") -> bool:
        """`first` goes ahead of a call's own arguments."""
        written, form = self._written, self._site.form
        for span in written.operands if form is not Form.CONVERSION else ():
            words = lexer.words(self._spelled(span))
            if "," in words and {"<", "{"} & {*words} and lexer.closing(words) != len(words) - 1:
                self._wrap(span, "(", layer=Layer.ARGUMENTS)  # a helper may be a macro, which would split it
        if form is Form.CALL:
            self._fix.edits.append(Replace(written.operator, f"{name}({first}"))
        elif form is Form.CONVERSION:
            self._wrap(written.operands[0], f"{name}(", layer=Layer.CONVERSION)
        elif form is Form.NEGATION:
            self._fix.edits.append(Replace(written.operator, ""))
            self._wrap(written.span, f"{name}(", layer=Layer.SITE)
        elif form is Form.COMPOUND and not self._can_repeat_target:
            self._wrap(written.span, f"{self._use('update')}(", layer=Layer.SITE)
            self._tight(written.operands[0][1], written.operands[1][0], f", {name}, ")
        elif form is Form.COMPOUND:
            return self._as_assignment(f"{name}(", ", ", ")")
        else:
            self._wrap(written.span, f"{name}(", layer=Layer.SITE)
            self._tight(written.operands[0][1], written.operands[1][0], ", ")
        return True

    def _as_assignment(self, before: str, between: str, after: str) -> bool:
        target, value = self._written.operands
        self._tight(target[1], value[0], f" = {before}{self._spelled(target)}{between}")
        self._wrap(self._written.span, "", after, Layer.SITE)
        return True

    def _lanes(self, lanes: Lanes, style: Style) -> bool:
        """Barriers are all that a vector can be given: at first only where a product meets its sum."""
        is_light = style is Style.IDIOM and self._cause is Cause.CONTRACTION
        is_product, barrier = self._site.operation == "mul", f"{self._use('barrier')}("
        operands = list(zip(self._site.operands, self._written.operands, strict=True))[lanes.updates :]
        if not (is_light and is_product):
            for operand, span in operands:
                if not operand.is_literal:
                    self._wrap(span, barrier)
        if not lanes.updates and (is_product or not is_light):
            self._wrap(self._written.span, barrier, layer=Layer.SITE)
        self._fix.how = "a barrier"
        return bool(self._fix.edits)

    def _intrinsic(self) -> bool:
        site, letter = self._site, {Format.FLOAT: "f", Format.DOUBLE: "d"}.get(self._site.format)
        if not self._is_plain:
            return False
        if letter and site.operation in (*library.ARITHMETIC, "sqrt") and site.form is not Form.NEGATION:
            self._fix.how = f"__{letter}{site.operation}_rn"
            return self._as_call(self._fix.how)
        if letter == "f" and site.form is Form.CALL and site.operation in library.APPROXIMATE:
            self._fix.how = f"the double-precision {site.operation}"
            self._wrap(self._written.span, "(float)", "", Layer.SITE)
            for operand in self._written.operands:
                self._cast(operand, "double")
            return self._as_call(site.operation)
        return False

    def _barriers(self) -> bool:
        site, written = self._site, self._written
        if site.operation == "sincos" or (site.form is Form.CONVERSION and site.format not in _REAL):
            inside = list(written.operands[:1])
        elif site.operation == "div" and self._cause is Cause.RECIPROCAL:
            inside = [written.operands[1]]
        elif self._cause is Cause.CONTRACTION and site.operation in ("add", "sub"):
            products = {item.span for item in self._unit.sites if item.file == site.file and item.operation == "mul"}
            pairs = list(zip(site.operands, written.operands, strict=True))[site.form is Form.COMPOUND :]
            inside = [span for operand, span in pairs if operand.core in products] or [span for _, span in pairs]
        elif is_arithmetic(site) and self._cause is not Cause.SIGNED_ZERO:
            inside = []
        else:
            inside = list(written.operands[site.form is Form.COMPOUND :])
        if site.form is Form.COMPOUND and not inside and not self._can_repeat_target:
            inside = [written.operands[1]]
        barrier = self._use("barrier")
        self._fix.how = "a barrier"
        for span in [span for span in inside if not self._operand(span).is_literal] or inside:
            if self._is_bracketed(span):
                self._wrap(span, barrier, "")
            else:
                self._wrap(span, f"{barrier}(")
        if inside:
            return True
        if site.form is not Form.COMPOUND:
            self._wrap(written.span, f"{barrier}(", layer=Layer.SITE)
            return True
        needed = Binding.PRODUCT if site.operation in ("add", "sub") else Binding.PRIMARY
        bare = self._binding(written.operands[1]) >= needed
        return self._as_assignment(f"{barrier}(", f" {symbol(site)} {'' if bare else '('}", ")" if bare else "))")

    def _is_bracketed(self, span: Span) -> bool:
        """Whether its own parentheses can be those of a call with one argument."""
        words = lexer.words(self._spelled(span))
        return lexer.closing(words) == len(words) - 1 and "," not in words

    def _strict(self) -> bool:
        site, format = self._site, self._site.format.value
        self._fix.how = "a function that keeps to IEEE arithmetic under any flags"
        if site.conversion:
            return self._conversion(site.conversion)
        kind = (
            "compare" if site.operation in _COMPARISONS
            else "classify" if site.operation in _CLASSES
            else "arithmetic" if site.operation in (*library.ARITHMETIC, "neg")
            else "function" if site.operation in library.EXACT or site.operation in library.APPROXIMATE
            else None
        )  # fmt: skip
        if not kind or site.operation == "ldexp" or (format == "l" and kind in ("compare", "classify")):
            return self._barriers()
        if kind in ("compare", "classify"):
            self._fix.how = "a test of the value's bits"
        if site.form is Form.CALL:
            return self._strict_call(kind)
        if self._is_plain:
            return self._as_call(self._use(kind, site.operation, format))
        return self._as_call(self._use_for_any_type(kind, site.operation))

    def _strict_call(self, kind: str) -> bool:
        site, callee = self._site, self._spelled(self._written.operator).rstrip("( ")
        name = callee.rpartition(":")[2].strip()
        is_tgmath = site.callee.startswith("__tg_")
        if library.operation_of(name) != site.operation:
            return self._barriers()  # a macro names the function, and may name another
        # `sqrtf` has one type, and so has `sqrt` in C. The tests are macros or overloads everywhere.
        is_overloaded = name in library.OVERLOADED and (is_tgmath or not self._place.is_c or kind != "function")
        if site.format is not Format.GENERIC and (self._place.fixed.operands or not is_overloaded):
            return self._as_call(self._use(kind, site.operation, site.format.value))
        if kind == "arithmetic":
            return self._barriers()
        return self._as_call(self._use_for_any_type(kind, site.operation), f"{callee}, " if kind == "function" else "")

    def _conversion(self, conversion: Conversion) -> bool:
        source, target, fixed = conversion.source, conversion.target, self._place.fixed
        if {source, target} == {Format.FLOAT, Format.DOUBLE} and fixed.target:
            name = "widen" if source is Format.FLOAT else "narrow"
            if fixed.operands:
                return self._as_call(self._use("convert", name))
            return self._as_call(self._use_for_any_type("convert", name, source.value))
        if target is Format.BOOL and source in (Format.FLOAT, Format.DOUBLE):
            name = (
                self._use("compare", "ne", source.value) if fixed.operands else self._use_for_any_type("compare", "ne")
            )
            self._wrap(self._written.operands[0], f"{name}(", ", 0)", Layer.CONVERSION)
            return True
        return self._barriers()

    def _complex(self) -> bool:
        site, written = self._site, self._written
        self._fix.how = "complex arithmetic in a wider type"
        if site.operation not in library.ARITHMETIC:
            return False
        if site.format is Format.GENERIC:
            return self._as_call(self._use("complex", f"wide_{site.operation}"))
        if site.format not in _COMPLEX or written.in_macro:
            return False
        own, wider = (f"{name} _Complex" for name in _COMPLEX[site.format])
        if not self._place.fixed.operands:
            own, wider = f"__typeof__({self._spelled(written.span)})", "long double _Complex"
        self._cast(written.operands[1], wider)
        if site.form is not Form.COMPOUND:
            self._wrap(written.span, f"({own})(", layer=Layer.SITE)
        return True

    def _algorithm(self) -> bool:
        site = self._site
        if not site.operands:
            if not (given := re.fullmatch(r"[\w: ]+<(.*)> ?[({] ?[)}]", self._spelled(self._written.span))):
                return False  # an object or an alias, whose type the text does not show
            type_, self._fix.how = given[1] if given[1].strip() not in ("", "void") else "auto", "a barrier"
            step = f"{self._use('barrier')}(a {symbol(site)} b)"
            self._fix.edits.append(Replace(self._written.span, f"[]({type_} a, {type_} b) {{ return {step}; }}"))
            return True
        end = self._written.operands[-1][1]
        start = ""
        if site.operation == "reduce" and len(site.operands) == 2:
            start = f", static_cast<decltype(+*({self._spelled(self._written.operands[0])}))>(0)"
        if site.operation in ("min", "max", "clamp"):
            self._fix.how = "a test of the value's bits"
            steps = [f"{self._use_for_any_type('compare', 'lt')}(a, b)"]
        else:
            self._fix.how = "a barrier"
            barrier = self._use("barrier")
            steps = [f"{barrier}(a + b)", *[f"{barrier}(a * b)"] * (site.operation in library.OF_PRODUCTS)]
        self._fix.edits.append(
            Replace((end, end), start + "".join(f", [](auto a, auto b) {{ return {step}; }}" for step in steps))
        )
        return True
