"""What a call of an outside function is handed: what can be compared, what it may write, and what cannot be seen."""

import enum
import re
from dataclasses import dataclass, field

from ciel.source import contents, kinds, lexer
from ciel.source.nodes import Node
from ciel.source.placing import has_own_text
from ciel.source.text import Span, readable
from ciel.source.types import COMPLEX, FLOATING, REAL, Sort, Type

_VARIABLES = (kinds.VAR_DECL, kinds.PARM_DECL, kinds.FIELD_DECL)
_CONTAINER = re.compile(r"std::(?:vector|array)<(?:std::complex<)?(float|double|int)\b")
_MOST_MEMBERS = 4
_WIDEST_INTEGER = 8


class Passed(enum.Enum):
    NUMBER = enum.auto()
    OBJECT = enum.auto()
    """A complex number, or a struct of numbers."""
    CONTAINER = enum.auto()
    """A vector or an array of the standard library."""
    TEXT = enum.auto()
    STRING = enum.auto()
    MEMORY = enum.auto()
    """A pointer or an iterator to plain numbers."""
    VARIABLE = enum.auto()
    """A reference that may be written."""
    ENGINE = enum.auto()
    HANDLE = enum.auto()
    """A pointer to what the library keeps to itself."""


_LENT = (Passed.MEMORY, Passed.VARIABLE, Passed.ENGINE, Passed.HANDLE)


@dataclass(frozen=True)
class Argument:
    passed: Passed
    span: Span
    text: str
    type: str = ""
    """A number's or an engine's name; for memory and objects, the layout."""
    is_written: bool = False
    members: tuple[tuple[str, str], ...] = ()
    """For a pointer to a struct, the name and the layout of each member that points to reals."""

    @property
    def holds_reals(self) -> bool:
        is_memory = self.passed in (Passed.MEMORY, Passed.VARIABLE, Passed.CONTAINER)
        return bool(self.members) or (is_memory and has_reals(self.type))

    @property
    def is_lent(self) -> bool:
        return self.passed in _LENT or (self.passed is Passed.CONTAINER and self.is_written)


@dataclass
class Handed:
    arguments: dict[int, Argument] = field(default_factory=dict)
    """By their positions, from 1."""
    is_sure: bool = True
    """False if it reads an object that something else may have made to differ."""


def is_whole(node: Node) -> bool:
    """Whether its extent is text that can be put in parentheses: its own, or exactly one use of a macro."""
    file, (_, begin, end) = node.file, node.extent
    if not file or ((directive := file.directive_before(end)) and directive[0] >= begin):
        return False
    if has_own_text(node):
        return True
    if not any((use.begin, use.end) == (begin, end) for use in file.uses_at(begin)):
        return False
    user, _ = node.user
    if not user:
        return True
    sharing = sum(other.begin < end and begin < other.end for other in user.expressions)
    return user.extent != node.extent and sharing <= 1


def span_of(node: Node) -> Span:
    assert node.file
    return node.file.span(node.begin, node.end)


def plain_name(own: Type) -> str:
    """The same under every C++ library."""
    return re.sub(r"\b(const|volatile) ", "", without_inline_namespaces(own.spelling))


def without_inline_namespaces(name: str) -> str:
    return re.sub(r"\b__\w+::", "", name)


def is_number(own: Type) -> bool:
    return own.sort in REAL or bool(own.bits)


def has_reals(layout: str) -> bool:
    return "f" in layout or "d" in layout


def object_layout(own: Type) -> str:
    """For a complex number or a plain struct with reals in it; otherwise empty."""
    layout = contents.layout_of(own) if own.sort in COMPLEX or (own.is_record and own.is_plain_data) else ""
    return layout if has_reals(layout) else ""


def container_layout(own: Type) -> str:
    found = _CONTAINER.match(plain_name(own)) if own.is_record else None
    return found[1][0] if found else ""


def is_engine(value: Node) -> bool:
    """Whether it is a generator of random bits whose state can be copied."""
    if not value.type.is_record:
        return False
    names = contents.member_names(value)
    return {"operator()", "min", "max"} <= names and "param_type" not in names and bool(contents.layout_of(value.type))


def handed_to(call: Node, reads_all_text: bool = False) -> Handed:
    """Only a `const char *` is taken for text that the call reads, unless it `reads_all_text`."""
    callee, values = call.referenced, call.parameters
    declared: list[Type | None] = [parameter.type for parameter in callee.parameters]
    owner = None
    if callee.kind in (kinds.CXX_METHOD, kinds.CONVERSION_FUNCTION):
        member = call.children[0].core
        if member.kind == kinds.MEMBER_REF_EXPR and member.referenced.identity == callee.identity:
            owner = next(iter(member.expressions), None)
        elif len(values) > len(declared):  # an operator's first argument is its object
            owner, *values = values
    declared += [None] * (len(values) - len(declared))
    handed, is_template, ranges = Handed(), contents.is_instance(callee), _Ranges()
    for position, (value, parameter) in enumerate(zip(values, declared, strict=False), 1):
        if value.extent[0] and not (is_template and ranges.ends(value)):
            _hand(handed, position, value, parameter, reads_all_text)
    _drop_needless(handed, is_template)
    if owner:
        _hand_owner(handed, len(values) + 1, owner)
    return handed


def _hand(handed: Handed, position: int, value: Node, parameter: Type | None, reads_all_text: bool) -> None:
    core = value.core
    if core.kind in kinds.LITERALS or core.kind == kinds.LAMBDA_EXPR or core.text.endswith('"'):
        return
    if value.type.is_pointer and is_number(core.type):  # NULL
        return
    members = _members(core)
    found = (
        (Passed.HANDLE, "", not value.type.pointee.is_const)
        if members
        else _classified(value, parameter, reads_all_text)
    )
    if not found:
        handed.is_sure &= _is_harmless(value, parameter)
    elif is_whole(core):
        text = readable(lexer.one_line(core.text))
        handed.arguments[position] = Argument(found[0], span_of(core), text, found[1], found[2], members)
    elif found[0] is not Passed.HANDLE and not contents.is_constant(core):
        handed.is_sure = False


def _members(pointer: Node) -> tuple[tuple[str, str], ...]:
    """For the likes of `struct { int rows, columns; double *data; } *`. The pointer's text will be written again."""
    if not pointer.type.is_pointer or not pointer.type.pointee.is_plain_data or pointer.has_effects:
        return ()
    fields = contents.members_of(pointer, pointer.type.pointee)
    found = [(item.name, contents.layout_of(item.type.pointee)) for item in fields if item.type.is_pointer]
    return tuple(item for item in found if has_reals(item[1]))[:_MOST_MEMBERS]


def _classified(value: Node, parameter: Type | None, reads_all_text: bool) -> tuple[Passed, str, bool] | None:
    own, is_changeable = value.core.type, _is_changeable(parameter)
    if is_engine(value.core):
        return (Passed.ENGINE, plain_name(own), True) if is_changeable else None
    if is_number(own) or object_layout(own):
        if is_changeable:
            return (Passed.VARIABLE, layout, True) if (layout := contents.layout_of(own)) else None
        return (Passed.NUMBER, plain_name(own), False) if is_number(own) else (Passed.OBJECT, object_layout(own), False)
    if own.sort in (Sort.BOOL, Sort.INT) and not is_changeable:  # a truth value or an enumeration
        return None if contents.is_constant(value.core) else (Passed.NUMBER, "int", False)
    if container_layout(own) and parameter and not parameter.spelling.endswith("&&"):
        return Passed.CONTAINER, container_layout(own), is_changeable
    if re.match(r"std::basic_string<char\b", plain_name(own)) and parameter and parameter.pointee.is_const:
        return Passed.STRING, "", False
    pointer = _pointer_in(value)
    if not pointer or is_changeable:
        return None
    target = contents.element_of(pointer)
    is_written = not (target.is_const or value.type.pointee.is_const)
    if plain_name(target) == "char":
        return (Passed.TEXT, "", False) if reads_all_text or not is_written else None
    if layout := contents.layout_of(target):
        return Passed.MEMORY, layout, is_written
    is_hidden = target.is_record and not contents.fields_of(target) and own.is_pointer
    return (Passed.HANDLE, "", True) if is_hidden and is_written else None


def _is_changeable(parameter: Type | None) -> bool:
    if not parameter or not parameter.is_reference:
        return False
    return not parameter.pointee.is_const and not parameter.spelling.endswith("&&")


def _pointer_in(value: Node) -> Type | None:
    """The type of the pointer or array that it is before any cast to `void *`, or that an iterator wraps."""
    core = value.core
    while core.kind in (*kinds.CASTS, kinds.CXX_REINTERPRET_CAST_EXPR) and core.expressions:
        if not core.type.is_pointer or not core.type.pointee.is_void:
            break
        core = core.expressions[-1].core
    if core.type.is_pointer or core.type.is_array:
        return core.type
    fields = contents.fields_of(core.type)
    is_iterator = len(fields) == 1 and fields[0].is_pointer and "operator++" in contents.member_names(core)
    return fields[0] if is_iterator and contents.size_of(core.type) == contents.size_of(fields[0]) else None


def _is_harmless(value: Node, parameter: Type | None) -> bool:
    """For an argument that cannot be compared. What a call may change is its own state, such as a file's position.
    What it only reads was made elsewhere."""
    own = value.core.type
    if own.is_pointer or own.is_array:
        target = contents.element_of(value.type)
        return not (target.is_const or target.sort is Sort.LONG_DOUBLE)
    if own.sort in FLOATING or (own.is_integer and contents.size_of(own) > _WIDEST_INTEGER):
        return False
    is_callable = "(lambda at" in own.spelling or (
        "operator()" in contents.member_names(value.core) and value.core.record.file
    )
    return not own.is_record or contents.size_of(own) == 1 or bool(is_callable) or _is_changeable(parameter)


def _hand_owner(handed: Handed, position: int, owner: Node) -> None:
    """A method that is given nothing to work on is taken to read what its object holds."""
    core = owner.core
    if is_engine(core) and not owner.type.is_const and is_whole(core):
        handed.arguments[position] = Argument(
            Passed.ENGINE, span_of(core), readable(core.text), plain_name(core.type), True
        )
    elif contents.size_of(core.type) != 1 and "param_type" not in contents.member_names(core):
        is_const = owner.type.is_const or owner.type.pointee.is_const
        handed.is_sure &= not is_const and any(item.is_written for item in handed.arguments.values())


def _drop_needless(handed: Handed, is_template: bool) -> None:
    """Integers behind a pointer may be a library's handles, unless they stand beside reals or are what an algorithm
    works on. And beside arrays, a `const char *` may be one letter with no end, as in the BLAS."""
    arguments = handed.arguments
    is_numeric = any(item.holds_reals or item.type in ("float", "double") for item in arguments.values())
    has_arrays = any(item.holds_reals and not item.text.startswith("&") for item in arguments.values())
    for position, item in list(arguments.items()):
        if item.passed is Passed.MEMORY and not (is_numeric or is_template):
            handed.is_sure &= item.is_written
            del arguments[position]
        elif item.passed is Passed.TEXT and has_arrays:
            del arguments[position]


class _Ranges:
    """Tells which of an algorithm's iterators only mark a place in a range that an earlier one starts."""

    def __init__(self) -> None:
        self._open = ""
        self._variables: set[int] = set()

    def ends(self, value: Node) -> bool:
        if not _pointer_in(value):
            self._open = ""
            return False
        named = (node.referenced for node in value.descendants() if node.kind in kinds.NAMES)
        variable = next((item.identity for item in named if item.kind in _VARIABLES), 0)
        is_end = self._open == value.type.spelling or variable in self._variables
        is_first = not self._variables
        self._open = value.type.spelling if is_first else ""
        self._variables.add(variable)
        return is_end
