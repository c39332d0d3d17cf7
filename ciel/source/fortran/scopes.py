"""What each name means where it is used, as far as the declarations say.

The compiler resolves the types of a rewritten operation, so a type that stays unknown here costs only a needless site.
What must be right is whose name it is: an array called `sin`, or a function called `exp`, is no intrinsic.
"""

import enum
import itertools
import re
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from ciel.source.fortran.expressions import Expression, Shape, expression, word

_KIND_NAMES = {"real32": 4, "real64": 8, "real128": 16, "c_float": 4, "c_double": 8}
_KIND_NAMES |= {"c_float_complex": 4, "c_double_complex": 8}
_INTRINSIC_MODULES = ("iso_fortran_env", "iso_c_binding", "ieee_arithmetic", "ieee_exceptions", "ieee_features")
_GIVEN = frozenset(("parameter", "save", "allocatable", "pointer", "external", "intrinsic"))


class Category(enum.IntEnum):
    """An operation on two numbers gives the later of their categories."""

    INTEGER = enum.auto()
    REAL = enum.auto()
    COMPLEX = enum.auto()
    UNKNOWN = enum.auto()
    OTHER = enum.auto()


@dataclass(frozen=True)
class Type:
    category: Category
    kind: int | None = None
    """In bytes, of a real or of each part of a complex, if no flag changes the defaults."""
    members: "Scope | None" = None

    @property
    def is_floating(self) -> bool:
        return self.category in (Category.REAL, Category.COMPLEX)

    def member(self, name: str) -> "Symbol | None":
        """The type that it extends is its member with the empty name."""
        symbols = self.members.symbols if self.members else {}
        return symbols[""].type.member(name) if name not in symbols and "" in symbols else symbols.get(name)


INTEGER, UNKNOWN, OTHER = Type(Category.INTEGER), Type(Category.UNKNOWN), Type(Category.OTHER)
_DEFAULTS = {
    **{"integer": INTEGER, "byte": INTEGER, "logical": OTHER, "character": OTHER},
    **{"real": Type(Category.REAL, 4), "doubleprecision": Type(Category.REAL, 8)},
    **{"complex": Type(Category.COMPLEX, 4), "doublecomplex": Type(Category.COMPLEX, 8)},
}


@dataclass(frozen=True)
class TypeSpec:
    """A type as it is written. Its kind, or the derived type that it names, may be declared later."""

    name: str
    kind: Expression | None = None
    size: int | None = None
    """As in `real*8`."""


@dataclass
class Symbol:
    scope: "Scope"
    name: str
    spec: TypeSpec | None = None
    rank: int = 0
    is_own: bool = False
    """Whether it hides the intrinsic of its name. A type alone does not."""
    is_given: bool = False
    """Whether it is anything but a local variable that starts with no value."""
    has_open_end: bool = False
    """Whether it is an argument whose last bound is `*`, or the `1` that old programs write for that."""
    value: Expression | None = None
    """Of a named constant."""
    known: Type | None = None
    result: "Symbol | None" = None

    @property
    def is_array(self) -> bool:
        return self.rank > 0

    @property
    def type(self) -> Type:
        if self.known:
            return self.known
        if self.result:
            return self.result.type
        return self.scope.resolve(self.spec) if self.spec else self.scope.implicit_type(self.name)


def _rank(bounds: str) -> int:
    depths = itertools.accumulate((sign in "([") - (sign in ")]") for sign in bounds)
    return 1 + sum(sign == "," and depth == 1 for sign, depth in zip(bounds, depths, strict=True))


Modules = Callable[[str], "Scope | None"]


@dataclass(eq=False)
class Scope:
    modules: Modules
    host: "Scope | None" = None
    symbols: dict[str, Symbol] = field(default_factory=dict)
    imports: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The module and the name there, for each name that a USE lists."""
    used: list[tuple[str, set[str]]] = field(default_factory=list)
    """The modules that are used whole, each with the names that it gives under another."""
    implicit: dict[str, TypeSpec] = field(default_factory=dict)
    public: dict[str, bool] = field(default_factory=dict)
    """By name; the default is under the empty one."""
    is_open: bool = False
    """Whether it has declarations that were not read."""
    is_construct: bool = False
    saved: set[str] = field(default_factory=set)
    """The names in its SAVE, DATA and EQUIVALENCE statements."""
    saves_all: bool = False

    def symbol(self, name: str) -> Symbol:
        return self.symbols.setdefault(name, Symbol(self, name))

    def find(self, name: str) -> Symbol | None:
        if name in self.symbols:
            return self.symbols[name]
        return self._find_here(name, set()) or (self.host.find(name) if self.host else None)

    def _find_here(self, name: str, seen: set[tuple["Scope", str]]) -> Symbol | None:
        if name in self.symbols or (self, name) in seen:
            return self.symbols.get(name)
        seen.add((self, name))
        if name in self.imports:
            module, remote = self.imports[name]
            scope = self.modules(module)
            if module in _INTRINSIC_MODULES or (remote in _KIND_NAMES and not scope):
                return Symbol(self, remote, known=INTEGER if remote in _KIND_NAMES else UNKNOWN)
            return (scope and scope._find_here(remote, seen)) or Symbol(self, remote, is_own=True, known=UNKNOWN)
        for module, renamed in self.used:
            scope = self.modules(module)
            is_given = scope and name not in renamed and scope.public.get(name, scope.public.get("", True))
            if scope and is_given and (found := scope._find_here(name, seen)):
                return found
        return None

    def symbol_of(self, item: Expression) -> Symbol | None:
        """The variable or the member that an expression such as `grid(i)%u` names."""
        if item.shape is Shape.NAME:
            return self.find(item.word)
        owner = self.symbol_of(item.parts[0]) if item.shape in (Shape.CALL, Shape.MEMBER) else None
        return owner.type.member(item.word) if owner and item.shape is Shape.MEMBER else owner

    def type_of(self, name: str) -> Type:
        found = self.find(name)
        return found.type if found else UNKNOWN if self._may_hide_names(set()) else self.implicit_type(name)

    def _may_hide_names(self, seen: set["Scope"]) -> bool:
        seen.add(self)
        others = [*(self.modules(module) for module, _ in self.used), *filter(None, [self.host])]
        return self.is_open or any(not other or (other not in seen and other._may_hide_names(seen)) for other in others)

    def implicit_type(self, name: str) -> Type:
        if name[0] in self.implicit:
            return self.resolve(self.implicit[name[0]])
        if self.host:
            return self.host.implicit_type(name)
        return INTEGER if "i" <= name[0] <= "n" else _DEFAULTS["real"]

    def resolve(self, spec: TypeSpec) -> Type:
        if spec.name.startswith("type "):
            found = self.find(spec.name.removeprefix("type "))
            return found.known if found and found.known and found.known.members else OTHER
        default = _DEFAULTS.get(spec.name, UNKNOWN)
        if not (spec.size or spec.kind):
            return default
        if default.is_floating and spec.size:
            return Type(default.category, spec.size // 2 if default.category is Category.COMPLEX else spec.size)
        return Type(default.category, self.kind(spec.kind)) if default.is_floating and spec.kind else default

    def kind(self, item: Expression) -> int | None:
        """The value of a kind parameter, in the usual ways of writing one."""
        item = item.parts[0] if item.shape is Shape.KEYWORD else item.core
        if item.shape is Shape.NUMBER:
            return int(item.word) if item.word.isdigit() else None
        if item.shape is Shape.NAME:
            found = self.find(item.word)
            if found and found.value:
                return found.scope.kind(found.value)
            return _KIND_NAMES.get(found.name if found else item.word)
        if item.shape is not Shape.CALL or len(item.parts) < 2:
            return None
        if item.word == "kind" and item.parts[1].shape is Shape.NUMBER:
            return self.number_type(item.parts[1].word).kind
        if item.word == "selected_real_kind" and len(item.parts) == 2 and item.parts[1].word != "r":
            digits = self.kind(item.parts[1])
            return digits and (4 if digits <= 6 else 8 if digits <= 15 else 10 if digits <= 18 else 16)
        digits = self.kind(item.parts[1]) if item.word == "selected_real_kind" and item.parts[1].word != "r" else None
        return 8 if digits and 6 < digits <= 15 else None

    def number_type(self, literal: str) -> Type:
        digits, _, kind = literal.partition("_")
        if not re.fullmatch(r"\d*\.\d*([edq].*)?|\d+[edq].*", digits):
            return INTEGER
        if kind:
            return Type(
                Category.REAL, self.kind(Expression(Shape.NUMBER if kind.isdigit() else Shape.NAME, 0, 0, kind))
            )
        return Type(Category.REAL, 8 if "d" in digits else 16 if "q" in digits else 4)

    def use(self, node: Node) -> None:
        module = next(word(child) for child in node.named_children if child.type == "module_name")
        listed = next((child for child in node.named_children if child.type == "included_items"), None)
        renamed = set()
        for item in (listed or node).named_children:
            if item.type == "use_alias":
                local, remote = map(word, item.named_children)
                self.imports[local] = module, remote
                renamed.add(remote)
            elif item.type == "identifier":
                self.imports[word(item)] = module, word(item)
        if not listed:
            self.used.append((module, renamed))

    def declare(self, node: Node) -> Iterator[tuple[Symbol, Expression]]:
        """Takes in a specification statement, and yields each name that it gives a first value, with that value."""
        children = node.named_children
        if node.type == "implicit_statement":
            self._set_implicit(children)
        elif node.type in ("public_statement", "private_statement"):
            self.public |= dict.fromkeys(map(word, children) if children else [""], node.type == "public_statement")
        elif node.type == "parameter_statement":
            for name, value in (child.named_children for child in children):
                symbol = self.symbol(word(name))
                symbol.value, symbol.is_given = expression(value), True
                yield symbol, symbol.value
        elif node.type == "common_statement":
            for child in children:
                for item in child.named_children if child.type == "variable_group" else [child]:
                    if item.type != "name":
                        self._declared(item, []).is_given = True
        elif node.type == "entry_statement":
            self.take_arguments(node)
        elif node.type in ("variable_declaration", "variable_modification"):
            yield from self._declare_entities(node)
        else:
            self.is_open = True

    def _declare_entities(self, node: Node) -> Iterator[tuple[Symbol, Expression]]:
        attributes = [word(child) for child in node.named_children if child.type == "type_qualifier"]
        spec = type_spec(node.child_by_field_name("type"))
        for item in node.children_by_field_name("declarator"):
            symbol = self._declared(item, attributes)
            symbol.spec = spec or symbol.spec
            if spec and (size := re.search(r"\* ?(\d+)$", word(item))) and item.type == "sized_declarator":
                symbol.spec = TypeSpec(spec.name, size=int(size[1]))
            symbol.is_own |= spec is not None and spec.name in ("procedure", "character")
            symbol.is_given |= item.type not in ("identifier", "sized_declarator")
            if item.type == "init_declarator":
                value = expression(item.named_children[-1])
                symbol.value = value if "parameter" in attributes else None
                yield symbol, value

    def _declared(self, item: Node, attributes: list[str]) -> Symbol:
        bounds = next(
            (attribute for attribute in attributes if attribute.startswith("dimension") and "(" in attribute), ""
        )
        while item.named_children:
            bounds = next((word(child) for child in item.named_children if child.type == "size"), bounds)
            item = item.named_children[0]
        symbol = self.symbol(word(item))
        symbol.has_open_end |= symbol.is_own and re.search(r"[(,:] ?[*1] ?\)$", bounds) is not None
        symbol.rank = _rank(bounds) if bounds else symbol.rank
        symbol.is_own |= bool(bounds) or "external" in attributes
        symbol.is_given |= not _GIVEN.isdisjoint(attributes)
        for access in {"public", "private"}.intersection(attributes):
            self.public[symbol.name] = access == "public"
        return symbol

    def take_arguments(self, header: Node) -> None:
        parameters = header.child_by_field_name("parameters")
        for item in parameters.named_children if parameters else ():
            symbol = self.symbol(word(item))
            symbol.is_own = symbol.is_given = True

    def _set_implicit(self, children: list[Node]) -> None:
        spec = TypeSpec("none")
        for child in children:
            if child.type == "none":
                self.implicit = dict.fromkeys(string.ascii_lowercase, spec)
            elif child.type == "implicit_range":
                letters = range(ord(word(child)[0]), ord(word(child)[-1]) + 1)
                self.implicit |= dict.fromkeys(map(chr, letters), spec)
            else:
                spec = type_spec(child) or spec


def type_spec(node: Node | None) -> TypeSpec | None:
    if not node:
        return None
    text = word(node).replace(" ", "")
    if node.type == "derived_type":
        return TypeSpec(f"type {word(node.child_by_field_name('name'))}")
    name, star, size = re.split(r"(\*|\(|$)", text, maxsplit=1)
    kind = node.child_by_field_name("kind")
    if star == "*" and size.isdigit():
        return TypeSpec(name, size=int(size))
    return TypeSpec(name, expression(kind.named_children[0]) if kind and kind.named_children else None)
