"""Rewrites a program's own files so that `float` is `double`, and `double` a type with 113 bits.

    float half(double x) { return sqrt(x) * 0.1f; }
    double half(ciel_double x) { return ciel_wide_sqrt_d(x) * 0.1; }

Only words change, each in the same way everywhere, so macros, templates and a program's own `sqrt` keep their meaning.
native/wide.h gives the new words theirs.
"""

import functools
import math
import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.instrument.probe import Change, Points, Probe, Runtime, Target
from ciel.source import lexer
from ciel.toolchain.compiler import Compiler

_NATIVE = Path(__file__).with_name("native")
_FLAGS = ("-fno-fast-math", "-ffp-contract=off", "-frounding-math", "-fno-lto", "-fno-strict-aliasing", "-fwrapv")
_TRAP_CONVERSIONS = ("-fsanitize=float-cast-overflow", "-fsanitize-undefined-trap-on-error")
_MATH_CONSTANT = re.compile(r"M_(E|LOG2E|LOG10E|LN2|LN10|PI|PI_2|PI_4|1_PI|2_PI|2_SQRTPI|SQRT2|SQRT1_2)")
_DOUBLE_CONSTANT = re.compile(r"DBL_(MAX|MIN|EPSILON|TRUE_MIN)|HUGE_VAL")
_FLOAT_CONSTANT = re.compile(r"FLT_(MAX|MIN|EPSILON|TRUE_MIN)|HUGE_VALF|INFINITY|NAN")
_KEEPS_ITS_TYPE = re.compile(r"\w+_distribution|generate_canonical|duration")
"""Templates whose wider instances would draw other random numbers, or which hold no result."""
_WIDER_SIZES = {"4": "8", "8": "16"}
_LARGEST_FLOAT = float.fromhex("0x1.fffffep127")
_REWRITTEN_DIRECTIVES = ("define", "pragma")


@dataclass(frozen=True)
class Retyping(Probe):
    as_written: bool
    """Whether `0.1` is a tenth, or else the value that its narrow type holds."""
    extended: bool
    """Whether `double` becomes `long double`, which has fewer digits but which every library knows."""
    own_macros: frozenset[str]
    floating_types: frozenset[str]
    """`float`, `double`, and the program's own names for them."""
    only_floats: bool
    """Whether the program has no `double`, so that a number that it stores or reads becomes a `float`."""

    def change(self, target: Target, points: Points) -> Change:
        assert target.reading
        dialect, has_kernels = target.reading.dialect, target.unit.language.has_kernels
        names = _renamed(dialect.is_c, has_kernels, self.extended)
        copies = target.copies(())
        files = {name: self._retyped(text, names) for name, text in copies.files.items()}
        standard = [word for word in dialect.arguments if word.startswith("-std=")][-1]
        given = [] if standard in ("-std=gnu17", "-std=gnu++17") else [re.sub(r"^-std=c", "-std=gnu", standard)]
        # What the language leaves undefined, such as an unset variable, then makes the two builds disagree.
        level = "-O1" if self.as_written else "-O0"
        return Change(
            copies=replace(copies, files=files),
            headers=(_NATIVE / "wide.h",),
            defines=["CIEL_WIDE_KERNELS", *self._defines()] if has_kernels else self._defines(),
            flags=[level, *_FLAGS, *_TRAP_CONVERSIONS, *given, *self._redefined(dialect.definitions, names)],
        )

    def runtime(self, compiler: Compiler) -> Runtime:
        # Its time goes to the library's functions, so optimising it would only delay a job with a cold cache.
        flags = ["-O0", "-frounding-math", "-U_FORTIFY_SOURCE", *(f"-D{name}" for name in self._defines())]
        # -ffast-math at the link would flush subnormals in the whole process.
        return Runtime([compiler.support_object(_NATIVE / "wide.c", *flags)], ["-O1", "-fno-fast-math", "-lm"])

    def _defines(self) -> list[str]:
        return ["CIEL_WIDE_EXTENDED"] if self.extended else []

    def _redefined(self, definitions: frozenset[str], names: Mapping[str, str]) -> Iterator[str]:
        for definition in sorted(definitions):
            name, _, value = definition[2:].partition("=")
            if (wider := self._retyped(value, names)) != value:
                yield from (f"-U{name.partition('(')[0]}", f"-D{name}={wider}")

    def _retyped(self, text: str, names: Mapping[str, str]) -> str:
        tokens = list(code_tokens(text))
        words = ["", "", *(token[0] for token in tokens), ""]
        pieces, done = [], 0
        for index, token in enumerate(tokens):
            earlier, before, word, after = words[index : index + 4]
            new = self._word(earlier, before, word, after, names)
            if word in _WIDER_SIZES and self._compares_size(words[max(index - 3, 0) : index + 2]):
                new = _WIDER_SIZES[word]
            if new != word:
                pieces += [text[done : token.start()], new]
                done = token.end()
        return "".join(pieces) + text[done:]

    def _compares_size(self, words: list[str]) -> bool:
        """Whether these are `sizeof(real) ==`, by which a program asks which type `real` is."""
        match words:
            case ["sizeof", "(", name, ")", "==" | "!=" | "<" | ">" | "<=" | ">="]:
                return name in self.floating_types
        return False

    def _word(self, earlier: str, before: str, word: str, after: str, names: Mapping[str, str]) -> str:
        if word in self.own_macros:
            return word
        if word in ("float", "double"):
            is_kept = "long" in (before, after) or (before == "<" and _KEEPS_ITS_TYPE.fullmatch(earlier))
            return word if is_kept else names[word]
        if word == "atof" and self.only_floats and before == "=" and not self.as_written:
            return f"(float){names[word]}"
        if word in names:
            return names[word]
        if (value := lexer.literal_value(word)) is not None:
            opening = earlier if before in ("-", "+") else before
            is_stored = opening in ("=", ",", "(", "{", "return") and after in (";", ",", ")", "}")
            return self._literal(word, value, self.only_floats and is_stored)
        if _MATH_CONSTANT.fullmatch(word) and self.as_written:
            return f"CIEL_WIDE_LITERAL({word})"
        if _MATH_CONSTANT.fullmatch(word) or _DOUBLE_CONSTANT.fullmatch(word):
            return f"((ciel_wide){word})"
        return f"((double){word})" if _FLOAT_CONSTANT.fullmatch(word) else word

    def _literal(self, word: str, value: float, becomes_float: bool) -> str:
        is_float = word[-1] in "fF"
        digits = word[:-1] if is_float else word
        if not self.as_written and math.isfinite(value):
            if (is_float or becomes_float) and value <= _LARGEST_FLOAT:
                value = struct.unpack("f", struct.pack("f", value))[0]
            digits = value.hex()
        return digits if is_float else f"CIEL_WIDE_LITERAL({digits})"


def code_tokens(text: str) -> Iterator[re.Match[str]]:
    """Those of code and of macros' definitions, without the ones of `#include`, `#if` and the like."""
    at = 0
    for begin, end, words in lexer.directives(text):
        if not words or words[0] not in _REWRITTEN_DIRECTIVES:
            yield from lexer.tokens(text, at, begin)
            at = end
    yield from lexer.tokens(text, at)


@functools.cache
def _renamed(is_c: bool, has_kernels: bool, extended: bool) -> dict[str, str]:
    names = {"float": "double", "double": "ciel_double", "float_t": "double", "double_t": "ciel_double"}
    for shape, listed in re.findall(r"#define (\w+)\(X\)((?:.*\\\n)*.*)", (_NATIVE / "wide_functions.h").read_text()):
        for name in re.findall(r"X\((\w+)\)", listed) if is_c or "COMPLEX" not in shape else ():
            wide = f"ciel_wide_{name}_d" if is_c else f"ciel_any_{name}"
            for prefix in ("", "__builtin_"):
                names |= {f"{prefix}{name}": wide, f"{prefix}{name}f": f"ciel_wide_{name}_f"}
            if has_kernels:
                names[f"__{name}f"] = f"ciel_wide_{name}_f"
    for name in ("printf", "fprintf", "sprintf", "snprintf"):
        names |= {name: f"ciel_each_{name}", f"v{name}": f"ciel_wide_v{name}"}
    names |= {name: f"ciel_wide_{name}" for name in ("scanf", "fscanf", "sscanf", "strtod", "strtof", "atof")}
    if not is_c:
        names |= {name: f"ciel_any_{name}" for name in ("numeric_limits", "stod", "stof")}
    if has_kernels:
        names |= {f"{make}float{size}": f"{make}double{size}" for make in ("", "make_") for size in "1234"}
        names |= dict.fromkeys(("rsqrt", "rsqrtf"), "ciel_any_rsqrt")
        names |= dict.fromkeys(("fdividef", "__fdividef"), "ciel_any_fdividef")
    if extended:
        for suffix in ("", "_INT"):
            names |= {f"MPI_FLOAT{suffix}": f"MPI_DOUBLE{suffix}", f"MPI_DOUBLE{suffix}": f"MPI_LONG_DOUBLE{suffix}"}
    return names
