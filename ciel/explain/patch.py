"""Writes a patch for the culprits, and confirms it by building both sides with its edits."""

import difflib
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.errors import BuildError
from ciel.explain import fortran_fixes
from ciel.explain.fixes import Fixer, Helper, Place, Style
from ciel.explain.header import Needs, header_text, inclusion
from ciel.explain.hygiene import objection
from ciel.instrument.builder import Instrumenter
from ciel.instrument.copies import Copies
from ciel.instrument.probe import Change, Points, Probe, Target
from ciel.oracle import Observation
from ciel.program.build import Program
from ciel.promote.edits import Edit, FileEdit, apply, at_offsets
from ciel.result import Patch
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide, discard
from ciel.source import library
from ciel.source.model import Form, Format
from ciel.source.ownership import is_vendored
from ciel.source.retyping import FixedTypes, fixed_types
from ciel.source.text import EXPANSION_LIMIT, SourceFile
from ciel.source.written import locate
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.process import Ending

_QUICK = 1.0
"""A run of up to this many seconds is timed more than once."""
_TIMINGS = 3


@dataclass(frozen=True)
class _Candidate(Probe):
    files: Mapping[str, tuple[str | None, str]]
    """The old and the new text of each file, in Latin-1."""
    summary: str
    edits: Sequence[FileEdit]
    """The same changes for copies that stand in one folder with `header`."""
    header: Mapping[str, str]
    alters_modules: bool = False

    def change(self, target: Target, points: Points) -> Change:
        edits = [(name, edit) for name, edit in self.edits if name in target.parsed.files]
        if not edits:
            return Change()
        copies = target.copies(edits, keep_lines=False)
        return Change(copies=replace(copies, files={**copies.files, **self.header}))

    def change_fortran(self, target: Target, points: Points) -> Change:
        """The patched files themselves are compiled, so that their columns and directives are tried too."""
        parsed = target.parsed
        files = {Path(name).name: new for name, (_, new) in self.files.items() if name in parsed.files}
        if not files:
            return Change()
        main = Path(parsed.main).name
        return Change(
            copies=Copies(main, {main: parsed.files[parsed.main].text} | files), alters_modules=self.alters_modules
        )


class _UnpatchableError(Exception):
    pass


def make_patch(baseline: Baseline, instrument: Instrumenter, causes: Mapping[int, Cause]) -> Patch:
    tried: list[Mapping[str, tuple[str | None, str]]] = []
    reason = "Ciel has no fix for one of these expressions"
    on_gpu = any(side.build.compiler.uses_gpu for side in (baseline.good, baseline.bad))
    if any(instrument.catalogue.sites[number].is_fortran for number in causes):
        return _fortran_patch(baseline, instrument, causes)
    try:
        places = [_place(baseline, instrument, number, causes[number]) for number in sorted(causes)]
        if any(place.written.file != place.unit.main for place in places):
            instrument = Instrumenter(baseline, instrument.reader)  # a patched header may be in any unit
            instrument.read()
        for candidate in _candidates(baseline, instrument, places, on_gpu):
            if candidate.files not in tried:
                tried.append(candidate.files)
                if patch := _confirmed(baseline, instrument, candidate):
                    return patch
                reason = f"no fix made both sides build and agree ({len(tried)} tried)"
    except _UnpatchableError as error:
        reason = str(error)
    return Patch(text=None, confirmed=False, summary=f"No patch was written: {reason}.")


def _fortran_patch(baseline: Baseline, instrument: Instrumenter, causes: Mapping[int, Cause]) -> Patch:
    instrument.read()  # an included file may be in any unit
    readings = [item for side in (baseline.bad, baseline.good) for item in instrument.readings[side].values()]
    sites = [instrument.catalogue.sites[number] for number in sorted(causes)]
    units = {site: next(item.parsed for item in readings if site.key in item.sites) for site in sites}
    tried: list[Mapping[str, tuple[str | None, str]]] = []
    try:
        for site in sites:
            _require_patchable(baseline, site.file)
            if not site.is_fortran:
                raise _UnpatchableError("the culprits are in both Fortran and C; patch each with --file")
        for how, fix in fortran_fixes.FIXES.items():
            files: dict[str, tuple[str | None, str]] = {}
            for name, unit in {site.file: unit for site, unit in units.items()}.items():
                edits = list(
                    dict.fromkeys(edit for site in sites if site.file == name for edit in fix(units[site], site))
                )
                if any(edge % EXPANSION_LIMIT for edit in edits for edge in edit.span):
                    raise _UnpatchableError(f"a macro puts an expression in {name} together")
                assert unit.fortran
                if edits:
                    files[name] = (
                        unit.files[name].text,
                        fortran_fixes.patched_text(unit.files[name], edits, unit.fortran.form),
                    )
            if files and files not in tried:
                tried.append(files)
                hows = [how] if any(site.form is not Form.LITERAL for site in sites) else []
                hows += ["a kind on each literal"] if any(site.form is Form.LITERAL for site in sites) else []
                if patch := _confirmed(
                    baseline,
                    instrument,
                    _Candidate(files, f"It uses {' and '.join(hows)}.", (), {}, any(site.constexpr for site in sites)),
                ):
                    return patch
        reason = f"no parentheses, kinds, directives or helpers made the sides agree ({len(tried)} tried)"
    except _UnpatchableError as error:
        reason = str(error)
    return Patch(text=None, confirmed=False, summary=f"No patch was written: {reason}.")


def _require_patchable(baseline: Baseline, name: str) -> None:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise _UnpatchableError(f"{name} lies outside this folder; run Ciel from a folder that holds it")
    if is_vendored(name):
        raise _UnpatchableError(f"{name} is a third party's file, which Ciel does not change")
    if not (baseline.context.job.folder / name).is_file():
        raise _UnpatchableError(f"{name} is made by the build; change what it is made from")


def _place(baseline: Baseline, instrument: Instrumenter, number: int, cause: Cause) -> Place:
    key = instrument.catalogue.sites[number].key
    holders = [
        (side, item)
        for side in (baseline.bad, baseline.good)
        for item in instrument.readings[side].values()
        if key in item.sites
    ]
    side, reading = holders[0]
    unit, site = reading.parsed, reading.sites[key]
    if not (written := locate(unit, site)):
        raise _UnpatchableError(
            f"a macro puts the expression at {site.file}:{instrument.catalogue.line(number)} together"
        )
    _require_patchable(baseline, written.file)
    fixed = FixedTypes()
    if not written.in_macro:
        with reading.reopened(unit.files[unit.main].path, side.build.root) as tree:
            fixed = fixed_types(tree, site)
    return Place(unit, site, written, fixed, written.file == unit.main and reading.dialect.is_c, cause)


def _candidates(
    baseline: Baseline, instrument: Instrumenter, places: Sequence[Place], on_gpu: bool
) -> Iterator[_Candidate]:
    readings = [item for side in (baseline.bad, baseline.good) for item in instrument.readings[side].values()]
    texts = {name: file.text for item in readings for name, file in item.parsed.files.items()}
    numbered = (f"fp{number if number > 1 else ''}" for number in itertools.count(1))
    everything = "\n".join(
        [
            *texts.values(),
            *(path.name for name in texts for path in (baseline.context.job.folder / name).parent.glob("fp*")),
        ]
    )
    prefix = next(
        name
        for name in numbered
        if not re.search(
            rf"\b{name}_(strict|update|any_\w+|[ab]|value|place|kept|common|sum|(const_)?barrier|{'|'.join(library.ARITY)})[fl]?\b",
            everything,
        )
    )
    for place in places:
        if why := objection(place.unit, place.site, place.written, texts.values()):
            line = place.unit.files[place.site.file].line(place.site.span[0])
            raise _UnpatchableError(f"at {place.site.file}:{line}, {why}")
    users = [item for item in readings if any(place.written.file in item.parsed.files for place in places)]
    causes = {place.cause for place in places}
    compilers = [side.build.compiler for side in (baseline.good, baseline.bad)]
    flushes = any(Cause.FLUSH_TO_ZERO in compiler.allowed(False) for compiler in compilers)
    is_c = any(item.dialect.is_c for item in users)
    is_cxx = not all(item.dialect.is_c for item in users)
    kernels = any(item.dialect.language.has_kernels for item in users)
    styles = [style for style in Style if style is not Style.COMPLEX or "complex" in everything]
    for style, as_kernel in ((Style.IDIOM, on_gpu), *((style, False) for style in styles)):
        fixes = [Fixer(place, prefix).fix(style, as_kernel) for place in places]
        edits: dict[str, dict[Edit, None]] = {}
        helpers: dict[str, set[Helper]] = {}
        for written, fix in zip((place.written for place in places), fixes, strict=True):
            if fix:
                edits.setdefault(written.file, {}).update(dict.fromkeys(fix.edits))
                helpers.setdefault(written.file, set()).update(fix.helpers)
        # A volatile costs a kernel a trip to memory, so there the strict functions come first.
        is_slow = on_gpu and not as_kernel and style is Style.IDIOM and all(place.unit.has_kernels for place in places)
        if not all(fixes) or is_slow:
            continue
        is_exact = style is Style.EXACT
        needs = Needs(
            c=is_c,
            cxx=is_cxx,
            gpu=kernels,
            keeps_subnormals=flushes and (is_exact or bool({Cause.FLUSH_TO_ZERO, Cause.UNKNOWN} & causes)),
            one_nan=is_exact or Cause.NAN_BITS in causes,
            any_type=not kernels
            and any(place.site.format is Format.GENERIC or place.written.in_macro for place in places),
            wide=is_exact,
            ran_on_gpu=kernels and on_gpu,
            arm=any(compiler.target == "aarch64" for compiler in compilers),
        )
        hows = " and ".join(dict.fromkeys(fix.how for fix in fixes if fix))
        yield _assembled(texts, edits, helpers, needs, prefix, f"It uses {hows}")


def _assembled(
    texts: Mapping[str, str],
    edits: Mapping[str, Iterable[Edit]],
    helpers: Mapping[str, set[Helper]],
    needs: Needs,
    prefix: str,
    summary: str,
) -> _Candidate:
    files: dict[str, tuple[str | None, str]] = {}
    including = [name for name, used in helpers.items() if used]
    header = os.path.normpath(
        Path(os.path.commonpath([Path(name).parent for name in including or "."]), f"{prefix}_strict.h")
    )
    in_copies: list[FileEdit] = []
    for name, changes in sorted(edits.items()):
        listed = list(changes)
        in_copies += [(name, at_offsets(edit)) for edit in listed]
        if name in including:
            first = min(edit.span[0] for edit in listed)
            listed.append(inclusion(texts[name], first, os.path.relpath(header, Path(name).parent)))
            in_copies.append((name, at_offsets(inclusion(texts[name], first, Path(header).name))))
        patched = apply(SourceFile(name, Path(name), texts[name]), map(at_offsets, listed), keep_lines=False)
        files[name] = texts[name], patched
    if not including:
        return _Candidate(files, f"{summary}.", in_copies, {})
    text = header_text(set().union(*helpers.values()), needs, prefix)
    files[header] = None, text
    return _Candidate(files, f"{summary}, from {header}, which it adds.", in_copies, {Path(header).name: text})


def unified_diff(files: Mapping[str, tuple[str | None, str]]) -> str:
    pieces = []
    for name, (old, new) in files.items():
        spelled = os.fsencode(name).decode("latin-1")
        if re.search(r'["\\\x00-\x1f]', spelled):
            escaped = re.sub(r'["\\\x00-\x1f]', lambda found: f"\\{ord(found[0]):03o}", spelled)
            before, after = f'"a/{escaped}"', f'"b/{escaped}"'
        else:
            before, after = (f"{root}/{spelled}" + "\t" * (" " in spelled) for root in "ab")  # the tab ends such a name
        lines = [re.findall(r"[^\n]*\n|[^\n]+", text or "") for text in (old, new)]
        for line in difflib.unified_diff(lines[0], lines[1], "/dev/null" if old is None else before, after):
            pieces.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(pieces).encode("latin-1").decode("utf-8", "surrogateescape")


def _confirmed(baseline: Baseline, instrument: Instrumenter, candidate: _Candidate) -> Patch | None:
    def observe(side: BuiltSide) -> tuple[Program, Observation] | None:
        try:
            program = instrument.build(side, [candidate])
        except BuildError:
            return None
        return program, side.run(program, baseline.timeout(side))

    good, bad = baseline.context.runner.map(observe, (baseline.good, baseline.bad))
    try:
        if not (good and bad and baseline.agree(good[1], bad[1])):
            return None
        plain, patched = _timed(baseline, *bad)
        return Patch(
            text=unified_diff(candidate.files),
            confirmed=True,
            summary=candidate.summary,
            time_ratio=round(patched / plain, 3) if plain else None,
            seconds=plain and round(plain, 4),
            keeps_good_output=baseline.repeats(baseline.good_run, good[1]),
        )
    finally:
        for program, _ in filter(None, (good, bad)):
            discard(program)


def _timed(baseline: Baseline, program: Program, first: Observation) -> tuple[float | None, float]:
    """The best times of the bad side without and with the patch. One that did not run to its end has none."""
    side, run = baseline.bad, baseline.bad_run.run
    if run.ending is not Ending.EXITED:
        return None, first.run.seconds
    times = [(run.seconds, first.run.seconds)]
    for _ in range(_TIMINGS if run.seconds < _QUICK and not side.build.compiler.uses_gpu else 0):
        plain, patched = (side.run(item, baseline.timeout(side)).run.seconds for item in (side.build.plain, program))
        times.append((plain, patched))
    return min(pair[0] for pair in times), min(pair[1] for pair in times)
