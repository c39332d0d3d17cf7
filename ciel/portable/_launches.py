"""Rewrites `kernel<<<shape>>>(arguments)` as `(configure(shape), kernel(arguments))`.

The call stays an ordinary call, so overloads, deduction, default arguments and conversions are the compiler's
business and each argument is evaluated once. The kernel itself picks up the shape and starts its threads.
"""

import re
from collections.abc import Iterator

from ciel.portable._text import Edit, Text

_OPEN = re.compile(rb"<<\s*<(?!<)")
_IN_SHAPE = re.compile(rb">\s*>\s*>\s*\(|<<\s*<|[][(){};]")
_ONE_THREAD = re.compile(rb"[\s(]*1[\s)]*,[\s(]*1[\s)]*(,|>\s*>\s*>)")
_LAUNCH_FUNCTIONS = (b"cudaLaunchKernel", b"cudaLaunchCooperativeKernel")
_VOID_POINTER = rb"\s*(?:const\s+)?void\s*(?:const\s*)?\*\s*"
_CAST_TO_VOID = re.compile(rb"\w+\s*\([\s(]*?(\(%s\)|reinterpret_cast\s*<%s>)" % (_VOID_POINTER, _VOID_POINTER))
_LAYOUT = re.compile(rb"\n(?:#[^\n]*)?")
_STATEMENT_WORDS = {b"if", b"else", b"for", b"while", b"do", b"switch", b"return", b"constexpr"}


def launch_edits(text: Text) -> Iterator[Edit]:
    for chevrons in _OPEN.finditer(text.code, text.start):
        if text.word_before(text.before(chevrons.start())) == b"operator":
            continue
        start = _kernel_start(text, chevrons.start())
        close, arguments = _shape_end(text, chevrons.end())
        if start == chevrons.start() or close < 0:
            raise text.error(
                chevrons.start(), "cannot read this launch. Write it as kernel<<<grid, block>>>(arguments)."
            )
        kernel = _LAYOUT.sub(b" ", text.raw[start : chevrons.start()])
        yield start, chevrons.end(), b"(::ciel_host::configure(" + _layout(text, start, chevrons.end())
        yield close, arguments, b"), " + kernel + _layout(text, close, arguments)
        end = text.closing(arguments)
        yield end, end + 1, b"))"
    # The kernel's type is what tells how to unpack its arguments.
    for at in _launch_calls(text):
        if cast := _CAST_TO_VOID.match(text.code, at):
            yield cast.start(1), cast.end(1), _layout(text, *cast.span(1))


def _launch_calls(text: Text) -> list[int]:
    return [at for name in _LAUNCH_FUNCTIONS for at in text.words(name)]


def launches_one_thread(text: Text) -> bool:
    """Whether every launch is written `<<<1, 1>>>`, so that no threads can race."""
    shapes = (_ONE_THREAD.match(text.code, chevrons.end()) for chevrons in _OPEN.finditer(text.code, text.start))
    return all(shapes) and not _launch_calls(text)


def _layout(text: Text, start: int, end: int) -> bytes:
    return b"".join(_LAYOUT.findall(text.raw, start, end))


def _shape_end(text: Text, at: int) -> tuple[int, int]:
    """The offsets of `>>>` and of the `(` after it. The last such pair counts: `f<A<B<C>>>()` may come earlier."""
    found = (-1, -1)
    while (token := _IN_SHAPE.search(text.code, at)) and token[0][-1:] in b"([{":
        if token[0].startswith(b">"):
            found = (token.start(), token.end() - 1)
        at = text.closing(token.end() - 1) + 1
    return found


def _kernel_start(text: Text, start: int) -> int:
    """Walks back over a postfix expression such as `::a::k<T, 2>`, `(*p)` or `table[i].kernel`."""
    code = text.code
    while True:
        end = text.before(start)
        last = code[end - 1 : end]
        if last in (b")", b"]", b">"):
            opening = _opening(text, end - 1)
            if opening < 0 or (last == b")" and _ends_a_prefix(text, opening, end)):
                return start
            start = opening
            continue
        word = text.word_before(end)
        if not word or word in _STATEMENT_WORDS:
            return start
        start = end - len(word)
        end = text.before(start)
        if text.word_before(end) == b"template":
            end = text.before(end - len(b"template"))
        joint = next((joint for joint in (b"::", b"->", b".") if code.endswith(joint, 0, end)), None)
        if joint is None:
            return start
        start = end - len(joint)


def _ends_a_prefix(text: Text, opening: int, end: int) -> bool:
    """Whether these parentheses are a cast to void or the head of `if (...)` and its kin."""
    word = text.word_before(text.before(opening))
    return word in _STATEMENT_WORDS - {b"else", b"do", b"return"} or text.code[opening + 1 : end - 1].strip() == b"void"


def _opening(text: Text, closing: int) -> int:
    code, nested, angles = text.code, 0, 0
    for at in range(closing, text.start - 1, -1):
        char = code[at]
        if char in b")]}":
            nested += 1
        elif char in b"([{":
            nested -= 1
        elif nested:
            continue
        elif char == ord(";"):
            break
        elif char == ord(">") and code[at - 1] != ord("-") and code[at + 1] != ord("="):
            angles += 1
        elif char == ord("<") and code[at - 1] != ord("<") and code[at + 1] not in b"<=":
            angles -= 1
        if nested < 0:
            break
        if nested == angles == 0:
            return at
    return -1
