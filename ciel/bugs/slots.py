"""Slots: the variables, members, allocations and results that a function may leave uninitialised."""

import re
from collections.abc import Iterator

from ciel.bugs import syntax
from ciel.bugs.syntax import Fault, Node, Spot, Tree, ask, span, type_name, type_of
from ciel.promote.edits import Replace, Wrap
from ciel.source import kinds, lexer, libclang
from ciel.source.libclang import Cursor, clang

NUMBER = "CIEL_SLOT"
"""Stands for the slot's number in its edits."""
HEAP = "the memory from "
_NEW_EXPR = 134
_AUTOMATIC = (1, 6)
_ALLOCATORS = {"malloc", "realloc", "aligned_alloc", "posix_memalign"}
_DEEPEST, _MOST_MEMBERS = 3, 64


def slots(tree: Tree, function: Node, is_c: bool) -> Iterator[Spot]:
    if function.kind == kinds.CONSTRUCTOR:
        yield from _members(tree, function)
    if is_c:
        yield from _result(function)
    for node in function.descendants():
        if node.kind == kinds.COMPOUND_STMT:
            for statement in node.children:
                if statement.kind == kinds.DECL_STMT and statement.text.endswith(";"):
                    yield from _locals(tree, statement)
        elif _allocates(node) and node.is_written:
            mark = Wrap(span(*node.extent), f"(ciel_allocating({NUMBER}), ", ")")
            yield node.spot(Fault.UNINITIALISED, node.extent[0], HEAP + node.quoted(), mark)


def _allocates(node: Node) -> bool:
    return node.kind == _NEW_EXPR or (node.kind == kinds.CALL_EXPR and node.name in _ALLOCATORS)


def _filling(path: str, untouched: bool) -> str:
    return f" if (CIEL_IS_PLAIN({path})) CIEL_FILL{'_UNTOUCHED' * untouched}({path}, {NUMBER}); else {{}}"


def _locals(tree: Tree, statement: Node) -> Iterator[Spot]:
    text, end = statement.file.source.text, statement.extent[1]
    for node in statement.children:
        if node.kind != kinds.VAR_DECL or clang.Cursor_getStorageClass(node.cursor) not in _AUTOMATIC:
            continue
        if clang.Cursor_hasVarDeclGlobalStorage(node.cursor) or not _is_bare(tree, node.cursor):
            continue
        # A later declarator of the same statement may write to it.
        untouched = node.name in lexer.words(text[node.extent[1] : end])
        for path, sure in _parts(tree, node.cursor, node.name, _DEEPEST):
            filling = _filling(path, untouched or not sure)
            if type_of(node.cursor).kind == syntax.ARRAYS[1]:
                filling = filling.replace(f"CIEL_IS_PLAIN({path})", "1")
            yield node.spot(Fault.UNINITIALISED, node.offset, f"`{path}`", Replace(span(end, end), filling))


def _is_bare(tree: Tree, declaration: Cursor) -> bool:
    """Whether it is written out, and with no initialiser. libclang shows a default construction as one."""
    if not (file := tree.file_of(declaration)):
        return False
    node = Node(declaration, file, "")
    words = lexer.words(re.sub(r"\[[^=;]*\]", "", file.source.text[node.offset : node.extent[1]]))
    return words[:1] == [node.name] and not {"=", "{", "(", ":"} & set(words) and not file.macro_around(node.offset)


def _parts(tree: Tree, declaration: Cursor, path: str, depth: int) -> Iterator[tuple[str, bool]]:
    """What default initialisation leaves alone in it, and whether no constructor can have written there."""
    kind = type_of(declaration)
    if clang.isConstQualifiedType(kind):
        return
    is_plain = bool(ask("isPODType", kind))
    if kind.kind == syntax.RECORD and depth and (fields := _fields(tree, ask("getTypeDeclaration", kind), is_plain)):
        for member in fields:
            for part, sure in _parts(tree, member, f"{path}.{libclang.spelling(member)}", depth - 1):
                yield part, sure and is_plain
    elif is_plain or kind.kind in (*syntax.DEPENDENT, syntax.ARRAYS[1]):
        yield path, True


def _fields(tree: Tree, record: Cursor, is_plain: bool) -> list[Cursor]:
    """Those without an initialiser; none if the record is better taken whole, or is its constructors' business."""
    if record.kind == kinds.UNION_DECL:
        return []
    members = libclang.children(record)
    if any(member.kind == kinds.CONSTRUCTOR and not ask("CXXMethod_isDefaulted", member) for member in members):
        return []
    fields = [member for member in members if member.kind == kinds.FIELD_DECL]
    bare = [member for member in fields if _is_bare(tree, member) and not ask("Cursor_isBitField", member)]
    return [] if is_plain and not len(fields) == len(bare) <= _MOST_MEMBERS else bare


def _members(tree: Tree, constructor: Node) -> Iterator[Spot]:
    record, body = clang.getCursorSemanticParent(constructor.cursor), constructor.children[-1]
    head = constructor.file.source.text[constructor.offset : body.extent[0]]
    owner = libclang.spelling(record)
    delegates = re.search(rf"(?<!:):\s*{re.escape(owner)}\b", lexer.one_line(head))
    if record.kind == kinds.UNION_DECL or delegates or not body.text.startswith("{"):
        return
    named = {child.name for child in constructor.children if child.kind == kinds.MEMBER_REF}
    start = body.extent[0] + 1
    for member in libclang.children(record):
        name = libclang.spelling(member)
        if member.kind == kinds.FIELD_DECL and name not in named and _is_bare(tree, member):
            for path, _ in _parts(tree, member, name, _DEEPEST):
                filling = Replace(span(start, start), _filling(f"this->{path}", True))
                subject = f"the member `{path}`, which this constructor leaves out,"
                yield constructor.spot(Fault.UNINITIALISED, constructor.offset, subject, filling)


def _result(function: Node) -> Iterator[Spot]:
    """In C, falling off a function's end is a fault only if the result is used, so it is one more unset value."""
    body, result = function.children[-1], clang.getCanonicalType(ask("getCursorResultType", function.cursor))
    returns = body.children and body.children[-1].kind == kinds.RETURN_STMT
    if result.kind != syntax.VOID and not returns and function.name != "main" and body.text.endswith("}"):
        end = body.extent[1] - 1
        text = (
            f"{{ __typeof__({type_name(result)}) ciel_result; CIEL_FILL(ciel_result, {NUMBER}); return ciel_result; }}"
        )
        subject = f"the result of `{function.name}`, which reaches its end without a return,"
        yield function.spot(Fault.RETURN, end, subject, Replace(span(end, end), text))
