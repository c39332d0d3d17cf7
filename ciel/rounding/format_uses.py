"""Finds where a program uses the bits, the size or the rounding of its types, so that wider ones change its meaning.

The rewriting that this guards works on words, in every branch of an `#if` and in every macro, so this reads words too.
What it misses usually ruins the wider run, which `nearer.py` then sets aside.
"""

import ctypes
import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ciel.machine.elf import Elf
from ciel.rounding.retyping import code_tokens
from ciel.source import lexer
from ciel.source.lexer import literal_value
from ciel.source.text import SourceFile

_BY_NAME = {
    r"next(after|toward)[fl]?": "steps to a neighbouring value",
    r"fesetround|fesetenv|fetestexcept|__[fd]\w+_r[zud]": "depends on the rounding mode or its flags",
    r"(__builtin_)?bit_cast|__\w+_as_\w+|__double2(hi|lo)int|__hiloint2double": "uses the bits of a number",
    r"__m(128|256|512)d?|float(32|64)x\d_t|vector_size|ext_vector_type|double[234]": "uses vectors of a fixed size",
}
_BY_NAME_PATTERN = re.compile("|".join(f"(?P<n{index}>{name})" for index, name in enumerate(_BY_NAME)))
_SIZED_CALL = re.compile(r"\w*([aA]lloc|[mM]emcpy|[mM]emset|memmove|Managed)\w*")
_INTEGER_TYPE = re.compile(r"int|long|unsigned|short|u?int(16|32|64)_t|[ui](32|64)|uint")
_BEFORE_NAME = ("*", "&", "const", "volatile", "restrict", "__restrict", "__restrict__", ">", "complex", "_Complex")
_MAKES_LARGE = re.compile(r"<<|(ldexp|scalbn|pow|exp2)f?|epsilon|\w+_EPSILON")
_ADDS, _SUBTRACTS, _BINDS_TIGHTER = ("+", "+="), ("-", "-="), ("*", "/", "(", "[", ".", "->")
_LARGE, _NEARBY = 1e4, 60
_ALWAYS_THERE = re.compile(r"_|GOMP_|omp_|MPI_|ompi_|ciel_|atexit|pthread_atfork|[fl]?stat")


@dataclass(frozen=True)
class _Words:
    file: SourceFile
    words: Sequence[str]
    offsets: Sequence[int]

    def place(self, index: int) -> str:
        return f"{self.file.name}:{len(lexer.NEWLINE.findall(self.file.text, 0, self.offsets[index])) + 1}"

    def until(self, index: int, *ends: str) -> list[str]:
        following = self.words[index : index + 10 * _NEARBY]
        return list(itertools.takewhile(lambda word: word not in ends, following))

    def arguments(self, index: int) -> Sequence[str]:
        """The words between the parentheses that follow a name."""
        following = self.words[index + 1 : index + 10 * _NEARBY]
        return following[1 : lexer.closing(following) or 0]


class Sources:
    """The words of a program's own files. `definitions` are its `-D` flags."""

    def __init__(self, files: Iterable[SourceFile], definitions: Iterable[str] = ()) -> None:
        self._files = []
        for file in files:
            tokens = list(code_tokens(file.text))
            self._files.append(_Words(file, [token[0] for token in tokens], [token.start() for token in tokens]))
        given = dict(definition[2:].partition("=")[::2] for definition in definitions)
        self.vocabulary = frozenset(word for file in self._files for word in file.words).union(given.values())
        self.macros = frozenset(
            file.words[index + 2]
            for file, index in self._each("#")
            if file.words[index + 1 : index + 3][:-1] == ["define"]
        )
        self.types = frozenset(self._floating_types(given))
        self._floating = {name for file, index in self._each(*self.types) for name in _declared(file, index)}
        self._large = self._large_constants()

    def obstacle(self) -> str | None:
        """Where the program depends on its formats, and how."""
        found = (self._use(file, index) for file in self._files for index in range(len(file.words) - 1))
        return next(filter(None, found), None)

    def _each(self, *wanted: str) -> Iterator[tuple[_Words, int]]:
        return ((file, index) for file in self._files for index, word in enumerate(file.words) if word in wanted)

    def _floating_types(self, given: Mapping[str, str]) -> set[str]:
        types = {"float", "double", *(name for name, value in given.items() if value in ("float", "double"))}
        for _ in range(3):  # a header's alias may be read after the one that is made from it
            for file, index in self._each("typedef", "using", "define"):
                keyword, *rest = file.until(index, ";", "#", "{", "(")
                if keyword == "typedef" and not types.isdisjoint(rest[:-1]) and "<" not in rest:
                    types.add(rest[-1])
                elif keyword != "typedef" and not types.isdisjoint(rest[1 : 2 if keyword == "define" else 3]):
                    types.add(rest[0])
        return types

    def _large_constants(self) -> set[str]:
        """Names that are given one value only, and a large one."""
        values = [(file.words[index - 1], file.until(index + 1, ";")) for file, index in self._each("=")]
        values += [(file.words[index + 1], file.until(index + 2, "#", ";")[:8]) for file, index in self._each("define")]
        counts = Counter(name for name, _ in values)
        large: set[str] = set()
        computed = {name for name, value in values if any(map(_MAKES_LARGE.fullmatch, value))}
        for name, value in values:
            if counts[name] <= 2 and any(word in large or _is_large(word) for word in _factors(value, computed)):
                large.add(name)
        return large

    def _use(self, file: _Words, index: int) -> str | None:
        what = self._by_shape(file, index)
        if named := _BY_NAME_PATTERN.fullmatch(file.words[index]):
            what = f"{list(_BY_NAME.values())[int((named.lastgroup or '')[1:])]} (`{named[0]}`)"
        return what and f"{file.place(index)} {what}"

    def _by_shape(self, file: _Words, index: int) -> str | None:
        word, after = file.words[index : index + 2]
        if word == "union" and "{" in file.words[index + 1 : index + 3]:
            members = file.until(index, "}")
            return None if self.types.isdisjoint(members) else "has a union with a floating-point member"
        if (
            word.endswith("_distribution")
            and after == "<"
            and file.words[index + 2] in self.types - {"float", "double"}
        ):
            return "draws random numbers, which would be others in a wider type"
        if self._puns(file, index):
            return "uses the bits of a number"
        if after == "(" and word in ("fread", "read", "mmap") and self._mentions_floats(file.arguments(index)):
            return "reads numbers in binary"
        if after == "(" and _SIZED_CALL.fullmatch(word):
            given = [*file.words[max(index - 8, 0) : index], *file.arguments(index)]
            if "sizeof" not in given and {"4", "8"} & set(file.arguments(index)) and self._mentions_floats(given):
                return "gives the size of a number in bytes, without `sizeof`"
        if self._rounds_by_adding(file, index):
            return "may round on purpose, by adding a large constant"
        return None

    def _mentions_floats(self, words: Sequence[str]) -> bool:
        return any(word in self.types or word in self._floating for word in words)

    def _puns(self, file: _Words, index: int) -> bool:
        """`*(int *)&x`, `reinterpret_cast<int &>(x)` and `memcpy(&bits, &x, 4)`, and the same the other way."""
        word = file.words[index]
        if word in ("memcpy", "__builtin_memcpy", "memmove"):
            parts = [part.split() for part in " ".join(file.arguments(index)).split(",")[:2]]
            addresses = [part[1] in self._floating for part in parts if part[1:] and part[0] == "&"]
            is_scalar = any(len(part) == 2 and part[0] == "&" and part[1] not in self._floating for part in parts)
            return is_scalar and any(addresses)
        is_floating = word in self.types
        if not is_floating and not _INTEGER_TYPE.fullmatch(word):
            return False
        cast = re.match(r"[*&] (?:\) |> \( )(& |\( & )?(\w+)", " ".join(file.words[index + 1 : index + 7]))
        if not cast:
            return False
        if not is_floating:
            return cast[2] in self._floating and cast[2] not in self._integers(file)
        return cast[2] not in self._floating and cast[2] in self._integers(file)

    def _integers(self, file: _Words) -> set[str]:
        """Names that are declared as integers and never as anything floating."""
        found = (index for index, word in enumerate(file.words) if _INTEGER_TYPE.fullmatch(word))
        return {name for index in found for name in _declared(file, index)} - self._floating

    def _rounds_by_adding(self, file: _Words, index: int) -> bool:
        """`(x + C) - C` for a large constant, or the 1.5 * 2^n that has no other use."""
        word = file.words[index]
        value = literal_value(word) if word[0].isdigit() else None
        if value and value >= 2**22 and math.frexp(value)[0] == 0.75:
            return True
        if word not in self._large and (value or 0) < _LARGE:
            return False
        before, after = file.words[index - 1], file.words[index + 1]
        if before not in _ADDS + _SUBTRACTS or after in _BINDS_TIGHTER:
            return False
        undone = _ADDS if before in _SUBTRACTS else _SUBTRACTS
        earlier = file.words[max(index - _NEARBY, 0) : index]
        for left, term, right in zip(earlier, earlier[1:], earlier[2:], strict=False):
            is_term = term == word and left not in _BINDS_TIGHTER[:2] and right not in _BINDS_TIGHTER
            if is_term and (left in undone or (left in ("(", "=") and right == "+" and right in undone)):
                return True
        return False


def _factors(value: Sequence[str], computed: Collection[str]) -> Iterator[str]:
    """The words of a value that can make it large. A size or a subscript cannot, nor a divisor unless it may be tiny,
    as an epsilon and the names that are `computed` from one may be."""
    if any(word == "new" or _SIZED_CALL.fullmatch(word) for word in value):
        return
    depth = 0
    for before, word in itertools.pairwise(("", *value)):
        depth += (word == "[") - (word == "]")
        if not depth and (before != "/" or word in computed or _MAKES_LARGE.fullmatch(word)):
            yield word


def _is_large(word: str) -> bool:
    return (literal_value(word) or (word.isdigit() and float(word)) or 0) >= _LARGE or bool(
        _MAKES_LARGE.fullmatch(word)
    )


def _declared(file: _Words, index: int) -> Iterator[str]:
    """The names in the declaration whose type ends at `index`."""
    depth, expects_name = 0, True
    for word, after in itertools.pairwise(file.words[index + 1 : index + _NEARBY]):
        if expects_name and word not in _BEFORE_NAME:
            if not word.isidentifier() or after.isidentifier() or (after in ("*", "&") and depth == 0):
                return
            yield word
            expects_name = False
        depth += (word in "([{") - (word in ")]}")
        if depth < 0 or word == ";":
            return
        expects_name |= word == "," and depth == 0


def outside_functions(objects: Iterable[bytes]) -> set[str]:
    """What these objects use that neither they nor the C library define. It would be handed numbers of the wrong size.
    C++ names are left to the linker, since they spell their types."""
    symbols = [symbol for data in objects for symbol in Elf(data).symbols()]
    missing = {symbol.name for symbol in symbols if not symbol.section and symbol.name}
    missing -= {symbol.name for symbol in symbols if symbol.section}
    libraries = [ctypes.CDLL(name) for name in ("libc.so.6", "libm.so.6", "libpthread.so.0")]
    return {name for name in missing if not any(hasattr(library, name) for library in libraries)}


def is_harmless(function: str) -> bool:
    """Whether it belongs to the compiler's own libraries, to Ciel, to OpenMP or to MPI."""
    return bool(_ALWAYS_THERE.match(function))
