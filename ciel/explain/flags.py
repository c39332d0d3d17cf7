"""The part of the bad configuration that triggers the difference, and a flag that avoids it. The causes say which flags
to try, and a build and a run confirm each answer."""

import functools
import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ciel.explain.candidates import Candidates, Remedy, matching, without
from ciel.explain.variants import Variants
from ciel.result import Flags
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.families import GCC
from ciel.toolchain.flags import LEVEL, Flag, as_typed, read, subject
from ciel.toolchain.unit import Language

# Flags that a build may need, and that change no arithmetic.
_NEEDED = (
    r"-(?:[DUILlW]|std|i[a-z]+|arch|code|gencode|ccbin|rdc|-cuda-|-offload|ex|pthread|[fq]i?openmp).*"
    r"|[^-].*|-fPIC|-w|-Xlinker.*|-z .*|-target .*"
)
_MOST_DROPPED, _MOST_AT_ONCE = 6, 4
_UNASKED_IN_GFORTRAN = {Cause.MATH_LIBRARY: "-fno-tree-vectorize", Cause.LIBRARY: "-finline-matmul-limit=0"}


class FlagSearch:
    """`functions` are the math functions among the culprits. `switches` are flags with which a library that holds
    culprits turns its own SIMD code off."""

    def __init__(
        self,
        baseline: Baseline,
        variants: Variants,
        causes: Collection[Cause],
        functions: Collection[str],
        switches: Sequence[str] = (),
    ) -> None:
        self._switches = [read([switch], baseline.bad.build.compiler.family.syntax) for switch in switches]
        self._baseline, self._variants, self._causes = baseline, variants, frozenset(causes)
        self._sides = {
            side: Candidates(
                (compiler := side.build.compiler).family,
                compiler.configuration.parsed,
                self._causes,
                sorted(functions),
                compiler.uses_gpu,
                compiler.allowed_by_machine(compiler.uses_gpu),
                Language.FORTRAN in compiler.languages,
            )
            for side in (baseline.bad, baseline.good)
        }
        self._has_tried = False
        self._bad, self._good = self._sides.values()
        self._is_guessing = self._causes == {Cause.UNKNOWN} and not self._bad.on_gpu
        self._adds_nothing = set(self._bad.flags) <= set(self._good.flags)
        self._shared = self._good.flags if self._good.family.name == self._bad.family.name or self._adds_nothing else ()

    def run(self, trigger: bool = True) -> Flags | None:
        """None if there was no flag to try. Without `trigger` it only looks for what avoids the difference, which
        often takes one build."""
        flags = self._search(trigger)
        return flags if self._has_tried or flags.trigger or flags.avoid else None

    def _search(self, trigger: bool) -> Flags:
        switched = self._switched()
        if not trigger:
            return switched or self._any_remedy()
        if switched:
            avoid, found = None, self._trigger()
        elif self._bad.on_gpu:  # the few starts go to the more useful answer first
            avoid, found = self._avoid(), self._trigger()
        else:
            started = self._baseline.context.runner.start(self._avoid)
            found, avoid = self._trigger(), started.result()
            avoid = avoid or self._dropped(found)
        own = [flag for flag in found if flag not in self._shared]
        chosen_code = [] if self._bad.family.host_prefix else matching("-[DUl].+|-fopenmp.*|-std.*", own)
        blamed, text = as_typed(without(_NEEDED, own) or chosen_code), _text(self._baseline.bad, found)
        if switched:
            return replace(switched, trigger=blamed, trigger_configuration=text)
        return self._with_remedy(Flags(trigger=blamed, trigger_configuration=text), avoid)

    def _any_remedy(self) -> Flags:
        if avoid := self._avoid():
            return self._with_remedy(Flags(), avoid)
        runner = self._baseline.context.runner
        if self._is_guessing and runner.jobs > 1:  # its runs are kept, for when dropping flags does not help
            runner.start(lambda: self._with_remedy(Flags(), None))
        return self._with_remedy(Flags(), self._dropped(self._bad.flags))

    def _switched(self) -> Flags | None:
        """A library's switch on both sides. What is left of its code may still be fused, so that is tried too."""
        allowed = self._good.allowed(self._good.flags) | self._bad.allowed(self._bad.flags)
        blamed = self._causes & allowed
        for switch in self._switches:
            for causes in dict.fromkeys((blamed, blamed | allowed & {Cause.CONTRACTION})):
                if flags := self._given_to_both(Flags(), causes, switch):
                    return flags
        return None

    def _with_remedy(self, flags: Flags, avoid: tuple[BuiltSide, Remedy] | None) -> Flags:
        if not avoid:
            shared = self._on_both_sides(flags)
            return shared if shared.avoid else self._for_gfortran(flags)
        side, remedy = avoid
        return replace(
            flags,
            avoid=as_typed(remedy.added),
            avoid_without=as_typed(remedy.dropped),
            avoid_side=side.name,
            avoid_configuration=_text(side, remedy.applied(self._sides[side].flags)),
        )

    def _on_both_sides(self, flags: Flags) -> Flags:
        """For something that both compilers are allowed, and use differently."""
        if any(side.on_gpu or side.family.host_prefix for side in self._sides.values()):
            return flags
        causes = {Cause.CONTRACTION} if self._causes == {Cause.UNKNOWN} else self._causes
        shared = self._good.allowed(self._good.flags) & self._bad.allowed(self._bad.flags) & causes
        return self._given_to_both(flags, shared) or flags

    def _for_gfortran(self, flags: Flags) -> Flags:
        """It calls vector math functions and inlines `matmul` with no flag for it. So the flags against those may be
        needed beside the ones against fusing and fast math, and on an optimised good side too."""
        bad = self._bad
        is_unknown = Cause.UNKNOWN in self._causes
        wanted = [text for cause, text in _UNASKED_IN_GFORTRAN.items() if is_unknown or cause in self._causes]
        if not (wanted and bad.has_fortran and bad.family.name == GCC.name):
            return flags
        fusing = bad.allowed(bad.flags) & {Cause.CONTRACTION}
        strict = ["-fno-fast-math"] if bad.allowed(bad.flags) - fusing else []
        can_share = self._good.family.name == GCC.name and matching("-O[^0]*", self._good.flags)

        def given(texts: Sequence[str]) -> Flags | None:
            switch = read([*strict, *texts], bad.family.syntax)
            remedy = Remedy([*switch, *bad.avoiding(fusing)])
            if self._avoids(self._baseline.bad, remedy):
                return self._with_remedy(flags, (self._baseline.bad, remedy))
            return self._given_to_both(flags, fusing, switch) if can_share else None

        found = given(wanted[:1])  # the commoner by far
        if found or len(wanted) == 1:
            return found or flags
        found = given(wanted)
        return (found and given(wanted[1:])) or found or flags

    def _given_to_both(self, flags: Flags, causes: Collection[Cause], switch: Sequence[Flag] = ()) -> Flags | None:
        if not (added := [*switch, *self._bad.avoiding(causes)]):
            return None
        sides = self._baseline.good, self._baseline.bad
        changed = {side: [*own.flags, *switch, *own.avoiding(causes)] for side, own in self._sides.items()}
        good, bad = self._baseline.context.runner.map(lambda side: self._variants.run(side, changed[side]), sides)
        if not (good and bad and self._baseline.agree(good, bad)):
            return None
        text = "; ".join(_text(side, changed[side]) for side in sides)
        return replace(flags, avoid=as_typed(added), avoid_side="both", avoid_configuration=text)

    def _overruling(self) -> set[Flag]:
        """The bad side's own word on what the good side forbids, as `-fp-model=fast` is to `-fp-model=precise`.
        It stays in the trigger, even where the compiler does the same unasked."""
        forbidding = "|".join(rule.forbidden_by for rule in self._bad.family.arithmetic.rules.values())
        subjects = {subject(flag.text) for flag in matching(forbidding, self._shared)}
        return {flag for flag in self._bad.flags if subject(flag.text) in subjects and flag not in self._shared}

    def _triggers(self, flags: Sequence[Flag]) -> bool:
        if not self._overruling() <= set(flags):
            return False
        return set(flags) == set(self._bad.flags) or self._variants.agrees(self._baseline.bad, flags) is False

    def _trigger(self) -> list[Flag]:
        bad = self._bad
        if self._adds_nothing:
            return list(bad.flags)
        flags = next(filter(self._triggers, bad.triggers()), list(bad.flags))
        # The parts of an umbrella are as small as they get.
        optional = [flag for flag in without(_NEEDED, flags) if flag not in self._shared]
        optional = [flag for flag in optional if flag in bad.flags or flag.matches(LEVEL)]
        if len(self._causes - {Cause.UNKNOWN}) > 1:  # each cause's own flag stays, though one alone would differ
            optional = [flag for flag in without(LEVEL, optional) if not bad.given_by(flag) & self._causes]
        idle = [flag for flag in without(LEVEL, optional) if not bad.given_by(flag)]
        if len(idle) > 1 and self._triggers(fewer := [flag for flag in flags if flag not in idle]):
            flags, optional = fewer, [flag for flag in optional if flag not in idle]
        left = without(LEVEL, optional)
        if len(left) == 1 and bad.given_by(left[0]) & self._causes:
            optional = matching(LEVEL, optional)  # the one flag left is what allows the cause
        fusing_needs_level = self._causes == {Cause.CONTRACTION} and not bad.family.fuses_unoptimised
        if bad.family.host_prefix or bad.family.optimises_unasked or fusing_needs_level:
            optional = without(LEVEL, optional)
        return self._without_needless(flags, optional[:_MOST_DROPPED])

    def _without_needless(self, flags: list[Flag], optional: Sequence[Flag]) -> list[Flag]:
        """Each is tried alone at once. Those that the difference outlives are then dropped in turn."""
        needless = self._baseline.context.runner.map(
            lambda flag: self._triggers(Remedy(dropped=[flag]).applied(flags)), optional
        )
        for flag, is_needless in zip(optional, needless, strict=True):
            if is_needless and self._triggers(fewer := Remedy(dropped=[flag]).applied(flags)):
                flags = fewer
        return flags

    def _avoid(self) -> tuple[BuiltSide, Remedy] | None:
        for side, candidates in self._sides.items():
            suspected = candidates.allowed(candidates.flags) | {Cause.CONSTANT_FOLDING, Cause.ROUNDING_MODE}
            if side is self._baseline.bad or suspected & self._causes:
                works = functools.partial(self._avoids, side)
                remedies = candidates.remedies(self._good.allowed(self._good.flags), works)
                for batch in self._batches(remedies):
                    worked = self._baseline.context.runner.map(works, batch)
                    if any(worked):
                        return side, batch[worked.index(True)]
        return None

    def _batches(self, remedies: Iterator[Remedy]) -> Iterator[list[Remedy]]:
        """The first is often right. After that, mere guesses are tried side by side."""
        size = 1
        while batch := list(itertools.islice(remedies, size)):
            yield batch
            size = min(self._baseline.context.runner.jobs, _MOST_AT_ONCE) if self._is_guessing else 1

    def _dropped(self, trigger: Sequence[Flag]) -> tuple[BuiltSide, Remedy] | None:
        """The last resort, which is not to give what triggers it."""
        given = [flag for flag in without(f"{_NEEDED}|{LEVEL}", self._bad.flags) if flag not in self._good.flags]
        for dropped in ([flag for flag in given if flag in trigger], given):
            if self._avoids(self._baseline.bad, remedy := Remedy(dropped=dropped)):
                return self._baseline.bad, remedy
        return self._borrowed()

    def _borrowed(self) -> tuple[BuiltSide, Remedy] | None:
        """The flags that only the good side has, such as `-fdefault-real-8`: each alone, and then all."""
        own = [flag for flag in without(f"{_NEEDED}|{LEVEL}", self._shared) if flag not in self._bad.flags]
        for added in (*([flag] for flag in own[:_MOST_DROPPED] if len(own) > 1), own):
            if self._avoids(self._baseline.bad, remedy := Remedy(added)):
                return self._baseline.bad, remedy
        return None

    def _avoids(self, side: BuiltSide, remedy: Remedy) -> bool:
        changed = remedy.applied(self._sides[side].flags)
        agrees = self._variants.agrees(side, changed) if remedy.added or remedy.dropped else None
        if agrees is not None:
            self._has_tried = True
        return bool(agrees)


def _text(side: BuiltSide, flags: Sequence[Flag]) -> str:
    return side.build.compiler.configuration.with_flags(flags).text
