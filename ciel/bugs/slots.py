"""The variables, members, allocations and results that a function may leave uninitialised.

Each gets a slot: a number, under which native/table.h looks up the byte to fill it with.
"""

import re
from collections.abc import Iterator

from ciel.bugs.suspects import Fault, Suspect, quoted, span, suspect
from ciel.promote.edits import Replace, Wrap
from ciel.source import kinds, lexer
from ciel.source.nodes import Node, Trait
from ciel.source.placing import has_own_text

NUMBER = "CIEL_SLOT"
"""Stands for the slot's number in its edits."""
HEAP = "the memory from "
_ALLOCATORS = {"malloc", "realloc", "aligned_alloc", "posix_memalign"}
_DEEPEST, _MOST_MEMBERS = 3, 64


def slots(function: Node, is_c: bool) -> Iterator[Suspect]:
    if function.kind == kinds.CONSTRUCTOR:
        yield from _members(function)
    if is_c:
        yield from _result(function)
    for node in function.descendants():
        if node.kind == kinds.COMPOUND_STMT:
            for statement in node.children:
                if statement.kind == kinds.DECL_STMT and statement.text.endswith(";"):
                    yield from _locals(statement)
        elif _allocates(node) and has_own_text(node):
            mark = Wrap(span(node), f"(ciel_allocating({NUMBER}), ", ")")
            yield suspect(node, Fault.UNINITIALISED, node.begin, HEAP + quoted(node), mark)


def _allocates(node: Node) -> bool:
    return node.kind == kinds.CXX_NEW_EXPR or (node.kind == kinds.CALL_EXPR and node.name in _ALLOCATORS)


def _filling(path: str, maybe_written: bool) -> str:
    return f" if (CIEL_IS_PLAIN({path})) CIEL_FILL{'_UNTOUCHED' if maybe_written else ''}({path}, {NUMBER}); else {{}}"


def _locals(statement: Node) -> Iterator[Suspect]:
    for node in statement.children:
        if node.kind != kinds.VAR_DECL or not node.is_automatic or not _is_bare(node):
            continue
        # A later declarator of the same statement may write to it.
        is_named_later = node.name in lexer.words(statement.text[node.end - statement.begin :])
        for path, sure in _parts(node, node.name, _DEEPEST):
            filling = _filling(path, is_named_later or not sure)
            if node.type.has_variable_length:
                filling = filling.replace(f"CIEL_IS_PLAIN({path})", "1")
            edit = Replace(span(statement, statement.end), filling)
            yield suspect(node, Fault.UNINITIALISED, node.offset, f"`{path}`", edit)


def _is_bare(declaration: Node) -> bool:
    """Whether it is written out, and with no initialiser. libclang shows a default construction as one."""
    file = declaration.file
    if not file or file.uses_at(declaration.offset):
        return False
    words = lexer.words(re.sub(r"\[[^=;]*\]", "", file.text[declaration.offset : declaration.end]))
    return words[:1] == [declaration.name] and not {"=", "{", "(", ":"} & set(words)


def _parts(declaration: Node, path: str, depth: int) -> Iterator[tuple[str, bool]]:
    """What default initialisation leaves alone in it, and whether no constructor can have written there."""
    kind = declaration.type
    if kind.is_const:
        return
    if kind.is_record and depth and (fields := _fields(declaration.record, kind.is_plain_data)):
        for member in fields:
            for part, sure in _parts(member, f"{path}.{member.name}", depth - 1):
                yield part, sure and kind.is_plain_data
    elif kind.is_plain_data or kind.is_dependent or kind.has_variable_length:
        yield path, True


def _fields(record: Node, is_plain: bool) -> list[Node]:
    """Those without an initialiser; none if the record is better taken whole, or is its constructors' business."""
    constructors = [member for member in record.children if member.kind == kinds.CONSTRUCTOR]
    if record.kind == kinds.UNION_DECL or not all(member.has(Trait.DEFAULTED) for member in constructors):
        return []
    fields = [member for member in record.children if member.kind == kinds.FIELD_DECL]
    bare = [member for member in fields if _is_bare(member) and not member.has(Trait.BIT_FIELD)]
    return [] if is_plain and not len(fields) == len(bare) <= _MOST_MEMBERS else bare


def _members(constructor: Node) -> Iterator[Suspect]:
    record, body = constructor.scope, constructor.children[-1]
    head = constructor.text[constructor.offset - constructor.begin : body.begin - constructor.begin]
    delegates = re.search(rf"(?<!:):\s*{re.escape(record.name)}\b", lexer.one_line(head))
    if record.kind == kinds.UNION_DECL or delegates or not body.text.startswith("{"):
        return
    named = {child.name for child in constructor.children if child.kind == kinds.MEMBER_REF}
    for member in record.children:
        if member.kind == kinds.FIELD_DECL and member.name not in named and _is_bare(member):
            for path, _ in _parts(member, member.name, _DEEPEST):
                filling = Replace(span(body, body.begin + 1), _filling(f"this->{path}", True))
                subject = f"the member `{path}`, which this constructor leaves out,"
                yield suspect(constructor, Fault.UNINITIALISED, constructor.offset, subject, filling)


def _result(function: Node) -> Iterator[Suspect]:
    """In C, falling off a function's end is a fault only if the result is used, so it is one more unset value."""
    body, result = function.children[-1], function.result_type
    returns = body.children and body.children[-1].kind == kinds.RETURN_STMT
    if not result.is_void and not returns and function.name != "main" and body.text.endswith("}"):
        text = f"{{ __typeof__({result.name}) ciel_result; CIEL_FILL(ciel_result, {NUMBER}); return ciel_result; }}"
        subject = f"the result of `{function.name}`, which reaches its end without a return,"
        yield suspect(function, Fault.RETURN, body.end - 1, subject, Replace(span(body, body.end - 1), text))
