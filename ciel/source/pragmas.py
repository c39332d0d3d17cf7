"""Statements whose form OpenMP or OpenACC prescribes."""

from ciel.source import kinds, lexer
from ciel.source.layout import FileLayout
from ciel.source.library import SYMBOLS
from ciel.source.model import Form
from ciel.source.recognise import Operation

_REACH = 4096


def _pragma_before(file: FileLayout, offset: int) -> tuple[list[str], list[str]]:
    """The words of the last pragma, and those from there to `offset`. It often stands in an `#ifdef _OPENMP`."""
    last = directive = file.directive_before(offset)
    if directive and directive[2][:1] == ["endif"]:
        directive = file.directive_before(directive[0])
        if directive and last and lexer.words(file.text[directive[1] : last[0]][:_REACH]):
            return [], []
    if not last or not directive or directive[2][:1] != ["pragma"] or offset - last[1] > _REACH:
        return [], []
    return directive[2][1:], lexer.words(file.text[last[1] : offset]) if directive[2][1:2] in (["omp"], ["acc"]) else []


def follows_atomic(file: FileLayout, offset: int) -> bool:
    pragma, between = _pragma_before(file, offset) if "atomic" in file.pragma_words else ([], [])
    return pragma[1:2] == ["atomic"] and ("}" if between[:1] == ["{"] else ";") not in between


def shapes_atomic(file: FileLayout, operation: Operation) -> bool:
    """Whether it is part of the frame `x op= ...` or `x = x op ...` of an atomic statement."""
    if not follows_atomic(file, operation.node.begin):
        return False
    user, child = operation.node.user
    levels = 0
    while user and kinds.is_expression(user.kind):
        symbol, operands = user.operation
        if user.kind == kinds.COMPOUND_ASSIGNMENT_OPERATOR:
            return child is operands[0]
        levels += symbol in SYMBOLS or user.kind == kinds.CALL_EXPR
        user, child = user.user
    return levels < (2 if operation.form is Form.CONVERSION else 1)


def steers_parallel_loop(file: FileLayout, operation: Operation) -> bool:
    """Whether it is the test or the step of a loop that a directive shares out."""
    user, child = operation.node.user
    if not user or user.kind != kinds.FOR_STMT or child is user.children[-1]:
        return False
    pragma, between = _pragma_before(file, user.begin)
    return pragma[:1] in (["omp"], ["acc"]) and (not between or "collapse" in pragma)
