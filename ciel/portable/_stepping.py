"""Finds the device functions that may *step*: make a volatile access, or call a warp function that takes no mask.

The compiler reports the volatile accesses themselves. This only decides where marks of progress are worth having, so it
goes by names and errs towards too many.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ciel.portable._text import NAME, Text

_MASKLESS = {
    *(b"__activemask", b"coalesced_threads", b"__ballot", b"__any", b"__all"),
    *(b"__shfl", b"__shfl_up", b"__shfl_down", b"__shfl_xor"),
}
_CALLED = re.compile(rb"(\w+)\s*(?:<[^(){};]*>\s*)?\(")
_DECLARED = re.compile(rb"(?:(?<=\w)\s|[*&>,])\s*([A-Za-z_]\w*)\s*(?=[=,:\[({)]|\Z)")
_TYPE_PARAMETER = re.compile(rb"\b(?:class|typename)[\s.]+(\w+)")
_PIECE = re.compile(rb"([^{};]*)([{};])")


@dataclass(frozen=True)
class Stepping:
    uses_volatile: bool
    suspects: dict[int, frozenset[bytes]]
    """By the opening brace of each function that may step, the words by which it may."""


@dataclass(frozen=True)
class _Function:
    opening: int
    head: bytes
    body: bytes
    names: frozenset[bytes]
    """What stands before a parenthesis in its head: its own name, among others."""
    mentions: frozenset[bytes]


def find_stepping(text: Text, qualifiers: Sequence[int]) -> Stepping:
    """`qualifiers` are the offsets of `__global__` and `__device__`."""
    has_volatile = not all(text.is_in_system_header(at) for at in text.words(b"volatile"))
    if not has_volatile and not any(any(text.words(word)) for word in _MASKLESS):
        return Stepping(False, {})
    functions = list(_functions(text, qualifiers))
    volatiles = _with_declared({b"volatile"}, _outside_functions(text) if has_volatile else ())
    stepping = _with_callers(volatiles | _MASKLESS, functions)
    callers = [function for function in functions if not stepping.isdisjoint(function.mentions)]
    # A template steps if it is given a volatile pointer, which its own text does not show.
    templates = _templates_called(callers, functions)
    stepping.update(name for function in templates for name in function.names)
    return Stepping(
        any(not volatiles.isdisjoint(function.mentions) for function in functions),
        {function.opening: _suspects(function, stepping, function in templates) for function in (*callers, *templates)},
    )


def _functions(text: Text, qualifiers: Sequence[int]) -> Iterator[_Function]:
    for at in qualifiers:
        if not (braces := text.body(at)):
            continue
        head, body = text.code[text.declaration_start(at) : braces[0]], text.code[braces[0] : braces[1] + 1]
        if b";" in body and not re.search(rb"\bconst(expr|eval)\b", head):
            names = frozenset(_CALLED.findall(head)) - {b"__attribute__"}
            yield _Function(braces[0], head, body, names, frozenset(NAME.findall(head + body)))


def _outside_functions(text: Text) -> Iterator[bytes]:
    """The program's own declarations of types, members and globals."""
    is_body: list[bool] = []
    for piece in _PIECE.finditer(text.code, text.start):
        if piece[2] == b"{":
            is_body.append(text.opens_a_body(piece.start(2)))
        elif piece[2] == b"}":
            del is_body[-1:]
        elif not any(is_body) and not piece[1].rstrip().endswith(b")") and not text.is_in_system_header(piece.start(2)):
            yield piece[1]


def _with_declared(words: set[bytes], declarations: Iterable[bytes]) -> set[bytes]:
    """`words`, and the names declared with them or with such a name."""
    found = set(words)
    for declaration in declarations:
        if not found.isdisjoint(NAME.findall(declaration)):
            found.update(_DECLARED.findall(declaration))
    return found


def _with_callers(words: set[bytes], functions: Sequence[_Function]) -> set[bytes]:
    """`words`, and the names of the functions that mention them or such a function."""
    mentioning = defaultdict(list)
    for function in functions:
        for word in function.mentions:
            mentioning[word].append(function)
    found, waiting = set(words), list(words)
    while waiting:
        for caller in mentioning.pop(waiting.pop(), ()):
            found |= caller.names
            waiting += caller.names
    return found


def _templates_called(callers: Sequence[_Function], functions: Sequence[_Function]) -> set[_Function]:
    named = defaultdict(list)
    for function in functions:
        if b"__global__" not in function.head and re.search(rb"\b(class|typename|auto)\b", function.head):
            for name in function.names:
                named[name].append(function)
    found, waiting = set(), [word for caller in callers for word in caller.mentions]
    while waiting:
        for template in named.pop(waiting.pop(), ()):
            found.add(template)
            waiting += template.mentions
    return found


def _suspects(function: _Function, stepping: set[bytes], is_template: bool) -> frozenset[bytes]:
    words = stepping & function.mentions
    if is_template:
        words |= {b"auto", *_TYPE_PARAMETER.findall(function.head)}
    parameters = function.head.partition(b"(")[2].split(b",")
    return frozenset(_with_declared(words, [*parameters, *(piece for piece, _ in _PIECE.findall(function.body))]))
