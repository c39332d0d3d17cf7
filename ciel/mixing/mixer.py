"""Linking objects of the good side into the bad side's program."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ciel.errors import BuildError
from ciel.machine.elf import Elf
from ciel.machine.instructions import count_arithmetic
from ciel.oracle import Observation
from ciel.program.build import Program
from ciel.search import Ending
from ciel.sides.baseline import Baseline
from ciel.sides.bisecting import fewest

# By the names that a failed link misses.
_RUNTIMES = {
    r"__kmpc_": "libomp.so",
    r"GOMP_|omp_[gs]et_": "libgomp.so",
    r"_gfortran_": "libgfortran.so",
    r"quadmath_": "libquadmath.so",
    r"std::__1::": "libc++.so",
    r"std::(?!__1)|__cxa_|__gxx_|operator (new|delete)": "libstdc++.so",
    r"__atomic_": "libatomic.so",
    r"__asan_": "libasan.so",
    r"__ubsan_": "libubsan.so",
    r"__gcov_": "libgcov.a",
}
_INTEGER_ONLY, _FLOATING, _FUSING = 0.05, 1.0, 1.9
_MOST_SUSPECTS = 8


def suspect_units(baseline: Baseline) -> list[str] | None:
    """The keys of a minimal set of units whose good objects give the good answer in the bad side's link, or None when
    mixing cannot tell. One unit among n costs about 1.5 log2 n links and runs, and no compilation."""
    baseline.context.announce("finding the files that matter")
    mixer = Mixer(baseline)
    if mixer.obstacle:
        return None
    ending, keys = mixer.units(_MOST_SUSPECTS)
    return keys if ending is Ending.MINIMAL else None


class Mixer:
    """`keys` are the units whose objects differ between the sides."""

    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._context = baseline, baseline.context
        self._libraries: dict[str, None] = {}
        self.failure: BuildError | None = None
        good, bad = baseline.good.build.objects, baseline.bad.build.objects
        weights = {key: _weight(good[key], bad[key]) for key in bad if key in good}
        self._weights = {key: weight for key, weight in weights.items() if weight}
        self.keys = list(self._weights)

    @property
    def obstacle(self) -> str | None:
        """Why the sides' objects cannot be mixed."""
        good, bad = self._baseline.good.build.compiler, self._baseline.bad.build.compiler
        if good.device is not bad.device:
            return "they run kernels on different devices"
        return f"they are for {good.target} and {bad.target}" if good.is_cross != bad.is_cross else None

    def good_objects(self, keys: Iterable[str]) -> dict[str, Path]:
        return {key: self._baseline.good.build.objects[key] for key in keys}

    def run(self, replaced: Mapping[str, Path], extra: Sequence[str] = ()) -> Observation | None:
        """None when it does not link."""
        baseline = self._baseline
        self._context.count(builds=1)
        try:
            program = self._link(replaced, extra)
        except BuildError as error:
            self.failure = error
            return None
        return baseline.bad.run_once(program, baseline.timeout(baseline.bad))

    def gives_good_answer(self, replaced: Mapping[str, Path], extra: Sequence[str] = ()) -> bool:
        run = self.run(replaced, extra)
        return run is not None and self._baseline.agree(self._baseline.good_run, run)

    def units(self, most: int | None) -> tuple[Ending, list[str]]:
        """The fewest units whose good objects give the good answer."""
        return fewest(
            self._context,
            self.keys,
            lambda keys: self.gives_good_answer(self.good_objects(keys)),
            most=most,
            weight=self._weights.__getitem__,
            suspect=_FLOATING,
        )

    def _link(self, replaced: Mapping[str, Path], extra: Sequence[str]) -> Program:
        while True:
            known = list(self._libraries)
            try:
                return self._baseline.bad.build.link(replaced, (), [*extra, *known])
            except BuildError as error:
                self._libraries |= dict.fromkeys(self._remedies(error.errors))
                if len(self._libraries) == len(known):
                    raise

    def _remedies(self, errors: str) -> Iterable[str]:
        """What the good side's own link would have brought."""
        if re.search(r"recompile with -fPIE", errors):
            yield "-no-pie"
        configuration = self._baseline.good.build.compiler.configuration
        compiler = configuration.family.runtime_compiler or configuration.compiler
        for pattern, name in _RUNTIMES.items():
            if re.search(rf"undefined (reference to|symbol:) .?({pattern})", errors):
                for asked in (name, f"../../../{name}"):  # clang keeps libomp three folders above its own files
                    said = self._context.runner.run([compiler, f"-print-file-name={asked}"], timeout=60)
                    path = Path(said.stdout.decode(errors="replace").strip())
                    if path.is_absolute() and path.is_file():
                        yield from (str(path), f"-Wl,-rpath,{path.resolve().parent}")
                        break


def _weight(good: Path, bad: Path) -> float:
    """How likely a unit is to matter; 0 when its two objects are the same.

    Instructions are told by their bytes without decoding, so this only orders the search.
    """
    first, second = Elf(good.read_bytes()), Elf(bad.read_bytes())
    if _essence(first) == _essence(second):
        return 0.0
    sections = (*first.sections, *second.sections)
    if not (first.sections and second.sections) or any(re.search("fatbin|lto", part.name) for part in sections):
        return _FLOATING
    codes = [b"".join(elf.content(part) for part in elf.sections if part.is_code) for elf in (first, second)]
    counts = [count_arithmetic(code, elf.is_aarch64) for code, elf in zip(codes, (first, second), strict=True)]
    if counts[0].fused != counts[1].fused:
        return _FUSING
    return _FLOATING if any(count.fused or count.other for count in counts) else _INTEGER_ONLY


def _essence(elf: Elf) -> list[bytes]:
    kept = (part for part in elf.sections if not re.search(r"\.(z?debug|comment$|GCC\.command)", part.name))
    return [elf.content(part) for part in kept] or [bytes(elf.data)]
