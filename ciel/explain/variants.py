"""Runs of a side under other flags. Each is made once, and those on a GPU are rationed."""

import re
import shlex
import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ciel.errors import CielError
from ciel.explain.licences import joined
from ciel.oracle import Observation
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide, build_side
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.memo import Memo

_GPU_STARTS = 3
_TAKES_A_WORD = re.compile(r"-X\w+|--\w+-options|-mllvm|--param|-target|--?maxrregcount|-[DUlz]")


def flags_of(side: BuiltSide) -> list[str]:
    """An option and its value are one flag, as `-mllvm -x` is, so that they are kept or dropped together."""
    words = iter(joined(side.build.compiler.configuration.flags))
    return [f"{word} {next(words, '')}" if _TAKES_A_WORD.fullmatch(word) else word for word in words]


def words_of(flags: Iterable[str]) -> tuple[str, ...]:
    """As a compiler takes them."""
    parts = (flag.split(" ", 1) if _TAKES_A_WORD.fullmatch(flag.partition(" ")[0]) else [flag] for flag in flags)
    return tuple(word for part in parts for word in part)


def with_flags(configuration: Configuration, flags: Sequence[str]) -> Configuration:
    words = shlex.split(configuration.text)
    compiler = next((n for n, word in enumerate(words) if word.startswith("-")), len(words))
    language = ["-x", configuration.language.value] if configuration.language else []
    if configuration.family.name == "nvcc" and language == ["-x", "cuda"]:
        language = ["-x", "cu"]
    flags = words_of(flags)
    return replace(configuration, text=shlex.join([*words[:compiler], *language, *flags]), flags=flags)


class Variants:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._context = baseline, baseline.context
        self._runs: Memo[Observation | None] = Memo()
        self._lock, self._starts = threading.Lock(), _GPU_STARTS

    def may_start(self, side: BuiltSide) -> bool:
        """Takes one of the starts of a GPU program, if the side needs one."""
        with self._lock:
            self._starts -= side.build.compiler.uses_gpu
            return self._starts >= 0 or not side.build.compiler.uses_gpu

    def agrees(self, side: BuiltSide, flags: Sequence[str]) -> bool | None:
        """Whether `side`, with these flags in place of its own, agrees with the other. None if it could not be run."""
        baseline = self._baseline
        if (run := self.run(side, flags)) is None:
            return None
        return baseline.agree(baseline.good_run, run) if side is baseline.bad else baseline.agree(run, baseline.bad_run)

    def run(self, side: BuiltSide, flags: Sequence[str]) -> Observation | None:
        return self._runs.get((side, tuple(flags)), lambda: self._run(side, flags))

    def _run(self, side: BuiltSide, flags: Sequence[str]) -> Observation | None:
        baseline, configuration = self._baseline, side.build.compiler.configuration
        for known in (baseline.good, baseline.bad):
            other = known.build.compiler.configuration
            is_alike = (other.compiler, other.env, other.language) == (
                configuration.compiler,
                configuration.env,
                configuration.language,
            )
            if is_alike and flags_of(known) == list(flags):
                return baseline.plain_run(known)
        if not self.may_start(side):
            return None
        try:
            variant = build_side(self._context, side.spec.under(with_flags(configuration, flags)))
            return variant.run_once(variant.build.plain, baseline.timeout(side))
        except CielError:
            return None
