"""Finds a function in the user's sources, and reads its signature."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ciel.errors import CielError
from ciel.hunt.function import MOST_ARGUMENTS, Function, Parameter, Scalar
from ciel.instrument.dialect import Dialect
from ciel.source import kinds
from ciel.source.nodes import Node, Trait, Tree
from ciel.source.parse import open_tree
from ciel.source.text import SourceFile
from ciel.toolchain.unit import SUFFIXES, Unit

_PLAIN_FUNCTIONS = (kinds.FUNCTION_DECL, kinds.CXX_METHOD)
_INTEGER = re.compile(r"_Bool|bool|((un)?signed )?(char|short|int|long|long long)")
_REQUEST = re.compile(r"\s*(?:::)?([\w$]+(?:::[\w$]+)*)\s*(<[\w\s:,<>-]*>)?\s*(?:\(([\w\s:,&]*)\))?\s*")
_WRAP = "Write a function of floats and doubles that calls it and returns one value, and search that"
_INSTANCE = "ciel_instance"


@dataclass(frozen=True)
class _Declaration:
    name: str
    unit: Unit
    result: str
    parameters: tuple[tuple[str, str], ...]
    """The name and the type of each."""
    on_device: bool
    defined: bool
    needs_object: bool
    is_template: bool

    @property
    def types(self) -> tuple[str, ...]:
        return tuple(spelled for _, spelled in self.parameters)

    @property
    def request(self) -> str:
        return f"{self.name}({', '.join(self.types)})"

    def objection(self) -> str | None:
        if self.needs_object:
            return "it is a member function, which needs an object"
        for name, spelled in self.parameters:
            if not _scalar(spelled):
                return f"its parameter {name} has the type '{spelled}', and Ciel varies float, double and integers"
        if self.result not in ("float", "double"):
            return f"it returns '{self.result}', not float or double"
        if not 1 <= len(self.parameters) <= MOST_ARGUMENTS:
            return f"it has {len(self.parameters)} parameters, and Ciel varies 1 to {MOST_ARGUMENTS}"
        return None


class Sources:
    """Reads each unit at most once, but for a template's instance."""

    def __init__(self, units: Sequence[tuple[Unit, Dialect]]) -> None:
        self._dialects = dict(units)
        self._read: dict[tuple[Unit, str], tuple[list[_Declaration], list[str]]] = {}

    def find(self, request: str) -> tuple[Function, list[str]] | None:
        """`request` is like `f`, `space::f`, `f<float>` or `f(float, int)`. Also returns the overloads passed over."""
        if not (parts := _REQUEST.fullmatch(request)):
            raise CielError(f"cannot read --function {request!r}; write it like f, space::f, 'f<float>' or 'f(float)'")
        name, arguments, types = parts.groups()
        named = self._named(name)
        found = [item for item in named if not item.is_template and not arguments]
        wanted = None if types is None else tuple(_plain(word) for word in types.split(","))
        if not any(wanted in (None, item.types) for item in found):
            found += self._instances(named, arguments or ("<float>" if wanted and "float" in wanted else "<double>"))
        if not found:
            return None
        matching = [item for item in found if wanted in (None, item.types)]
        if not matching:
            raise CielError(f"no overload is {request}; choose one of {_listed(found)}")
        chosen, others = self._choose(name, matching)
        parameters = tuple(Parameter(n, _scalar(t) or Scalar.DOUBLE, t) for n, t in chosen.parameters)
        unit = chosen.unit
        function = Function(
            chosen.name, parameters, Scalar(chosen.result), unit.language, chosen.on_device, unit.source
        )
        return function, [item.request for item in others]

    def absence(self, request: str) -> CielError:
        names = sorted({item.name for found, _ in self._read.values() for item in found})
        near = difflib.get_close_matches(request, names, n=1)
        advice = f"did you mean {near[0]}?" if near else f"found: {', '.join(names[:12]) or 'none'}"
        advice += f" and {len(names) - 12} more" if names[12:] and not near else ""
        files = ", ".join(unit.spelled for unit in list(self._dialects)[:8])
        return CielError(f"there is no function {request} in {files} or the math library; {advice}{self._doubts()}")

    def _doubts(self) -> str:
        errors = [error for _, errors in self._read.values() for error in errors]
        return f"\n  part of the source could not be read: {errors[0]}" if errors else ""

    def _named(self, name: str) -> list[_Declaration]:
        """From the first unit that defines it, else from the first that declares it."""
        declared: list[_Declaration] = []
        word = name.rpartition("::")[2].encode()
        # A header comes last: a source that includes it would define the function a second time.
        for unit in sorted(
            self._dialects, key=lambda u: (u.source.suffix not in SUFFIXES, word not in u.source.read_bytes())
        ):
            found = [item for item in self._declarations(unit) if f"::{item.name}".endswith(f"::{name}")]
            found = [item for item in found if item.name == name] or found
            if any(item.defined for item in found):
                return found
            declared = declared or found
        return declared

    def _instances(self, named: Sequence[_Declaration], arguments: str) -> Iterator[_Declaration]:
        for unit, name in dict.fromkeys((item.unit, item.name) for item in named if item.is_template):
            if not (found := self._declarations(unit, name + arguments)):
                raise CielError(
                    f"cannot make one function of {name}{arguments}; give every argument of the template, "
                    f"as in --function '{name}<double, 3>'{self._doubts()}"
                )
            yield from found

    def _choose(self, name: str, found: Sequence[_Declaration]) -> tuple[_Declaration, list[_Declaration]]:
        usable = [item for item in found if not item.objection()]
        if not usable:
            raise CielError(f"cannot search {found[0].request}: {found[0].objection()}. {_WRAP}{self._doubts()}")
        best = [item for item in usable if {item.result, *item.types} == {"double"}] or usable
        if len(best) > 1:
            raise CielError(f"{name} names several functions; give --function one of {_listed(usable)}")
        return best[0], [item for item in usable if item is not best[0]]

    def _declarations(self, unit: Unit, instance: str = "") -> list[_Declaration]:
        if (unit, instance) not in self._read:
            dialect = self._dialects[unit]
            result = _parse(unit, dialect.flags() or [], instance)
            if result[1] and (flags := dialect.flags(toolkit=True)):
                result = min(result, _parse(unit, flags, instance), key=lambda parsed: len(parsed[1]))
            self._read[unit, instance] = result
        return self._read[unit, instance][0]


def _listed(found: Sequence[_Declaration]) -> str:
    return ", ".join(f"'{item.request}'" for item in found)


def _parse(unit: Unit, flags: Sequence[str], instance: str) -> tuple[list[_Declaration], list[str]]:
    """With `instance`, only that instance of a template, which a function added to the source makes."""
    text = unit.source.read_bytes()
    if instance:
        text += f"\n\nvoid {_INSTANCE}() {{ (void)sizeof(&{instance}); }}\n".encode()
    path = unit.source.resolve()
    with open_tree(path, flags, path.parent, [SourceFile(path.name, path, text.decode("latin-1"))]) as tree:
        functions = callable_functions(tree)
        if instance:
            found = [_declaration(node, unit, instance) for node in _referred_to(functions[-1])][:1]
        else:
            found = [_declaration(node, unit, node.qualified_name) for node in functions]
        # The last declaration of a function is its definition, as a rule, and has the best names.
        distinct = {(item.name, item.types, item.is_template): item for item in found}
        return list(distinct.values()), [message for _, _, message in tree.errors]


def callable_functions(tree: Tree) -> list[Node]:
    """Those that a name alone picks out: no constructor, and no member of a class template."""
    named = (node for node in tree.functions() if node.kind in (*_PLAIN_FUNCTIONS, kinds.FUNCTION_TEMPLATE))
    return [node for node in named if node.scope.kind not in kinds.CLASS_TEMPLATES]


def _referred_to(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.kind == kinds.DECL_REF_EXPR and child.referenced.kind in _PLAIN_FUNCTIONS:
            yield child.referenced
        yield from _referred_to(child)


def _declaration(node: Node, unit: Unit, name: str) -> _Declaration:
    defined = node.definition.kind in kinds.FUNCTIONS
    node = node.definition if defined else node
    return _Declaration(
        name,
        unit,
        _plain(node.result_type.spelling),
        tuple((item.name or f"arg{n}", _plain(item.type.spelling)) for n, item in enumerate(node.parameters, 1)),
        on_device=any(child.kind == kinds.CUDADEVICE_ATTR for child in node.children),
        defined=defined,
        needs_object=node.kind == kinds.CXX_METHOD and not node.has(Trait.STATIC_METHOD),
        is_template=node.kind == kinds.FUNCTION_TEMPLATE,
    )


def _plain(spelled: str) -> str:
    """A constant value, or a reference to one, is passed as the value is."""
    spelled = " ".join(spelled.split())
    constant = re.fullmatch(r"const ([\w ]+?) ?&?|volatile ([\w ]+)", spelled)
    return constant[1] or constant[2] if constant else spelled


def _scalar(spelled: str) -> Scalar | None:
    if spelled in ("float", "double"):
        return Scalar(spelled)
    return Scalar.INTEGER if _INTEGER.fullmatch(spelled) else None
