"""The part of the bad configuration that triggers the difference, and a flag that avoids it. The causes say which flags
to try, and a build and a run confirm each answer."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ciel.explain.licences import Cause, given_by, licences
from ciel.explain.variants import Variants, flags_of, with_flags, words_of
from ciel.result import Flags
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.toolchain.families import CLANG, GCC, NVCC

_LEVEL = r"-O(\d|s|z|g|fast)?"
_MACHINE = r"-march=.*"
_FAST = r"-Ofast|-ffast-math|-ffp-model=(fast|aggressive)"
_UNSAFE = _FAST + "|-funsafe-math-optimizations"
_NVCC_FAST = r"--?use_fast_math"
# Flags that a build may need, and that change no arithmetic.
_NEEDED = (
    r"-(?:[DUILlW]|-?std|i[a-z]+|arch|-gpu-|gencode|-generate-code|ccbin|rdc|-cuda-|-offload|-ex|pthread|fopenmp).*"
    r"|[^-].*|-fPIC|-w|-Xlinker.*|-z .*|-target .*"
)
_MOST_DROPPED = 6
_AT_ANY_LEVEL = {Cause.FLUSH_TO_ZERO, Cause.FINITE_MATH, Cause.EXCESS_PRECISION, Cause.COMPLEX_RANGE}

_REGROUPING = (
    "-fassociative-math",
    "-fno-signed-zeros",
    "-fno-trapping-math",
)  # gcc ignores the first without the rest
# For each cause: the umbrella flags that hold it, and the part of them that is to blame.
_PARTS = {
    Cause.CONTRACTION: ((_MACHINE, ("-mfma",)),),
    Cause.REASSOCIATION: ((_UNSAFE, _REGROUPING),),
    Cause.RECIPROCAL: ((_UNSAFE, ("-freciprocal-math",)), (_NVCC_FAST, ("--prec-div=false",))),
    Cause.APPROX_FUNCTION: ((_UNSAFE, ("-funsafe-math-optimizations",)),),
    Cause.FLUSH_TO_ZERO: ((_UNSAFE, ("-funsafe-math-optimizations",)), (_NVCC_FAST, ("--ftz=true",))),
    Cause.FINITE_MATH: ((_FAST, ("-ffinite-math-only",)),),
    Cause.SIGNED_ZERO: ((_UNSAFE, ("-fno-signed-zeros",)),),
    Cause.COMPLEX_RANGE: ((_FAST, ("-fcx-limited-range",)),),
}
_PARTS_OF_CLANG = {Cause.REASSOCIATION: _REGROUPING[:2], Cause.FLUSH_TO_ZERO: ("-mdaz-ftz",)}
_AVOIDING = {
    Cause.CONTRACTION: "-ffp-contract=off",
    Cause.REASSOCIATION: "-fno-associative-math",
    Cause.RECIPROCAL: "-fno-reciprocal-math",
    Cause.APPROX_FUNCTION: "-fno-unsafe-math-optimizations",
    Cause.MATH_LIBRARY: "-fno-tree-vectorize",
    Cause.FLUSH_TO_ZERO: "-mno-daz-ftz",
    Cause.FINITE_MATH: "-fno-finite-math-only",
    Cause.SIGNED_ZERO: "-fsigned-zeros",
    Cause.EXCESS_PRECISION: "-mfpmath=sse",
    Cause.COMPLEX_RANGE: "-fno-cx-limited-range",
}
_AVOIDING_IN_NVCC = {
    Cause.CONTRACTION: "--fmad=false",
    Cause.RECIPROCAL: "--prec-div=true",
    Cause.FLUSH_TO_ZERO: "--ftz=false",
}


def _without(pattern: str, flags: Sequence[str]) -> list[str]:
    return [flag for flag in flags if not re.fullmatch(pattern, flag)]


def _matching(pattern: str, flags: Sequence[str]) -> list[str]:
    return [flag for flag in flags if re.fullmatch(pattern, flag)]


class FlagSearch:
    """`functions` are the math functions among the culprits."""

    def __init__(
        self, baseline: Baseline, variants: Variants, causes: Collection[Cause], functions: Collection[str]
    ) -> None:
        self._baseline, self._variants, self._functions = baseline, variants, sorted(functions)
        self._causes = [cause for cause in Cause if cause in causes]
        self._bad, self._flags = baseline.bad, flags_of(baseline.bad)
        self._family = baseline.bad.build.compiler.family

    def run(self) -> Flags:
        runner = self._baseline.context.runner
        if self._bad.build.compiler.uses_gpu:  # the few starts go to the more useful answer first
            avoid, trigger = self._avoid(), self._trigger()
        else:
            started = runner.start(self._avoid)
            trigger, avoid = self._trigger(), started.result()
            avoid = avoid or self._dropped(trigger)
        good = self._baseline.good
        is_alike = good.build.compiler.family is self._family or set(self._flags) <= set(flags_of(good))
        shared = flags_of(good) if is_alike else []
        side, added, dropped = avoid or (None, None, [])
        flags = Flags(
            trigger=words_of(flag for flag in _without(_NEEDED, trigger) if flag not in shared)
            or words_of(
                flag
                for flag in _matching("-[DUl].+|-fopenmp.*|-std.*", trigger)
                if flag not in shared and self._family is not NVCC
            ),
            trigger_configuration=self._text(self._bad, trigger),
            avoid=None if added is None else tuple(added),
            avoid_without=words_of(dropped),
            avoid_side=side.name if side else None,
            avoid_configuration=self._text(side, _changed(side, added or [], dropped)) if side else None,
        )
        if not avoid and (both := self._on_both_sides()):
            text = "; ".join(self._text(each, [*flags_of(each), *both]) for each in (good, self._bad))
            return replace(flags, avoid=tuple(both), avoid_side="both", avoid_configuration=text)
        return flags

    def _on_both_sides(self) -> list[str] | None:
        """For a licence that two compilers use differently."""
        sides = self._baseline.good, self._bad
        if any(side.build.compiler.uses_gpu or side.build.compiler.family is NVCC for side in sides):
            return None
        held = frozenset.intersection(*(licences(side.build.compiler, False) for side in sides))
        causes = [Cause.CONTRACTION] if self._causes == [Cause.UNKNOWN] else self._causes
        if not (added := [_AVOIDING[cause] for cause in causes if cause in held and cause in _AVOIDING]):
            return None
        good, bad = self._baseline.context.runner.map(
            lambda side: self._variants.run(side, [*flags_of(side), *added]), sides
        )
        return added if good and bad and self._baseline.agree(good, bad) else None

    @staticmethod
    def _text(side: BuiltSide, flags: Sequence[str]) -> str:
        return with_flags(side.build.compiler.configuration, flags).text

    def _triggers(self, flags: Sequence[str]) -> bool:
        return self._variants.agrees(self._bad, flags) is False

    def _trigger(self) -> list[str]:
        if set(self._flags) <= set(flags_of(self._baseline.good)):
            return self._flags
        flags = next((flags for flags in self._narrowed() if self._triggers(flags)), self._flags)
        good = self._baseline.good.build.compiler
        kept = flags_of(self._baseline.good) if good.family is self._family else []
        optional = [flag for flag in _without(_NEEDED, flags) if flag not in kept and flag not in _REGROUPING]
        if len(set(self._causes) - {Cause.UNKNOWN}) > 1:  # each cause's own flag stays, though one alone would differ
            optional = [
                flag
                for flag in optional
                if flag in self._flags and not re.fullmatch(f"{_UNSAFE}|{_MACHINE}|-mfma|{_LEVEL}", flag)
            ]
        idle = [flag for flag in _without(_LEVEL, optional) if not given_by(flag)]
        if len(idle) > 1 and self._triggers(fewer := [flag for flag in flags if flag not in idle]):
            flags, optional = fewer, [flag for flag in optional if flag not in idle]
        if len(left := _without(_LEVEL, optional)) == 1 and given_by(left[0]) & set(self._causes):
            optional = _matching(_LEVEL, optional)  # the one flag left is what gives the licence
        if self._family is NVCC or (self._family is GCC and self._causes == [Cause.CONTRACTION]):
            optional = _without(_LEVEL, optional)  # gcc fuses nothing unless it optimises
        optional = optional[:_MOST_DROPPED]
        needless = self._baseline.context.runner.map(
            lambda flag: self._triggers(_without(re.escape(flag), flags)), optional
        )
        for flag in (flag for flag, is_needless in zip(optional, needless, strict=True) if is_needless):
            if self._triggers(fewer := _without(re.escape(flag), flags)):
                flags = fewer
        return flags

    def _narrowed(self) -> Iterator[list[str]]:
        """The flags with each umbrella replaced by ever larger parts of it."""
        umbrellas = f"{_UNSAFE}|{_MACHINE}|{_NVCC_FAST}"
        rest = _without(umbrellas, ["-O3" if flag == "-Ofast" else flag for flag in self._flags])
        if self._family is NVCC and not any("Xcompiler" in flag for flag in rest):
            rest = _without(_LEVEL, rest)  # it is for the host's code
        parts: list[str] = []
        for cause in self._causes:
            for pattern, part in _PARTS.get(cause, ()):
                if _matching(pattern, self._flags):
                    parts += _PARTS_OF_CLANG.get(cause, part) if self._family is CLANG else part
        if self._family is NVCC and Cause.APPROX_FUNCTION in self._causes:
            is_root = self._functions == ["sqrtf"] and _matching(_NVCC_FAST, self._flags)
            parts = [*parts, "--prec-sqrt=false"] if is_root else _matching(_NVCC_FAST, self._flags)
        if "-funsafe-math-optimizations" in parts:
            parts = [part for part in parts if part not in (*_REGROUPING, "-freciprocal-math")]
        machine, fast = _matching(_MACHINE, self._flags), _matching(_UNSAFE, self._flags)
        is_vector = (
            Cause.MATH_LIBRARY in self._causes and fast
        )  # glibc offers its vector functions to -ffast-math alone
        if Cause.UNKNOWN in self._causes:
            held = licences(self._bad.build.compiler, False)
            for pattern, part in (pair for cause, pairs in _PARTS.items() if cause in held for pair in pairs):
                if _matching(pattern, self._flags) and part != ("-funsafe-math-optimizations",):
                    yield [*rest, *part]
            yield from ([*rest, extension] for extension in ("-mavx2", "-mavx512f") if machine)
        elif not is_vector:
            if set(self._causes) <= _AT_ANY_LEVEL:
                yield [*_without(_LEVEL, rest), *dict.fromkeys(parts)]
            yield [*rest, *dict.fromkeys(parts)]
            if Cause.REASSOCIATION in self._causes and _matching(_FAST, fast):  # a loop with fmax in it needs both
                yield [*rest, *dict.fromkeys([*parts, "-ffinite-math-only"])]
        if fast and not is_vector:
            yield [
                *rest,
                *dict.fromkeys([*_matching("-mfma|-ffinite-math-only", parts), "-funsafe-math-optimizations"]),
            ]
        if _matching(_FAST, fast) and not is_vector:
            yield [
                *rest,
                *_matching("-mfma", parts),
                "-funsafe-math-optimizations",
                "-ffinite-math-only",
                "-fno-math-errno",
            ]
        if fast and (machine or "-Ofast" in fast):
            yield [*rest, "-ffast-math"]

    def _avoid(self) -> tuple[BuiltSide, list[str], list[str]] | None:
        for side, added, dropped in self._remedies():
            if (added or dropped) and self._variants.agrees(side, _changed(side, added, dropped)):
                return side, added, dropped
        return None

    def _dropped(self, trigger: Sequence[str]) -> tuple[BuiltSide, list[str], list[str]] | None:
        """The last resort, which is not to give what triggers it."""
        shared = flags_of(self._baseline.good)
        given = [flag for flag in _without(f"{_NEEDED}|{_LEVEL}", self._flags) if flag not in shared]
        for dropped in ([flag for flag in given if flag in trigger], given):
            if dropped and self._variants.agrees(self._bad, _changed(self._bad, [], dropped)):
                return self._bad, [], dropped
        return None

    def _remedies(self) -> Iterator[tuple[BuiltSide, list[str], list[str]]]:
        """A side, flags to add to it and flags to drop, the narrowest change first."""
        for side in (self._bad, self._baseline.good):
            compiler, flags = side.build.compiler, flags_of(side)
            held = licences(compiler, compiler.uses_gpu) | licences(compiler, False)
            if side is not self._bad and not held & set(self._causes) and Cause.CONSTANT_FOLDING not in self._causes:
                continue
            if compiler.family is NVCC:
                yield from ((side, *change) for change in self._for_nvcc(flags))
                continue
            named = [_AVOIDING[c] for c in self._causes if c in _AVOIDING and (c in held or c is Cause.MATH_LIBRARY)]
            if Cause.CONSTANT_FOLDING in self._causes:
                named += [f"-fno-builtin-{name}" for name in self._functions] or ["-frounding-math"]
            if Cause.UNKNOWN in self._causes:
                for flag in (flag for cause, flag in _AVOIDING.items() if cause in held and flag not in named):
                    yield from _adding(side, [*named, flag])
            yield from _adding(side, named)
            contract = ["-ffp-contract=off"] * (Cause.CONTRACTION in held and Cause.CONTRACTION in self._causes)
            if _matching(_UNSAFE, flags):
                if Cause.FLUSH_TO_ZERO not in self._causes:
                    yield (
                        side,
                        [
                            *_matching("-ffp-contract=off|-fno-finite-math-only", named),
                            "-fno-unsafe-math-optimizations",
                        ],
                        [],
                    )
                if _matching(
                    "-Ofast|-funsafe-math-optimizations", flags
                ):  # these link the code that flushes, whatever follows
                    yield side, [*["-O3"] * ("-Ofast" in flags), *contract], _matching(_UNSAFE, flags)
                else:
                    yield side, ["-fno-fast-math", *contract], []
            if Cause.CONSTANT_FOLDING in self._causes or Cause.MATH_LIBRARY in self._causes:
                yield side, ["-fno-builtin"], []
            if Cause.CONTRACTION in held:
                yield side, [*["-fno-fast-math"] * bool(_matching(_UNSAFE, flags)), "-ffp-contract=off"], []

    def _for_nvcc(self, flags: list[str]) -> Iterator[tuple[list[str], list[str]]]:
        fast = _matching(_NVCC_FAST, flags)
        named = [_AVOIDING_IN_NVCC[cause] for cause in self._causes if cause in _AVOIDING_IN_NVCC]
        if Cause.APPROX_FUNCTION in self._causes and self._functions == ["sqrtf"]:
            named.append("--prec-sqrt=true")
        elif fast and not set(self._causes) <= set(_AVOIDING_IN_NVCC):
            named = []
        names = {flag.lstrip("-").partition("=")[0] for flag in named}
        yield named, [flag for flag in flags if flag.lstrip("-").partition("=")[0] in names]
        yield ["--fmad=false"] * (Cause.CONTRACTION in self._causes), fast
        if host := [flag for flag in flags if re.match(r"-Xcompiler|--compiler-options", flag)]:
            yield [], host


def _adding(side: BuiltSide, added: list[str]) -> Iterator[tuple[BuiltSide, list[str], list[str]]]:
    """A flag that only takes back one that the user gave is first tried as the dropping of that one."""
    flags = flags_of(side)
    undone = {flag: given for flag in added for given in flags if _undoes(flag, given)}
    if undone:
        yield side, [flag for flag in added if flag not in undone], list(undone.values())
    yield side, added, []


def _undoes(flag: str, given: str) -> bool:
    is_opposite = flag != given and flag.replace("no-", "", 1) == given.replace("no-", "", 1)
    return is_opposite or (flag, given) == ("-mfpmath=sse", "-mfpmath=387")


def _changed(side: BuiltSide, added: Sequence[str], dropped: Sequence[str]) -> list[str]:
    return [*(flag for flag in flags_of(side) if flag not in dropped), *added]
