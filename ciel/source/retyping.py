"""Whether the types at a site are the same however its file is built.

They may not be if they come from a typedef, a template, `auto`, a macro, or a declaration under `#if ... #else`.
A patch must then leave the types to the compiler.
"""

from dataclasses import dataclass

from ciel.source import kinds
from ciel.source.layout import FileLayout
from ciel.source.model import Format, Site
from ciel.source.nodes import Node, Tree
from ciel.source.text import EXPANSION_LIMIT, Span

_ALTERNATIVES = ("else", "elif", "elifdef", "elifndef")


@dataclass(frozen=True)
class FixedTypes:
    operands: bool = False
    target: bool = False
    """For a conversion, of the type that it converts to."""


def fixed_types(tree: Tree, site: Site) -> FixedTypes:
    node = _node_of(tree, site)
    if not node or site.format is Format.GENERIC:
        return FixedTypes()
    return FixedTypes(all(map(_is_fixed, node.descendants())), _is_target_fixed(node))


def _span(node: Node, file: FileLayout) -> Span:
    return file.source.position(node.begin), file.source.position(node.end)


def _node_of(tree: Tree, site: Site) -> Node | None:
    """The outermost expression within its text."""
    stack = [Node(cursor, None, tree) for cursor in tree.layout.declarations]
    while stack:
        node = stack.pop()
        if node.kind in kinds.SCOPES:
            stack += node.children
        elif node.file and node.file.source.name == site.file:
            begin, end = _span(node, node.file)
            if kinds.is_expression(node.kind) and (begin, end) == site.span:
                return node
            if begin <= site.span[0] and site.span[1] <= end:
                stack += node.children
    return None


def _is_target_fixed(conversion: Node) -> bool:
    user, child = conversion.user
    if conversion.kind in kinds.CASTS:
        return _is_fixed(conversion)
    if user and user.kind == kinds.RETURN_STMT:
        while user and user.kind not in (*kinds.FUNCTIONS, kinds.LAMBDA_EXPR):
            user = user.parent
    if not user:
        return False
    if user.kind == kinds.VAR_DECL or user.kind in kinds.FUNCTIONS:
        return _is_declared_fixed(user)
    if user.kind in kinds.CASTS:
        return _is_fixed(user)
    if user.kind == kinds.CALL_EXPR and not user.operation[0]:
        # Another type could also choose another overload.
        is_c_function = user.referenced.kind == kinds.FUNCTION_DECL and user.referenced.qualified_name == user.name
        return is_c_function and _is_declared_fixed(user.referenced)
    others = [operand for operand in user.operation[1] if operand is not child]
    return bool(others) and all(_is_fixed(node) for operand in others for node in operand.descendants())


def _is_fixed(node: Node) -> bool:
    """Of one node, apart from its operands."""
    if not kinds.is_expression(node.kind) or node.is_implicit:
        return True
    if node.kind in kinds.NAMES:
        return (
            not node.has_type_alias
            and not _has_macro(node, node.begin, node.end)
            and _is_declared_fixed(node.referenced)
        )
    if node.kind in kinds.CASTS and node.expressions:
        return not node.has_type_alias and not _has_macro(node, node.begin, node.expressions[-1].begin)
    return node.kind not in kinds.LITERALS or not _has_macro(node, node.begin, node.end)


def _is_declared_fixed(declaration: Node) -> bool:
    if declaration.has_type_alias:
        return False
    if not (file := declaration.file):
        return True
    if any(_has_macro(item, item.begin, item.offset) for item in (declaration, *declaration.parameters)):
        return False
    conditionals = [(at, words[0]) for at, _, words in file.directives if words and _is_conditional(words[0])]
    before = [word for at, word in conditionals if at < declaration.begin]
    after = [word for at, word in conditionals if at > declaration.begin]
    return not any(word in _ALTERNATIVES for word in (*before[-1:], *after[:1]))


def _is_conditional(word: str) -> bool:
    return word.startswith("if") or word in (*_ALTERNATIVES, "endif")


def _has_macro(node: Node, begin: int, end: int) -> bool:
    """Whether a macro's use, expanded or not, has a part in the text between two offsets."""
    if not (file := node.file):
        return False
    first, last = file.source.position(begin), file.source.position(max(end, begin + 1))
    uses = [(file.source.position(use.begin), file.source.position(use.end)) for use in file.uses]
    uses += [(item.begin * EXPANSION_LIMIT, item.end * EXPANSION_LIMIT) for item in file.source.expansions]
    return any(start < last and first < stop for start, stop in uses)
