"""Expands one use of a project's macro, so that the operations in it have text of their own to rewrite.

Macros of the system and the command line are left standing, since the two sides may define them differently.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ciel.source import lexer
from ciel.source.text import EXPANSION_LIMIT, OWN_TEXT, Expansion, Places, Scope

_DEPTH_LIMIT = 100
ENDS_USE = "CIEL_LINE_ENDS_USE"
"""A macro for the one thing that compilers expand differently: 1 where `__LINE__` in a macro's body is the last line of
the use, as in clang, and 0 where it is the first, as in gcc."""


class UnexpandableError(Exception):
    """Writing the expansion out would not mean the same as the use."""


@dataclass(frozen=True, slots=True)
class _Token:
    text: str
    spaced: bool = False
    origin: int | None = None
    """Its offset in the file, for a token that was written in the use's arguments."""
    places: Places = field(default_factory=dict)
    hidden: frozenset[str] = frozenset()
    """The macros whose expansion it came from, which it cannot start again."""
    stale: bool = False
    """A macro left standing where the preprocessor would have expanded it by now."""


@dataclass(frozen=True)
class Macro:
    name: str
    parameters: tuple[str, ...] | None
    variadic: bool
    body: tuple[_Token, ...]
    file: str
    """Empty unless it is one of the user's."""


def _lex(text: str, begin: int, end: int, written_here: bool) -> list[_Token]:
    found, last = [], begin
    for token in lexer.tokens(text, begin, end):
        origin = token.start() if written_here else None
        spaced = bool(lexer.SPLICE.sub("", text[last : token.start()]))
        found.append(_Token(lexer.SPLICE.sub("", token[0]), spaced, origin, {OWN_TEXT: token.span()}))
        last = token.end()
    return found


def read_macro(text: str, begin: int = 0, end: int | None = None, file: str = "") -> Macro:
    """From the text after `#define`."""
    name, *rest = _lex(text, begin, len(text) if end is None else end, written_here=False)
    if not rest or rest[0].text != "(" or rest[0].spaced:
        return Macro(name.text, None, False, tuple(rest), file)
    close = [token.text for token in rest].index(")")
    listed = "".join(token.text for token in rest[1:close])
    parameters = tuple(part.removesuffix("...") or "__VA_ARGS__" for part in listed.split(",") if part)
    return Macro(name.text, parameters, listed.endswith("..."), tuple(rest[close + 1 :]), file)


class Expander:
    """`lookup` gives the project's macro of a name at the place of use; `is_foreign` knows every other macro."""

    def __init__(self, lookup: Callable[[str], Macro | None], is_foreign: Callable[[str], bool]) -> None:
        self._lookup, self._is_foreign = lookup, is_foreign
        self._work = self._use = 0

    def expand(self, text: str, begin: int, end: int) -> Expansion:
        self._use = begin
        result = self._scan(_lex(text, begin, end, written_here=True), 0)
        while result and self._lookup(result[-1].text) and (further := _arguments_end(text, end)):
            end = further  # it ends in the name of a macro, whose arguments follow the use
            result = self._scan(_lex(text, begin, end, written_here=True), 0)
        if any(lexer.directives(text[begin:end])) or any(item.stale and item.text == "__COUNTER__" for item in result):
            raise UnexpandableError
        result = [_keep_line(token, text, begin, end) if token.text == "__LINE__" else token for token in result]
        origins, offset = [], 1
        for token, following in zip(result, [*result[1:], None], strict=False):
            macro = self._lookup(token.text)
            if macro and (macro.parameters is None or (following and following.text == "(")):
                raise UnexpandableError  # it refers to itself, and the compiler would expand it once more
            if token.origin is not None:
                origins.append((offset, token.origin, len(token.text)))
            offset += len(token.text) + 1
        if offset >= EXPANSION_LIMIT:
            raise UnexpandableError
        written_out = f" {' '.join(token.text for token in result)} "
        return Expansion(begin, end, written_out, tuple(origins), tuple(token.places for token in result))

    def _scan(self, tokens: Sequence[_Token], depth: int) -> list[_Token]:
        if depth > _DEPTH_LIMIT:
            raise UnexpandableError
        pending, done = list(reversed(tokens)), []
        while pending:
            self._work += 1
            if self._work > EXPANSION_LIMIT:
                raise UnexpandableError
            token = pending.pop()
            macro = None if token.text in token.hidden else self._lookup(token.text)
            if not macro or (macro.parameters is not None and not (pending and pending[-1].text == "(")):
                done.append(token)
                continue
            arguments: dict[str, list[_Token]] = {}
            close = token
            if macro.parameters is not None:
                arguments, close = _take_arguments(macro, pending)
            scope = Scope(self._use, self._work, macro.file)
            body = [replace(part, places={scope: part.places[OWN_TEXT]}) for part in macro.body]
            body = self._substitute(macro, body, arguments, depth)
            hidden = (token.hidden & close.hidden) | {macro.name}
            use = {key: (span[0], close.places[key][1]) for key, span in token.places.items() if key in close.places}
            body = [replace(p, hidden=p.hidden | hidden, places={**use, **p.places}) for p in body if p.text]
            if body:
                body[0] = replace(body[0], spaced=token.spaced)
            pending += reversed(body)
        return done

    def _substitute(
        self, macro: Macro, body: Sequence[_Token], arguments: dict[str, list[_Token]], depth: int
    ) -> list[_Token]:
        """A token with no text holds the place of an empty argument, for `##`."""
        variable = macro.parameters[-1] if macro.variadic and macro.parameters else None
        result: list[_Token] = []
        index, pasting = 0, False
        while index < len(body):
            token = body[index]
            index += 1
            following = body[index].text if index < len(body) else ""
            if token.text == "##" and result:
                pasting = True
                continue
            if token.text == "#" and following in arguments:
                piece = [self._stringify(arguments[following])]
                index += 1
            elif token.text == "__VA_OPT__" and variable:
                close = index + (lexer.closing(part.text for part in body[index:]) or 0)
                present = self._scan(arguments[variable], depth + 1)
                piece = self._substitute(macro, body[index + 1 : close], arguments, depth) if present else []
                index = close + 1
            elif token.text not in arguments:
                piece = [token]
            elif pasting and token.text == variable and result[-1].text == ",":
                piece, pasting = arguments[variable], False  # GNU: the comma goes when no argument follows it
                if not piece:
                    result.pop()
            elif pasting or following == "##":
                piece = arguments[token.text]
            else:
                expanded = self._scan(arguments[token.text], depth + 1)
                piece = [replace(part, stale=True, places={**part.places, **token.places}) for part in expanded]
            first, *rest = piece or [_Token("")]
            result += [self._paste(result.pop(), first) if pasting else replace(first, spaced=token.spaced), *rest]
            pasting = False
        return result

    def _require_expanded(self, tokens: Sequence[_Token]) -> None:
        if any(token.stale and token.text.isidentifier() and self._is_foreign(token.text) for token in tokens):
            raise UnexpandableError

    def _paste(self, left: _Token, right: _Token) -> _Token:
        self._require_expanded((left, right))
        return _Token(left.text + right.text, left.spaced)

    def _stringify(self, tokens: Sequence[_Token]) -> _Token:
        self._require_expanded(tokens)
        text = ""
        for token in tokens:
            quoted = token.text.endswith(('"', "'"))
            text += " " * (token.spaced and bool(text))
            text += token.text.replace("\\", "\\\\").replace('"', '\\"') if quoted else token.text
        return _Token(f'"{text}"')


def _keep_line(token: _Token, text: str, begin: int, end: int) -> _Token:
    """The expansion is written on the use's first line."""
    lines = len(lexer.NEWLINE.findall(text, begin, end if token.origin is None else token.origin))
    return _Token(f"(__LINE__+{lines}{f'*{ENDS_USE}' if token.origin is None else ''})") if lines else token


def _arguments_end(text: str, offset: int) -> int | None:
    close = lexer.closing(token[0] for token in lexer.tokens(text, offset))
    return close and next(itertools.islice(lexer.tokens(text, offset), close, None)).end()


def _take_arguments(macro: Macro, pending: list[_Token]) -> tuple[dict[str, list[_Token]], _Token]:
    """Pops `( ... )` off the reversed `pending`. Returns each parameter's tokens, and the closing parenthesis."""
    names = macro.parameters or ()
    pending.pop()
    groups: list[list[_Token]] = [[]]
    depth = 0
    while pending:
        token = pending.pop()
        if token.text == ")" and depth == 0:
            return {name: groups[n] if n < len(groups) else [] for n, name in enumerate(names)}, token
        depth += (token.text == "(") - (token.text == ")")
        if token.text == "," and depth == 0 and not (macro.variadic and len(groups) == len(names)):
            groups.append([])
        else:
            groups[-1].append(token)
    raise UnexpandableError
