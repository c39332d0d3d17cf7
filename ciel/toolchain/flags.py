"""Splits a compiler's command line into flags, each with its value and in one spelling.

flags = read(["--ftz", "true", "-Xcompiler", "-fopenmp -DN=4"], NVCC_SYNTAX)
[flag.text for flag in unwrapped(flags)] == ["-ftz=true", "-fopenmp", "-DN=4"]
"""

import os
import re
import shlex
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ciel.errors import CielError

NOTHING = r"(?!)"
"""The pattern that no flag matches."""
LEVEL = r"-O(\d|s|z|g|fast)?"
_LEVELS = {"-O": 1, "-O1": 1, "-Og": 1, "-Os": 2, "-Oz": 2, "-O2": 2, "-O3": 3, "-O4": 3, "-Ofast": 4, "-fast": 4}

_ONE_WORD = r"-[IDULlJB]"
_TWO_WORDS = r"-(isystem|iquote|idirafter|include-pch|include|imacros|isysroot|MF|MT|MQ|odir)"
_LANGUAGE = r"=?(c|c\+\+|cu|cuda|hip|none|f77|f95|assembler)(-header|-with-cpp|-cpp-\w+)?$"
_ATTACHED = re.compile(rf"{_ONE_WORD}|{_TWO_WORDS}|-o(?!penmp|pt-|netrip)|-x(?={_LANGUAGE})=?|-W[lp],|-h(?!e[al]p|ip)")
_SEPARATE = rf"{_TWO_WORDS}|-(o|x|X[\w-]+|mllvm|target|u|T|z|e|module|iprefix|fintrinsic-modules-path)"
_SEPARATE += r"|-(h|assume|target-feature|target-cpu|cxx-isystem|dumpdir|dumpbase)"
_WRAPPERS = r"-Xcompiler|-Xclang|-Xarch_\w+|-Wp,"
_LIST_ITEM = re.compile(r'(?:"[^"]*"|\\,|[^,])+')
_RESPONSE_WORD = re.compile(r"""(?:\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^\s\\])+""", re.DOTALL)
_RESPONSE_QUOTE = re.compile(r"""\\(.)|"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'""", re.DOTALL)
_MOST_RESPONSE_FILES = 2000


@dataclass(frozen=True)
class Syntax:
    """How flags take values. By default as gcc, Intel, NVIDIA HPC and Cray do, since `ftn` may be any of them."""

    assigned: str = r"-std|--param|--sysroot|-fp-model|-fp-speculation|-tp|-arch|-gpu"
    """Flags that take a value, either after `=` or as the next word."""
    lists: str = r"-h|-assume|-gpu"
    """Flags whose value is a list with commas."""
    names: Mapping[str, str] = field(default_factory=lambda: {"--std": "-std"})
    """The usual name of each flag that has several."""


@dataclass(frozen=True)
class Flag:
    """A flag with its value, or an input. Two are equal however they were typed."""

    plain: tuple[str, ...]
    """Its usual spelling, which is gcc's wherever gcc has one."""
    words: tuple[str, ...] = field(compare=False)
    """As it was typed."""
    held: tuple["Flag", ...] = ()
    """The flags that a wrapper passes on, or one for each item of a list."""
    wrapper: str = ""
    """The flag that passed it on, such as `-Xcompiler`."""

    @property
    def text(self) -> str:
        return " ".join(self.plain)

    def matches(self, pattern: str) -> bool:
        return bool(re.fullmatch(pattern, self.text, re.DOTALL))

    def reaches(self, on_device: bool) -> bool:
        """Whether it applies to device code, or else to host code."""
        if self.wrapper in ("-Xcompiler", "-Xarch_host"):
            return not on_device
        return on_device or not self.wrapper.startswith("-Xarch_")


def read(words: Sequence[str], syntax: Syntax, cwd: Path | None = None) -> list[Flag]:
    """With `cwd`, response files are replaced by their flags."""
    rest = deque(expand(words, cwd) if cwd else words)
    flags = []
    while rest:
        flags.append(_take(rest, syntax, cwd))
    return flags


def unwrapped(flags: Iterable[Flag]) -> Iterator[Flag]:
    """With each wrapper and list replaced by what it holds."""
    for flag in flags:
        yield from unwrapped(flag.held) if flag.held else [flag]


def as_typed(flags: Iterable[Flag]) -> tuple[str, ...]:
    return tuple(word for flag in flags for word in flag.words)


def subject(text: str) -> str:
    """What a flag sets. Of two flags with one subject, such as `-fwrapv` and `-fno-wrapv`, the later overrules."""
    if re.match("-std=(c|gnu|iso)", text):
        return "-std++" if "++" in text else "-std"
    if "prefix-map" in text or not re.match(r"-([fmDU]|no-|prec-|rdc)", text):
        return text
    return re.sub(r"^(-[fm]?)no-", r"\1", re.sub("^-U", "-D", text)).partition("=")[0]


def _take(rest: deque[str], syntax: Syntax, cwd: Path | None) -> Flag:
    typed = [rest.popleft()]
    name, value = _name_and_value(typed[0], syntax)
    if value is None and _takes_value(name, syntax) and rest:
        value = rest.popleft()
        typed.append(value)
    if value is None:
        if name.startswith("-") and name not in syntax.names and rest and _is_no_input(rest[0], cwd):
            typed.append(rest.popleft())  # a flag that Ciel does not know, with its value: `-diag-disable 10441`
        return Flag((name, *typed[1:]), tuple(typed))
    items = [value]
    if name in ("-Wl,", "-Wp,") or re.fullmatch(syntax.lists, name):
        items = [item.replace("\\,", ",") for item in _LIST_ITEM.findall(value)]
        if name in ("-Xcompiler", "-Xlinker"):  # nvcc hands these to a shell
            items = shlex.split(" ".join(items))
    if re.fullmatch(_WRAPPERS, name):
        if items and _takes_value(items[-1], Syntax()) and len(rest) > 1 and rest[0] == typed[0]:
            typed += [rest.popleft(), rest.popleft()]  # as in `-Xclang -include -Xclang x.h`
            items.append(typed[-1])
        held = [replace(flag, wrapper=name) for flag in unwrapped(read(items, Syntax(), cwd))]
        return Flag((name, *items), tuple(typed), tuple(held))
    name = name.replace("-Wl,", "-Xlinker")
    each = tuple(Flag(_spelled(name, item), tuple(typed)) for item in items)
    return each[0] if len(each) == 1 else Flag((name, value), tuple(typed), each)


def _is_no_input(word: str, cwd: Path | None) -> bool:
    return bool(re.fullmatch(r"\w[\w=,:+-]*|[\d.]+", word)) and not (cwd and (cwd / word).is_file())


def _name_and_value(word: str, syntax: Syntax) -> tuple[str, str | None]:
    name, equals, value = word.partition("=")
    name = syntax.names.get(name, name)
    if equals and re.fullmatch(syntax.assigned, name):
        return name, value
    if word not in syntax.names and not _takes_value(word, syntax) and (start := _ATTACHED.match(word)):
        return start[0].rstrip("="), word[start.end() :]
    return syntax.names.get(word, word), None


def _takes_value(name: str, syntax: Syntax) -> bool:
    return bool(re.fullmatch(f"{_ONE_WORD}|{_SEPARATE}|{syntax.assigned}", name))


def _spelled(name: str, value: str) -> tuple[str, ...]:
    if re.fullmatch(f"{_ONE_WORD}|-O", name):
        return (name + value,)
    return (name, value) if re.fullmatch(_SEPARATE, name) else (f"{name}={value}",)


def expand(words: Sequence[str], cwd: Path, opened: list[str] | None = None) -> list[str]:
    """With response files replaced by their words."""
    opened = [] if opened is None else opened
    expanded, rest = [], iter(words)
    for word in rest:
        flag, equals, value = word.partition("=")
        if flag in ("--options-file", "-optf"):
            names = (value if equals else next(rest, "")).split(",")
        elif word.startswith("@") and (cwd / word[1:]).is_file():
            names = [word[1:]]
        else:
            expanded.append(word)
            continue
        for name in names:
            if opened.count(name) > 20 or len(opened) > _MOST_RESPONSE_FILES:
                raise CielError(f"the response file {name} includes itself")
            opened.append(name)
            found = _RESPONSE_WORD.findall(os.fsdecode((cwd / name).read_bytes()))
            expanded += expand([_RESPONSE_QUOTE.sub(_unquote, item) for item in found], cwd, opened)
    return expanded


def _unquote(match: re.Match[str]) -> str:
    return match[1] or re.sub(r"\\(.)", r"\1", match[2] or match[3] or "")


def level_of(texts: Iterable[str]) -> int:
    """How much the highest of these flags optimises, from 0."""
    return max((_LEVELS.get(text, 0) for text in texts), default=0)
