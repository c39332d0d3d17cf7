"""Finds the local scalars whose type can be widened: those that are only ever read and assigned."""

import contextlib
from dataclasses import dataclass, field

from ciel.source import kinds, lexer, library
from ciel.source.layout import FileLayout
from ciel.source.libclang import clang
from ciel.source.library import SYMBOLS
from ciel.source.model import Binding, Operand, Variable, Write
from ciel.source.nodes import Node
from ciel.source.placing import Placer, UnplacedError
from ciel.source.pragmas import follows_atomic
from ciel.source.recognise import FORMATS
from ciel.source.text import Span
from ciel.source.types import Sort

_WIDENED = (Sort.FLOAT, Sort.DOUBLE, Sort.HALF, Sort.DEPENDENT)
_NOT_PLAIN = {"static", "extern", "volatile", "constexpr", "thread_local", "__shared__", "__attribute__", "decltype"}
_NOT_PLAIN |= {"#", "(", "[", "..."}


@dataclass
class _Candidate:
    file: FileLayout
    node: Node
    owner: Node
    uses: list[Node] = field(default_factory=list)


def operand_of(file: FileLayout, node: Node, span: Span) -> Operand:
    _, begin, end = node.core.extent
    core = (begin, end) if span[0] <= begin < end <= span[1] else span
    at_macro = file.uses_at(span[0]) or file.uses_at(span[1] - 1)  # other flags may define it differently
    binding = Binding.LOOSE if at_macro else _binding(node)
    format = FORMATS.get(node.sort)
    return Operand(file.span(*span), file.span(*core), format, node.has_effects, node.is_literal, binding)


def _binding(node: Node) -> Binding:
    while node.is_implicit:
        node = node.children[0]
    symbol, operands = node.operation
    if symbol in ("*", "/") and len(operands) == 2:
        return Binding.PRODUCT
    is_call = node.kind == kinds.CALL_EXPR and not node.name.startswith("operator")
    return Binding.PRIMARY if is_call or node.kind in kinds.PRIMARY else Binding.LOOSE


class Variables:
    def __init__(self, placer: Placer) -> None:
        self._placer = placer
        self._candidates: dict[int, _Candidate] = {}

    def declare(self, file: FileLayout, node: Node, owner: Node) -> None:
        """`owner` is the function or lambda that holds it."""
        if file.repeated or node.sort not in _WIDENED:
            return
        if not clang.isVolatileQualifiedType(clang.getCursorType(node.cursor)):
            self._candidates[node.identity] = _Candidate(file, node, owner)

    def use(self, node: Node, owner: Node | None) -> None:
        """With no `owner`, or another than the variable's, the use is one that widening would break."""
        key = node.referenced.identity
        if candidate := self._candidates.get(key):
            if candidate.owner is owner and node.extent[0] == candidate.node.extent[0]:
                candidate.uses.append(node)
            else:
                del self._candidates[key]

    def finish(self) -> list[Variable]:
        found = []
        for candidate in self._candidates.values():
            with contextlib.suppress(UnplacedError):
                found.append(self._variable(candidate))
        self._candidates.clear()
        return [variable for variable in found if variable.writes]

    def _variable(self, candidate: _Candidate) -> Variable:
        file, node = candidate.file, candidate.node
        name = node.name
        at = node.offset
        if not name or file.uses_at(at):
            raise UnplacedError
        reads: list[Span] = []
        writes = self._initialiser(file, node)
        for use in candidate.uses:
            self._add_use(file, use, reads, writes)
        if node.kind == kinds.PARM_DECL:
            brace = candidate.owner.children[-1].begin
            old_style = (
                next(lexer.tokens(file.text, at + len(name)))[0] not in (",", ")", "=") or ";" in file.text[at:brace]
            )
            if old_style or file.text[brace : brace + 1] != "{" or any(use.begin < brace for use in candidate.uses):
                raise UnplacedError
            specifier, lead, first = lexer.one_line(file.text[node.begin : at]), (at, at + len(name)), True
            comma, body = None, file.source.position(brace + 1)
        else:
            (specifier, lead, first, comma), body = _declaration(file, node, at), None
        words = lexer.words(specifier)
        if _NOT_PLAIN.intersection(words) or ("auto" in words and node.sort not in (Sort.FLOAT, Sort.DOUBLE)):
            raise UnplacedError
        return Variable(
            file.source.name,
            name,
            FORMATS[node.sort],
            specifier,
            file.span(*lead),
            first,
            comma and file.span(*comma),
            body,
            tuple(dict.fromkeys(reads)),
            tuple(dict.fromkeys(writes)),
        )

    def _initialiser(self, file: FileLayout, node: Node) -> list[Write]:
        value = node.related(clang.Cursor_getVarDeclInitializer(node.cursor))
        if node.kind == kinds.PARM_DECL or not kinds.is_expression(value.kind) or value.extent == node.extent:
            return []
        if value.kind == kinds.INIT_LIST_EXPR:
            if not value.children:
                return []
            value = value.children[0]
        _, begin, end = value.extent
        if lexer.words(file.text[node.begin : begin])[-1:] not in (["="], ["{"], ["("]):
            raise UnplacedError
        if not value.is_literal:
            self._placer.require_own_text(file, node, (value,))
        if any(use.begin < begin for use in file.uses_at(begin)) or any(use.end > end for use in file.uses_at(end - 1)):
            raise UnplacedError
        return [Write(operand_of(file, value, (begin, end)))]

    def _add_use(self, file: FileLayout, node: Node, reads: list[Span], writes: list[Write]) -> None:
        self._placer.require_own_text(file, node)
        if file.text[node.begin : node.end] != node.name:
            raise UnplacedError
        user, child = node.user
        symbol, operands = user.operation if user else ("", [])
        assigns = symbol == "=" or (symbol[:-1] in SYMBOLS and symbol.endswith("="))
        if user and assigns and child is operands[0]:
            placed = self._placer.place_assignment(file, user)
            if follows_atomic(file, placed.span[0]):
                raise UnplacedError
            value = operand_of(file, operands[1], placed.operands[1])
            operator = file.span(*placed.operator) if symbol != "=" else None
            writes.append(Write(value, file.span(*placed.span), operator, symbol[:-1], not user.is_discarded))
        elif _is_read(node, user, symbol):
            reads.append(file.span(*node.extent[1:]))
        else:
            raise UnplacedError


def _is_read(node: Node, user: Node | None, symbol: str) -> bool:
    while node.parent and node.parent.kind == kinds.PAREN_EXPR:
        node = node.parent
    if node.parent and node.parent.is_implicit:
        return True
    # A template shows no loads, so only uses that cannot bind a reference count.
    if user is None:
        return False
    if symbol:
        return symbol not in ("&", "++", "--", ",", ">>") and user.sort is Sort.DEPENDENT
    if user.kind == kinds.CALL_EXPR:
        takes_values = library.operation_of(user.name) not in (None, "sincos") or user.name == "printf"
        return takes_values and user.sort is Sort.DEPENDENT
    if user.kind == kinds.VAR_DECL or user.kind in kinds.CASTS:
        return user.sort is not Sort.OTHER
    return user.kind == kinds.RETURN_STMT


def _declaration(file: FileLayout, node: Node, at: int) -> tuple[str, Span, bool, Span | None]:
    """The specifier, the `lead`, whether it is the first declarator, and the comma after it."""
    statement = node.parent
    if not statement or statement.kind != kinds.DECL_STMT or not statement.parent:
        raise UnplacedError
    siblings = statement.children
    in_block = statement.parent.kind == kinds.COMPOUND_STMT
    if not (in_block or (statement.parent.kind == kinds.FOR_STMT and len(siblings) == 1)):
        raise UnplacedError
    if any(sibling.kind != kinds.VAR_DECL for sibling in siblings):
        raise UnplacedError
    begin = statement.begin
    first_name = siblings[0].offset
    specifier = lexer.one_line(file.text[begin:first_name]).partition("*")[0].rstrip("&( ")
    if lexer.words(file.text[at : node.end][:256])[1:2] not in ([], ["="], ["("], ["{"]):
        raise UnplacedError
    index = siblings.index(node)
    before = list(lexer.tokens(file.text, siblings[index - 1].end, at)) if index else []
    after = next(lexer.tokens(file.text, node.end))
    if (index and [token[0] for token in before] != [","]) or after[0] not in ",;":
        raise UnplacedError
    return specifier, before[0].span() if index else (begin, at), not index, after.span() if after[0] == "," else None
