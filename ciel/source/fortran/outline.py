"""Reads a unit in two passes: first its scopes and declarations, since a procedure may be called before it is defined,
and then its sites."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ciel.source.fortran import expressions
from ciel.source.fortran.expressions import Expression, Shape, UnreadableError, word
from ciel.source.fortran.lines import Form, Statement
from ciel.source.fortran.scopes import UNKNOWN, Category, Modules, Scope, Symbol, Type, TypeSpec, type_spec
from ciel.source.fortran.sites import Finder, Found, Widths
from ciel.source.fortran.syntax import Kind, Syntax, read_statement
from ciel.source.model import Format, FortranText, LeftOut, ParsedUnit, Region, Variable
from ciel.source.text import EXPANSION_LIMIT, SourceFile, Span

_EXECUTABLE = (Kind.ASSIGNMENT, Kind.ACTION, Kind.LOOP, Kind.BRANCH, Kind.OTHER_BRANCH, Kind.INNER)
_CLOSES = {
    Kind.END_SCOPE: Kind.UNIT,
    Kind.END_INTERFACE: Kind.INTERFACE,
    Kind.END_TYPE: Kind.TYPE,
    Kind.END_INNER: Kind.INNER,
    Kind.END_LOOP: Kind.LOOP,
    Kind.END_BRANCH: Kind.BRANCH,
    Kind.OTHER_BRANCH: Kind.BRANCH,
}
_FLAT = (Kind.ASSIGNMENT, Kind.ACTION, Kind.DECLARATION, Kind.INERT, Kind.USE)
"""They neither open nor close anything."""
_COMPUTES = re.compile(r"[-+*/<>]|\.[lg][te]\.")
_ERRORS_KEPT = 5


@dataclass
class Open:
    """A scope or a construct that has not ended yet."""

    kind: Kind
    scope: Scope
    function: str = ""
    regions: tuple[Region, ...] = ()
    label: str = ""
    """Of the statement that ends a loop."""
    has_procedures: bool = False


@dataclass
class Placed:
    syntax: Syntax
    within: Open
    is_atomic: bool = False
    initialised: Sequence[tuple[Symbol, Expression]] = ()
    inner: Scope | None = None
    """The scope in which it gives names to values."""


@dataclass
class Outline:
    """`others` finds the modules of other units."""

    statements: Sequence[Statement]
    form: Form
    others: Modules
    modules: dict[str, Scope] = field(default_factory=dict)
    """Those that it defines. A submodule is named `module:submodule`."""

    def __post_init__(self) -> None:
        self._open: list[Open] = []
        self.placed: list[Placed] = []
        """The executable statements, and the declarations that give values."""
        self.scoped: list[tuple[Syntax, Scope]] = []
        """Every statement but FORMAT."""
        self._unread: list[Placed] = []
        self._starts: list[int] = []
        is_atomic = False
        for index, statement in enumerate(self.statements):
            if statement.is_directive:
                is_atomic = re.search(r"\$(omp|acc)\W*atomic", statement.text, re.I) is not None
                continue
            expects = not self._open or self._open[-1].has_procedures
            syntax = read_statement(statement, self.form.is_fixed, expects)
            if not self._open:
                has_header = syntax.kind in (Kind.UNIT, Kind.PROCEDURE)
                self._starts.append(index + 1 if has_header else index)
                if not has_header:
                    self._open.append(Open(Kind.UNIT, Scope(self._module), "main", (("function", statement.start),)))
            self._take(syntax, is_atomic)
            is_atomic = False

    @property
    def executable(self) -> list[Placed]:
        """Those that can be edited."""
        return [placed for placed in self.placed if placed.syntax.statement.runs and not placed.initialised]

    def _module(self, name: str) -> Scope | None:
        return self.modules.get(name) or self.others(name)

    def _take(self, syntax: Syntax, is_atomic: bool) -> None:
        within = self._open[-1] if self._open else Open(Kind.UNIT, Scope(self._module))
        placed = Placed(syntax, within, is_atomic)
        try:
            if syntax.kind in (Kind.UNIT, Kind.PROCEDURE, Kind.BODY):
                self._open_scope(syntax, within)
            elif syntax.kind is Kind.UNKNOWN:
                self._unread.append(placed)
            else:
                self._specify(placed)
                if syntax.kind not in _FLAT:
                    self._nest(placed)
        except (UnreadableError, RecursionError):
            within.scope.is_open = True
            self._unread.append(placed)
        if syntax.kind is not Kind.INERT or not syntax.text.startswith("format"):
            self.scoped.append((syntax, within.scope))
        if syntax.kind in _EXECUTABLE or placed.initialised:
            self.placed.append(placed)
        label = syntax.statement.label.lstrip("0")
        while label and self._open and self._open[-1].label == label:
            self._open.pop()

    def _open_scope(self, syntax: Syntax, within: Open) -> None:
        if syntax.kind is Kind.BODY and within.kind is Kind.INTERFACE:
            return
        scope = Scope(self._module, within.scope if self._open else None)
        found = re.search(r"(?:function|subroutine|procedure) ([\w$]+)|([\w$]+)$", syntax.text)
        name = (found[1] or found[2]) if found else ""
        self._open.append(Open(Kind.UNIT, scope, syntax.spelled(name), (("function", syntax.statement.start),)))
        if parent := re.fullmatch(r"submodule\((\w+)(:\w+)?\)\w+", syntax.text.replace(" ", "")):
            scope.host = self._module(parent[1] + (parent[2] or ""))
            self.modules[f"{parent[1]}:{name}"], scope.is_open = scope, scope.host is None
        elif syntax.kind is Kind.UNIT and syntax.text.startswith("module"):
            self.modules[name], scope.saves_all = scope, True
        elif syntax.kind is Kind.BODY:  # its arguments are declared in its interface
            declared = within.scope.find(name)
            scope.symbols |= declared.result.scope.symbols if declared and declared.result else {}
            scope.is_open = True
        elif syntax.kind is Kind.PROCEDURE:
            symbol = within.scope.symbol(name)
            symbol.is_own = symbol.is_given = scope.is_open = True
            if within.kind is Kind.INTERFACE:
                scope.implicit = {letter: TypeSpec("none") for letter in within.scope.implicit}
            header = expressions.parse_header(syntax.text)
            named = [child.named_children[0] for child in header.named_children if child.type == "function_result"]
            symbol.result = scope.symbol(word(named[0]) if named else name)
            symbol.result.spec, symbol.result.is_own = type_spec(header.child_by_field_name("type")), True
            scope.symbols.setdefault(name, symbol)
            scope.take_arguments(header)
            scope.is_open = False

    def _specify(self, placed: Placed) -> None:
        syntax, scope = placed.syntax, placed.within.scope
        if syntax.kind is Kind.USE:
            scope.use(expressions.parse_statement(syntax.text))
        elif re.match(r"(save|data|equivalence)\b", syntax.text) and syntax.kind is Kind.INERT:
            scope.saved.update(re.findall(r"[a-z][\w$]*", syntax.text)[1:])
            scope.saves_all |= syntax.text.strip() == "save"
        elif syntax.kind is Kind.INCLUDE:
            scope.is_open = True
        elif syntax.kind is Kind.DECLARATION:
            is_binding = placed.within.kind is Kind.TYPE and placed.within.has_procedures
            if not is_binding and not (placed.within.kind is Kind.INTERFACE or "pass" in syntax.text.split("::")[0]):
                placed.initialised = list(scope.declare(expressions.parse_statement(syntax.text)))
        elif syntax.kind is Kind.ASSIGNMENT and (called := re.match(r"([\w$]+) ?\(", syntax.text)):
            known = scope.find(called[1])
            if not known or not known.is_own:  # a statement function, or an array of a module that was not read
                result = scope.type_of(called[1])
                own = scope.symbol(called[1])
                own.is_own = own.is_given = True
                own.known = result

    def _nest(self, placed: Placed) -> None:
        syntax, within, kind = placed.syntax, placed.within, placed.syntax.kind
        closed = _CLOSES.get(kind)
        if closed and any(item.kind is closed for item in self._open):
            while self._open.pop().kind is not closed:
                pass
            within = self._open[-1] if self._open else within
        region = "loop" if kind is Kind.LOOP else "block", syntax.statement.start
        opened = Open(kind, within.scope, within.function, (*within.regions, region))
        if kind is Kind.CONTAINS:
            within.has_procedures = True
        elif kind is Kind.INTERFACE:
            if generic := re.fullmatch(r"interface ([\w$]+)", syntax.text):
                symbol = within.scope.symbol(generic[1])
                symbol.is_own, symbol.known = True, symbol.known or UNKNOWN
            self._open.append(replace(opened, has_procedures=True))
        elif kind is Kind.TYPE:
            self._open.append(replace(opened, scope=_derived_type(syntax.text, within.scope)))
        elif kind is Kind.INNER:
            placed.inner = Scope(self._module, within.scope, is_construct=True)
            self._open.append(replace(opened, scope=placed.inner))
        elif kind is Kind.LOOP:
            label = re.compile(r"do 0*(\d+)").match(syntax.text, syntax.start)
            self._open.append(replace(opened, label=label[1] if label else ""))
        elif kind in (Kind.BRANCH, Kind.OTHER_BRANCH):
            self._open.append(replace(opened, kind=Kind.BRANCH))

    def unit(self, main: str, files: Mapping[str, SourceFile], widths: Widths) -> ParsedUnit:
        found, unread = Found(), list(self._unread)
        for placed in self.placed:
            count = len(found.sites)
            try:
                _find_sites(placed, widths, found)
            except (UnreadableError, RecursionError):
                del found.sites[count:]
                unread.append(placed)
        errors, unparsed = [], set()
        for placed in (item for item in unread if item.syntax.statement.file in files):
            statement = placed.syntax.statement
            span = _whole(statement, files[statement.file])
            found.left_out.append(LeftOut(statement.file, span, "Ciel does not understand this statement"))
            if placed.syntax.kind is not Kind.DECLARATION and _COMPUTES.search(placed.syntax.text):
                errors.append(f"{statement.file}:{statement.line}: Ciel does not understand this statement")
                unparsed.add((statement.file, placed.within.function))
        sites = {site.key: site for site in found.sites}
        variables = (
            Variable(file, name, Format.GENERIC, "", (0, 0), True, None, None, tuple(reads), tuple(writes))
            for (_, name, file), (reads, writes) in found.uses.items()
            if reads and writes
        )
        return ParsedUnit(
            main,
            files,
            sites=tuple(
                sorted(sites.values(), key=lambda site: (site.file, site.span[0], -site.span[1], site.operation))
            ),
            variables=tuple(variables),
            left_out=tuple(found.left_out),
            errors=tuple(errors[:_ERRORS_KEPT]),
            unparsed=frozenset(unparsed),
            fortran=OutlinedText(self.statements, self.form, self._starts, self),
        )


@dataclass(frozen=True)
class OutlinedText(FortranText):
    outline: Outline = field(compare=False)


def _find_sites(placed: Placed, widths: Widths, found: Found) -> None:
    syntax, within = placed.syntax, placed.within
    if not syntax.statement.runs:
        if not placed.initialised and _COMPUTES.search(syntax.text):
            raise UnreadableError
        return
    regions = (*within.regions, ("statement", syntax.statement.start))
    finder = Finder(syntax, within.scope, within.function, regions, widths, found)
    for symbol, value in placed.initialised if widths.narrower else ():
        finder.initialiser(symbol, value)
    for item in () if placed.initialised else syntax.expressions:
        finder.statement(item, placed.is_atomic)
        for named in item.parts[1:] if placed.inner and item.shape is Shape.CALL else ():
            if placed.inner and named.shape in (Shape.KEYWORD, Shape.NAME):
                own = finder.type_of(named) if syntax.text.startswith("associate", syntax.start) else UNKNOWN
                placed.inner.symbols[named.word] = Symbol(
                    placed.inner, named.word, is_own=True, is_given=True, known=own
                )


def _derived_type(text: str, scope: Scope) -> Scope:
    """Declares the type that `text` starts to define, and returns the scope of its members."""
    members = Scope(scope.modules, scope)
    if found := re.search(r"(?:::|^type) ?([\w$]+) ?(\(.*\))?$", text):
        symbol = scope.symbol(found[1])
        symbol.is_own, symbol.known = True, Type(Category.OTHER, members=members)
        if access := re.search(r", ?(public|private)\b", text):
            scope.public[found[1]] = access[1] == "public"
    if base := re.search(r"extends ?\( ?([\w$]+)", text):
        members.symbols[""] = members.symbols[base[1]] = Symbol(scope, base[1], TypeSpec(f"type {base[1]}"))
    return members


def _whole(statement: Statement, file: SourceFile) -> Span:
    if statement.runs:
        return statement.span(len(statement.text) - len(statement.text.lstrip()), len(statement.text))
    lines = file.text.splitlines(keepends=True)[: statement.line]
    end = sum(map(len, lines))
    return (end - len(lines[-1])) * EXPANSION_LIMIT, (end - 1) * EXPANSION_LIMIT
