"""What the types and the variables of a syntax tree hold."""

from ciel.source import kinds, libclang
from ciel.source.libclang import clang
from ciel.source.nodes import Node
from ciel.source.types import REAL, Sort, Type

TYPEDEFS = (20, 36)  # CXCursorKind: `typedef` and `using`
TYPE_REF = 43
_REALS = {Sort.FLOAT: "f", Sort.DOUBLE: "d", Sort.COMPLEX_FLOAT: "ff", Sort.COMPLEX_DOUBLE: "dd"}
_INTEGERS = {1: "c", 2: "h", 4: "i", 8: "q"}
_BYTES = {"f": 4, "d": 8} | {letter: size for size, letter in _INTEGERS.items()}
_MOST_FIELDS = 32


def size_of(own: Type) -> int:
    """Negative for an incomplete or dependent type."""
    return -1 if own.is_dependent else int(clang.Type_getSizeOf(own.handle))


def element_of(own: Type) -> Type:
    """What an array holds, or a pointer or reference leads to."""
    return Type(clang.getArrayElementType(own.handle)) if own.is_array else own.pointee


def fields_of(own: Type) -> list[Type]:
    """Without those of its bases."""
    return [Type(field) for field in libclang.field_types(own.handle)] if own.is_record else []


def layout_of(own: Type) -> str:
    """A letter for each field of a type that holds only numbers, or one letter if all are alike: `di` for a struct of
    a double and an int, `d` for `double[3]`. Integers are `c`, `h`, `i` and `q`. Empty for any other type."""
    if own.is_array:
        return layout_of(element_of(own))
    if own.sort in _REALS:
        return _REALS[own.sort][0]
    if own.is_integer or own.sort is Sort.INT:
        return _INTEGERS.get(size_of(own), "")
    fields = fields_of(own)
    layouts = [layout_of(field) for field in fields]
    if not fields or not all(layouts):
        return ""
    if len(set(layouts)) == 1 and len(layouts[0]) == 1:
        return layouts[0] if sum(map(size_of, fields)) == size_of(own) else ""
    letters = "".join(
        layout * min(size_of(field) // max(1, _size(layout)), _MOST_FIELDS + 1)
        for field, layout in zip(fields, layouts, strict=True)
    )
    return letters if len(letters) <= _MOST_FIELDS and _size(letters) == size_of(own) else ""


def _size(layout: str) -> int:
    """With each field at a multiple of its own size."""
    end = 0
    for size in (_BYTES[letter] for letter in layout):
        end += -end % size + size
    return end + -end % max((_BYTES[letter] for letter in layout), default=1)


def member_names(value: Node) -> set[str]:
    """Those that the class of an expression or variable declares itself."""
    record = value.record
    while (template := record.related(clang.getSpecializedCursorTemplate(record.cursor))).kind in kinds.CLASSES:
        record = template
    return {child.name for child in record.definition.children} if record.definition.kind in kinds.CLASSES else set()


def members_of(node: Node, own: Type) -> list[Node]:
    """The fields of a type. `node` is any node of its tree."""
    record = node.related(clang.getTypeDeclaration(own.handle)).definition
    return (
        [child for child in record.children if child.kind == kinds.FIELD_DECL] if record.kind in kinds.CLASSES else []
    )


def is_instance(function: Node) -> bool:
    """Whether it was made from a template."""
    return clang.getSpecializedCursorTemplate(function.cursor).kind in kinds.FUNCTIONS


def initialiser(variable: Node) -> Node | None:
    value = variable.related(clang.Cursor_getVarDeclInitializer(variable.cursor))
    return value if kinds.is_expression(value.kind) else None


def is_constant(value: Node) -> bool:
    """Whether a compiler can work it out, or each of the elements that it lists."""
    if value.kind == kinds.INIT_LIST_EXPR:
        return all(map(is_constant, value.expressions))
    return not value.type.is_dependent and libclang.is_constant(value.cursor)


def number_of(value: Node) -> float | None:
    """None unless it is one number that a compiler can work out."""
    is_number = value.type.is_integer or value.sort in REAL
    return libclang.number_of(value.cursor) if is_number else None
