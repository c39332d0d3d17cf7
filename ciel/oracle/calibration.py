"""Makes a judge from repeated runs of both sides: what to mask, how much noise to allow, and whether to trust it."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ciel.errors import CielError
from ciel.oracle import commas, datasets, noise, unformatted
from ciel.oracle.comparer import Comparer
from ciel.oracle.formats import NPY_MAGIC, learn
from ciel.oracle.judge import Judge, has_lines
from ciel.oracle.masks import Masks, Runs, find_masks
from ciel.oracle.outputs import Outputs, in_any_order, outputs, where_of
from ciel.oracle.records import LISTED, Findings, Noisy, Observation
from ciel.oracle.rules import STREAMS, Rules
from ciel.oracle.text import Text
from ciel.toolchain.process import Ending, Finished

_Sides = Mapping[str, Sequence[Observation]]


def calibrate(
    rules: Rules, good: Sequence[Observation], bad: Sequence[Observation], masks: Masks | None = None
) -> Judge:
    """Without `masks` from `find_masks`, only process ids and pointers are masked."""
    _require_something(rules, [*good, *bad])
    _require_libraries(rules, [*good, *bad])
    sides = {"good": good, "bad": bad}
    if masks is None:
        masks = find_masks(rules, [Runs(list(good)), Runs(list(bad))])
    finished = _finished_outputs(rules, sides)
    unordered = _unordered(finished)
    parts = dict.fromkeys(
        [*STREAMS, *rules.formats, *(part for runs in finished.values() for run in runs for part in run)]
    )
    learnt = {part: _learn(rules, part, finished, masks, part in unordered) for part in parts}
    judge = _judge(rules, learnt, masks, unordered, sides)
    _require_plain_commas(judge, good[0], bad[0])
    # What changes by itself in a file that nobody asked about cannot undo a clear difference in the rest.
    erratic = {where_of(part) for part, (_, found) in learnt.items() if found.unstable} - {"stdout", *rules.formats}
    if judge.unstable and erratic:
        rest = {part: item for part, item in learnt.items() if where_of(part) not in erratic}
        narrowed = _judge(rules, rest, masks, unordered, sides, tuple(sorted(erratic)))
        if not narrowed.unstable and _stands_clear(narrowed, good, bad):
            return narrowed
    return judge


def needs_more_runs(judge: Judge, good: Sequence[Observation], bad: Sequence[Observation]) -> bool:
    """Whether a side shows noise in too few runs to know its spread."""
    counts = {"good": len(good), "bad": len(bad)}
    return not judge.erratic and any(counts[noisy.side] < noise.RUNS for noisy in judge.noisy)


def _finished_outputs(rules: Rules, sides: _Sides) -> dict[str, list[Outputs]]:
    """A run that was cut short never agrees with anything, so it does not matter how far its output got."""
    return {
        side: [outputs(rules, run) for run in runs if run.run.ending is Ending.EXITED] for side, runs in sides.items()
    }


def _unordered(finished: Mapping[str, Sequence[Outputs]]) -> frozenset[str]:
    """The streams in which two runs of a side have the same lines in another order."""
    return frozenset(
        stream
        for stream, runs in itertools.product(STREAMS, finished.values())
        for one, other in itertools.pairwise(run[stream] for run in runs)
        if one != other and len(one) == len(other) and in_any_order(one) == in_any_order(other)
    )


def _learn(
    rules: Rules, part: str, finished: Mapping[str, Sequence[Outputs]], masks: Masks, is_unordered: bool
) -> tuple[Comparer, Findings]:
    contents = {side: [run[part] for run in runs if part in run] for side, runs in finished.items()}
    if is_unordered:
        contents = {side: list(map(in_any_order, runs)) for side, runs in contents.items()}
    comparer, findings = learn(
        rules, part, {side: runs for side, runs in contents.items() if runs}, masks.get(part, {})
    )
    for side, written in contents.items():
        if 0 < len(written) < len(finished[side]):
            findings.unstable = f"The {side} side disagrees with itself: only some of its runs write {where_of(part)}."
    if findings.unstable and part not in STREAMS and where_of(part) not in rules.formats:
        findings.unstable += (
            " If that file is no result, name those that are with --output, or give its name to --ignore."
        )
    return comparer, findings


def _judge(
    rules: Rules,
    learnt: Mapping[str, tuple[Comparer, Findings]],
    masks: Masks,
    unordered: frozenset[str],
    sides: _Sides,
    left_out: tuple[str, ...] = (),
) -> Judge:
    findings = [found for _, found in learnt.values()]
    erratic = _changing_exit(sides) or next((found.unstable for found in findings if found.unstable), None)
    listed = (sorted(masks.get(part, {}).values(), key=lambda mask: (mask.line, mask.span))[:LISTED] for part in learnt)
    judge = Judge(
        rules=rules,
        masked=tuple(itertools.chain(*listed)),
        noisy=tuple(noisy for found in findings for noisy in found.noisy),
        loudest=max(
            (found.loudest for found in findings if found.loudest), key=lambda noisy: noisy.relative, default=None
        ),
        unstable=erratic,
        erratic=erratic is not None,
        left_out=left_out,
        comparers={part: comparer for part, (comparer, _) in learnt.items()},
        unordered=unordered,
    )
    if erratic or judge.loudest is None or _stands_clear(judge, sides["good"], sides["bad"]):
        return judge
    large = next((found.large for found in findings if found.large), None)
    if large is None and _lie_together(judge, sides["good"], sides["bad"]):
        return judge
    return replace(judge, unstable=_too_noisy(large or judge.loudest))


def _too_noisy(noisy: Noisy) -> str:
    return (
        f"The {noisy.side} side disagrees with itself: '{noisy.text.strip()}' ({noisy.where}:{noisy.line}) varies by "
        f"{noisy.spread:.2g} between runs, and no difference between the sides stands clear of the noise. Make the run "
        "repeatable (one thread, a fixed seed), give a tolerance that covers it, or --ignore it if it is no result."
    )


def _pairs(good: Sequence[Observation], bad: Sequence[Observation]) -> list[tuple[Observation, Observation]]:
    return [(good[run % len(good)], bad[run % len(bad)]) for run in range(max(len(good), len(bad)))]


def _stands_clear(judge: Judge, good: Sequence[Observation], bad: Sequence[Observation]) -> bool:
    return not any(judge.agree(a, b, noise.CLEAR) for a, b in _pairs(good, bad))


def _lie_together(judge: Judge, good: Sequence[Observation], bad: Sequence[Observation]) -> bool:
    close = [judge.agree(a, b, noise.CLOSE) for a, b in _pairs(good, bad)]
    return 2 * sum(close) > len(close) and judge.agree(good[0], bad[0])


def outcome(run: Finished) -> tuple[Ending, int]:
    return run.ending, run.status if run.ending in (Ending.EXITED, Ending.CRASHED) else 0


def _changing_exit(sides: _Sides) -> str | None:
    for side, runs in sides.items():
        for other in runs:
            if outcome(other.run) != outcome(runs[0].run):
                return (
                    f"The {side} side disagrees with itself: one run {runs[0].run.describe()} and another "
                    f"{other.run.describe()}. Look for a race, an uninitialised variable or too short a --timeout."
                )
    return None


def _require_something(rules: Rules, runs: Sequence[Observation]) -> None:
    for name, given in rules.formats.items():
        written = [data for run in runs if (data := run.files.get(name)) is not None]
        if not written:
            others = ", ".join(sorted({other for run in runs for other in run.written})[:8])
            seen = f", and the runs wrote {others}" if others else ""
            raise CielError(
                f"neither side wrote {name}; --output takes one path relative to the folder of the run{seen}"
            )
        width = {"f32": 4, "f64": 8}.get(given or "")
        raw = [data for data in written if not data.startswith(NPY_MAGIC) and not datasets.is_dataset(data)]
        if (
            width
            and len(raw) == len(written)
            and all(len(data) % width and not unformatted.read(data, given) for data in raw)
        ):
            raise CielError(
                f"{name} has {len(written[0])} bytes, which is no whole number of {given} values; "
                f"check the format, or use --output {name}:bytes"
            )
    if any(has_lines(rules, run) for run in runs):
        return
    if rules.only:
        patterns = ", ".join(f"'{pattern}'" for pattern in rules.only)
        kept = " that --ignore keeps" if rules.ignore else ""
        raise CielError(f"--only {patterns} matches no line of output{kept} on either side; check the pattern")
    if any(run.run.stdout for run in runs) and not any(rules.compares(name) for run in runs for name in run.files):
        raise CielError(
            "--ignore leaves no line of output to compare; narrow the pattern, or name a file with --output"
        )


def _require_libraries(rules: Rules, runs: Sequence[Observation]) -> None:
    for name, data in runs[0].files.items():
        is_read = data and rules.compares(name) and rules.formats.get(name) != "bytes"
        if (
            is_read
            and datasets.lacks_library(data or b"")
            and any(run.files.get(name) not in (data, None) for run in runs)
        ):
            raise CielError(
                f"{name} is a NetCDF or HDF5 file whose bytes differ between runs, and Ciel needs the netCDF4 and h5py "
                f"packages to compare its values: pip install 'ciel-fp[netcdf]', or use --output {name}:bytes"
            )


def _require_plain_commas(judge: Judge, good: Observation, bad: Observation) -> None:
    """Refuses where the verdict on a text hangs on whether `1,5` is one number or two."""
    if not judge.rules.is_tolerant:
        return
    ours, theirs = judge.outputs(good), judge.outputs(bad)
    for part, text in judge.comparers.items():
        a, b = ours.get(part, b""), theirs.get(part, b"")
        if not isinstance(text, Text) or text.habits.decimal_commas or not any(map(commas.are_possible, (a, b))):
            continue
        first = next(text.mismatches(a, b), None)
        if first and not any(replace(text, habits=replace(text.habits, decimal_commas=True)).mismatches(a, b)):
            raise CielError(
                f"line {first.line} of {part} is {first.good[:80]!r} against {first.bad[:80]!r}, which is ambiguous: "
                "with a decimal comma it is within the tolerance, and with a comma between columns it is not. Print "
                "decimal points (run with LC_ALL=C), or part the columns with semicolons or spaces"
            )
