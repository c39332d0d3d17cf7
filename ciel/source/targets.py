"""The type that a conversion in a template converts to, in words that are right in every instantiation, seen or not."""

import re

from ciel.source import kinds, lexer, libclang
from ciel.source.layout import FileLayout
from ciel.source.libclang import clang
from ciel.source.nodes import Node, library_call
from ciel.source.placing import Placed
from ciel.source.types import Sort

FIXED = ""


def target_type(file: FileLayout, conversion: Node, placed: Placed, function: Node | None) -> str | None:
    """`FIXED` when the type cannot depend on the instantiation, and None when it has no name."""
    user, child = conversion.user
    if user and user.kind == kinds.INIT_LIST_EXPR and placed.span == placed.operands[0]:
        return None
    if conversion.kind in kinds.CASTS or (user and user.kind in kinds.CASTS):
        lead = lexer.one_line(file.text[placed.span[0] : placed.operands[0][0]])
        found = re.fullmatch(r"static_cast ?<(.+)> ?\(|\((.+)\)|([^()]+)\(", lead)
        return next(filter(None, found.groups())) if found else None
    if not user:
        return None
    symbol, operands = user.operation
    if symbol == "=" and child is operands[1] and not file.uses_at(operands[0].begin):
        return f"__decltype({lexer.one_line(file.text[operands[0].begin : operands[0].end])})"
    if user.kind == kinds.VAR_DECL:
        return f"__decltype({user.name})"
    if user.kind == kinds.RETURN_STMT and function and function.kind in kinds.FUNCTIONS:
        pattern = clang.getSpecializedCursorTemplate(function.cursor)
        written = libclang.text(clang.getTypeSpelling(clang.getCursorResultType(pattern)))
        return written if written.isidentifier() and written != "auto" else None
    if user.kind == kinds.CALL_EXPR and user.name.endswith("printf") and library_call(user):
        return FIXED
    return FIXED if conversion.sort is Sort.BOOL and user.kind != kinds.CALL_EXPR else None
