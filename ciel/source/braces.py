"""The conversions in an initialiser list. libclang shows a list as it was written, without them."""

from ciel.source import kinds, libclang
from ciel.source.libclang import Type, clang
from ciel.source.nodes import Node
from ciel.source.types import Sort


def element_sorts(braces: Node) -> list[tuple[Node, Sort]]:
    """Each value whose place is known, with the sort of that place."""
    whole = braces.type.handle
    members, found = libclang.field_types(whole), []
    uniform = _only_sort(braces, whole)
    for index, child in enumerate(braces.children):
        if child.kind == kinds.UNEXPOSED_EXPR and len(child.children) > 1:  # it has a designator
            named = [part for part in child.children if part.kind == kinds.MEMBER_REF]
            place = _only_sort(braces, named[-1].referenced.type.handle) if named else uniform
            child, members = child.children[-1], []
        elif index < len(members):
            place = braces.tree.sort_of(members[index])
            if place is Sort.OTHER and child.sort is not Sort.OTHER:  # inner braces are left out
                place, members = uniform, []
        else:
            place = uniform
        if child.kind != kinds.INIT_LIST_EXPR:
            found.append((child, place))
    return found


def _only_sort(node: Node, written: Type) -> Sort:
    """The sort of all the scalars in a type, if they have only one."""
    canonical = clang.getCanonicalType(written)
    element = clang.getArrayElementType(canonical)
    sorts = {_only_sort(node, part) for part in ([element] if element.kind else libclang.field_types(canonical))}
    return node.tree.sort_of(canonical) if not sorts else sorts.pop() if len(sorts) == 1 else Sort.OTHER
