"""Which flags are worth a build, narrowest first, by the causes and the family's table. No compiler is run."""

import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ciel.toolchain.arithmetic import Cause, Rule
from ciel.toolchain.families import GCC, Family
from ciel.toolchain.flags import LEVEL, Flag, read, subject


@dataclass(frozen=True)
class Remedy:
    added: Sequence[Flag] = ()
    dropped: Sequence[Flag] = ()

    def applied(self, flags: Iterable[Flag]) -> list[Flag]:
        return [*(flag for flag in flags if flag not in self.dropped), *self.added]


def matching(pattern: str, flags: Iterable[Flag]) -> list[Flag]:
    return [flag for flag in flags if flag.matches(pattern)]


def without(pattern: str, flags: Iterable[Flag]) -> list[Flag]:
    return [flag for flag in flags if not flag.matches(pattern)]


@dataclass(frozen=True)
class Candidates:
    """One side, and what was found about the culprits."""

    family: Family
    flags: Sequence[Flag]
    causes: Collection[Cause]
    functions: Sequence[str] = ()
    """The math functions among the culprits."""
    on_gpu: bool = False
    by_machine: Collection[Cause] = ()
    """What its processor allows with no flag."""
    has_fortran: bool = False

    def allowed(self, flags: Sequence[Flag]) -> frozenset[Cause]:
        """On the host or on the side's GPU."""
        return frozenset().union(*(self.family.allowed(flags, at, self.by_machine) for at in {False, self.on_gpu}))

    def given_by(self, *flags: Flag) -> frozenset[Cause]:
        return self.family.arithmetic.allowed(flags)

    def avoiding(self, causes: Iterable[Cause]) -> list[Flag]:
        return self._read(*(rule.avoided_by for rule in self._rules(causes)))

    def triggers(self) -> Iterator[list[Flag]]:
        """The flags with each umbrella replaced by ever larger parts of it."""
        arithmetic = self.family.arithmetic
        umbrellas = "|".join(rule.umbrella for rule in arithmetic.rules.values())
        rest = [*without(umbrellas, self.flags), *self._level_of(self.flags)]
        if self.family.host_prefix and not any(flag.plain[0] in self.family.host_prefix for flag in rest):
            rest = without(LEVEL, rest)  # it is for the host's code
        parts = self._parts(self.causes)
        if Cause.UNKNOWN in self.causes:
            yield from ([*rest, *part] for part in self._parts(self.allowed(self.flags)) if self._is_narrow(part))
            if matching("-march=.*", self.flags):
                yield from ([*rest, extension] for extension in self._read("-mavx2", "-mavx512f"))
        else:
            if not any(rule.needs_optimiser for rule in self._rules(self.causes)):
                yield [*without(LEVEL, rest), *self._merged(parts)]
            yield [*rest, *self._merged(parts)]
            if Cause.REASSOCIATION in self.causes:  # a loop with fmax in it needs both
                yield [*rest, *self._merged([*parts, *self._parts([Cause.FINITE_MATH])])]
        for step in arithmetic.expansions:
            if step.applies(self.flags):
                yield [*rest, *self._merged([*parts, self._read(step.added)])]

    def remedies(
        self, unlikely: Collection[Cause] = (), works: Callable[[Remedy], bool] = lambda _: True
    ) -> Iterator[Remedy]:
        """Where a cause is unknown, those that are `unlikely` are tried last. `works` tries a remedy out of turn."""
        yield from self._for_gfortran()
        allowed = self.allowed(self.flags)
        blamed = allowed & set(self.causes)
        # A compiler may do what no flag allows: clang fuses the constants that it folds, with or without -mfma.
        named = self.avoiding(blamed or self.causes)
        if Cause.CONSTANT_FOLDING in self.causes and not self.family.host_prefix:
            named += self._read(*[f"-fno-builtin-{name}" for name in self.functions] or ["-frounding-math"])
        if Cause.ROUNDING_MODE in self.causes and not self.family.host_prefix:
            named += [flag for flag in self._read("-frounding-math") if flag not in named]
        is_in_vain = functools.partial(self._is_in_vain, unlikely=unlikely, works=works)
        if Cause.UNKNOWN in self.causes and not self.on_gpu:  # few GPU programs may be started
            for flag in (*self.avoiding(allowed - blamed - {*unlikely}), *self.avoiding(allowed - blamed)):
                if not is_in_vain(Remedy([flag])):
                    yield from self._adding([*named, flag])
        if all(rule.avoided_by for rule in self._rules(blamed)):
            yield from self._adding(named)
        broadest = Remedy()
        for broadest in self._retreats():
            left = blamed & self.allowed(broadest.applied(self.flags))
            if not is_in_vain(broadest):
                yield Remedy([*broadest.added, *self.avoiding(left)], broadest.dropped)
        if {Cause.CONSTANT_FOLDING, Cause.MATH_LIBRARY} & set(self.causes) and not self.family.host_prefix:
            yield Remedy(self._read("-fno-builtin"))
        if Cause.CONTRACTION in allowed:
            yield Remedy([*broadest.added, *self.avoiding([Cause.CONTRACTION])], broadest.dropped)
        if self.has_fortran and self.family.name == GCC.name and allowed and set(self.causes) - {Cause.CONTRACTION}:
            # Beside what its flags allow, gfortran does these unasked.
            strict = self.avoiding(self.allowed(broadest.applied(self.flags)))
            for more in ("-fno-tree-vectorize", "-fno-tree-vectorize -finline-matmul-limit=0"):
                yield Remedy([*broadest.added, *self._read(more), *strict], broadest.dropped)

    def _is_in_vain(self, remedy: Remedy, unlikely: Collection[Cause], works: Callable[[Remedy], bool]) -> bool:
        """If taking back all of an umbrella does not help, nor will taking back a part, unless the other side is given
        some of it. Where no cause is known, that spares many builds."""
        if set(self.causes) != {Cause.UNKNOWN} or self.on_gpu or not (retreats := list(self._retreats())):
            return False
        covered = self.allowed(self.flags) - self.allowed(retreats[-1].applied(self.flags))
        is_part = remedy in retreats or set(remedy.added) <= set(self.avoiding(covered))
        return is_part and covered.isdisjoint(unlikely) and not works(retreats[-1])

    def _retreats(self) -> Iterator[Remedy]:
        for step in self.family.arithmetic.retreats:
            if step.applies(self.flags):
                dropped = matching(step.dropped, self.flags)
                yield Remedy([*self._level_of(dropped), *self._read(step.added)], dropped)

    def _for_gfortran(self) -> Iterator[Remedy]:
        """It inlines `matmul` and calls vector functions with no flag for it, and under -Ofast it drops parentheses."""
        flags = {Cause.LIBRARY: "-finline-matmul-limit=0", Cause.MATH_LIBRARY: "-fno-tree-vectorize"}
        if matching("-Ofast|-fno-protect-parens", self.flags):
            flags[Cause.REASSOCIATION] = "-fprotect-parens"
        texts = [flag for cause, flag in flags.items() if cause in self.causes]
        if Cause.UNKNOWN in self.causes and not self.allowed(self.flags):
            texts = [*flags.values(), "-finit-real=zero"]
        for text in texts if self.has_fortran and self.family.name == GCC.name else ():
            yield from self._adding(self._read(text))

    def _adding(self, added: Sequence[Flag]) -> Iterator[Remedy]:
        """A flag that only takes back one that the user gave is first tried as the dropping of that one."""
        subjects = {subject(flag.text) for flag in added}
        undone = [flag for flag in self.flags if subject(flag.text) in subjects and flag not in added]
        subjects = {subject(flag.text) for flag in undone}
        shorter = Remedy([flag for flag in added if subject(flag.text) not in subjects], undone)
        if undone and not self.given_by(*undone) & self.allowed(shorter.applied(self.flags)):
            yield shorter
        yield Remedy(added, undone)

    def _rules(self, causes: Iterable[Cause]) -> list[Rule]:
        arithmetic, wanted = self.family.arithmetic, set(causes)
        rules = dict(arithmetic.rules)
        if arithmetic.square_root and list(self.functions) == ["sqrtf"]:
            rules[Cause.APPROX_FUNCTION] = arithmetic.square_root
        return [rule for cause, rule in rules.items() if cause in wanted]

    def _parts(self, causes: Iterable[Cause]) -> list[list[Flag]]:
        return [self._read(rule.part) for rule in self._rules(causes) if matching(rule.umbrella, self.flags)]

    def _is_narrow(self, part: Sequence[Flag]) -> bool:
        return all(len(self.given_by(flag)) <= 1 for flag in part)

    def _merged(self, parts: Sequence[Sequence[Flag]]) -> list[Flag]:
        """Without the parts that another holds."""
        given = [self.given_by(*part) for part in parts]
        kept = (part for part, own in zip(parts, given, strict=True) if not any(own < other for other in given))
        return list(dict.fromkeys(flag for part in kept for flag in part))

    def _level_of(self, umbrellas: Sequence[Flag]) -> list[Flag]:
        return self._read("-O3") if matching("-Ofast", umbrellas) else []

    def _read(self, *texts: str) -> list[Flag]:
        return list(dict.fromkeys(read(" ".join(texts).split(), self.family.syntax)))
