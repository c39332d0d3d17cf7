"""Whether text that a macro has a part in can be patched without changing what some use of the macro means."""

from collections.abc import Iterable, Iterator, Sequence

from ciel.source import lexer
from ciel.source.macros import Macro, read_macro
from ciel.source.model import Form, ParsedUnit, Site
from ciel.source.written import Written

_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_BEFORE = {*_OPENING, "}", ",", ";", "=", "+=", "-=", "*=", "/=", "?", ":", "return"}
_AFTER = {*_CLOSING, ",", ";", ":"}
_LOOSER_THAN_PRODUCTS = {"+", "-", "<", ">", "<=", ">=", "==", "!=", "&&", "||"}


def objection(unit: ParsedUnit, site: Site, written: Written, texts: Iterable[str]) -> str | None:
    """Why it cannot. `texts` are all of the project's files: a use under another `#if` counts too."""
    text = unit.files[written.file].text
    words = lexer.words(text[slice(*written.span)])
    if expansion := unit.files[site.file].expansion_at(site.span[0]):
        strings = ("".join(word.split()) for word in lexer.words(expansion.text) if word.startswith('"'))
        if any("".join(words) in string for string in strings):
            return "a macro also prints its text"
    if not written.in_macro:
        return None
    begin, end = next((at, last) for at, last, _ in lexer.directives(text) if at < written.span[0] < last)
    name, *_ = list(lexer.tokens(text, begin, end))[2:]
    macro = read_macro(text, name.start(), end)
    # Without parentheses, `a * b` is not a product in every use: not in `MUL(x + 1, y)`, and not in `1 / MUL(x, y)`.
    exposed = set(_outside_brackets(words)) & set(macro.parameters or ())
    is_call = site.form in (Form.CALL, Form.ALGORITHM, Form.CONSTANT) or bool(site.lanes and site.lanes.vector)
    is_enclosed = is_call or lexer.is_atomic(" ".join(words))
    body = len(lexer.words(text[name.start() : end])) - len(macro.body)
    starts_body = not is_enclosed and len(lexer.words(text[name.start() : written.span[0]])) == body
    ends_body = not is_enclosed and not lexer.words(text[written.span[1] : end])
    looser = _LOOSER_THAN_PRODUCTS if site.operation in ("mul", "div") else set()
    may_precede, may_follow = _BEFORE | looser, _AFTER | looser | {"?"}
    if site.form is Form.COMPOUND:  # a statement, as a rule, whose right side takes in any argument whole
        may_precede, may_follow = _BEFORE | {")", "else"}, _AFTER
        exposed &= set(lexer.words(text[slice(*written.operands[0])]))
    for before, arguments, after in (use for other in texts for use in _uses(other, macro)):
        is_cut = (starts_body and before not in may_precede) or (ends_body and after not in may_follow)
        if is_cut or any(not arguments.get(parameter) for parameter in exposed):
            return f"the macro {macro.name} lacks parentheses that a use of it needs; add them, and run Ciel again"
    return None


def _outside_brackets(words: Sequence[str]) -> Iterator[str]:
    depth = 0
    for word in words:
        depth += (word in _OPENING) - (word in _CLOSING)
        if not depth and word not in _CLOSING:
            yield word


def _uses(text: str, macro: Macro) -> Iterator[tuple[str, dict[str, bool], str]]:
    """For each: the word before it, whether each argument holds together as a name does, and the word after it."""
    if macro.name not in text:
        return
    directives = list(lexer.directives(text))
    tokens = list(lexer.tokens(text))
    words = [*(token[0] for token in tokens), ""]
    for index, token in enumerate(tokens):
        if token[0] != macro.name or words[index - 1] in ("define", "undef", "ifdef", "ifndef", "defined"):
            continue
        around = next(((at, last) for at, last, _ in directives if at < token.start() < last), None)
        length = 0
        if macro.parameters is not None:
            length = (lexer.closing(words[n] for n in range(index + 1, len(words))) or -1) + 1
        arguments = _arguments(words[index + 2 : index + length])
        # In another macro's body, a bare name may be a parameter, and what follows its end is unknown.
        tight = [_is_tight(argument, in_body=around is not None) for argument in arguments]
        is_last = around is not None and tokens[index + length].end() >= around[1]
        following = "" if is_last else words[index + length + 1]
        yield words[index - 1], dict(zip(macro.parameters or (), tight, strict=False)), following


def _arguments(words: Sequence[str]) -> list[list[str]]:
    found: list[list[str]] = [[]]
    depth = 0
    for word in words:
        depth += (word == "(") - (word == ")")
        if word == "," and not depth:
            found.append([])
        else:
            found[-1].append(word)
    return found


def _is_tight(argument: Sequence[str], in_body: bool) -> bool:
    outside = list(_outside_brackets(argument))
    if in_body:
        return not outside
    return all(word in (".", "->", "::") or word[-1].isalnum() or word[-1] in "_." for word in outside)
