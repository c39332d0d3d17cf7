"""`hunt`: builds the callers, searches each function, and hands a disagreement to `isolate`."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ciel.errors import CielError
from ciel.hunt.confirm import confirm
from ciel.hunt.evaluator import Evaluator
from ciel.hunt.function import Function, Ints
from ciel.hunt.harness import Harness
from ciel.hunt.outcomes import Kind
from ciel.hunt.probe import Caller, Probe
from ciel.hunt.request import Request, Subjects, resolve
from ciel.hunt.result import Hunt, Searched
from ciel.hunt.sampling import Sampler, literals
from ciel.hunt.search import search
from ciel.hunt.space import Space, space_of
from ciel.oracle import Rules
from ciel.program.job import Job
from ciel.program.side import Side
from ciel.result import Result
from ciel.toolchain.cache import Cache
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.process import Runner

Say = Callable[[str], None]
_VARIABLES_NAMED = 6
_STATE_SAMPLES = 256
_REPLAYED = "^the call gives "
"""The line that native/replay.h prints; what the function itself prints is not compared."""


def hunt(request: Request, announce: Say = lambda stage: None, note: Say = lambda text: None) -> Hunt:
    """`announce` is told each stage, and `note` what Ciel chose by itself."""
    started = time.monotonic()
    searched: dict[Function, Searched] = {}
    with Runner(request.jobs) as runner:
        announce("reading the sources")
        subjects = resolve(request, runner, Cache())
        for text in subjects.notes:
            note(text)
        _check_ranges(request, subjects.functions)
        spaces = {function: space_of(function, request.ranges) for function in subjects.functions}
        for harness in harnesses(request, subjects):
            announce("building")
            with serving(request, harness, runner) as processes:
                for which, function in enumerate(harness.functions):
                    announce(f"searching {function.name}")
                    one, worst = _search(request, processes, which, function, spaces[function])
                    if worst is not None and request.isolates and function.source:
                        announce(f"isolating {function.name}")
                        alone = replace(harness, functions=(function,))
                        one = _with_isolation(one, request, alone, spaces[function].bits(worst), runner)
                    searched[function] = one
    texts = tuple(side.text for side in request.configurations)
    return Hunt(texts, tuple(map(searched.__getitem__, spaces)), request.plan.seed, time.monotonic() - started)


def harnesses(request: Request, subjects: Subjects) -> list[Harness]:
    groups: dict[object, list[Function]] = {}
    for function in subjects.functions:
        groups.setdefault((function.source, function.language, function.on_device), []).append(function)
    return [
        Harness(
            tuple(group),
            tuple(unit for unit in subjects.units if group[0].source not in (None, unit.source)),
            request.folder,
        )
        for group in groups.values()
    ]


@contextlib.contextmanager
def serving(request: Request, harness: Harness, runner: Runner) -> Iterator[list[Evaluator]]:
    """A running evaluator for each side. The user's code runs in a view of their folder, where it may write."""
    compilers = [Compiler(harness.adapted(side), harness.languages, runner, Cache()) for side in request.configurations]
    for compiler in compilers:
        if harness.launches(compiler):
            compiler.require_gpu()
    programs = runner.map(lambda compiler: harness.build_server(compiler, runner), compilers)
    with contextlib.ExitStack() as stack:
        processes = []
        for compiler, program in zip(compilers, programs, strict=True):
            cwd = request.folder if harness.functions[0].source else program.parent
            process = Evaluator(
                runner, program, compiler.configuration, cwd, request.timeout, harness.launches(compiler)
            )
            processes.append(stack.enter_context(process))
        yield processes


def _check_ranges(request: Request, functions: Sequence[Function]) -> None:
    names = dict.fromkeys(parameter.name for function in functions for parameter in function.parameters)
    for name in request.ranges:
        if name != "*" and name not in names:
            raise CielError(f"--range names {name!r}, and the parameters are {', '.join(names)}")


def _search(
    request: Request, processes: Sequence[Evaluator], which: int, function: Function, space: Space
) -> tuple[Searched, Ints | None]:
    """Also returns the point of the largest disagreement."""
    started = time.monotonic()
    callers = [Caller(process, which, function, space) for process in processes]
    probe = Probe(callers, space, request.budget)
    hints = literals(function.source.read_bytes()) if function.source else ()
    search(probe, request.plan, hints)
    cut_short = probe.expired
    found, notes = confirm(probe, function)
    if function.source and not processes[0].launches and (notes or _keeps_state(request, callers, space)):
        # One call's leavings, such as a NaN, can hide what all later ones would give, so search again without them.
        for process in processes:
            process.stop()
        probe = Probe([Caller(one, which, function, space, fresh=True) for one in processes], space, request.budget)
        if found:
            probe(np.array([point for point, _ in found]))
        search(probe, request.plan, hints)
        callers += probe.callers
        cut_short |= probe.expired
        found, notes = confirm(probe, function)
        notes.append(
            "the function may keep state between calls, so it was also searched with each call as a program's first; "
            "for what a sequence of calls does, search a wrapper that makes them"
        )
    unset = [_unset(function)] if function.variables else []
    if not (callers[0].returned or probe.callers[0].returned) and (probe.compares or not found):
        raise CielError(
            f"no call of {function.name} built by {request.configurations[0].text!r} returned; give it inputs that it "
            "accepts with --range, or more time with --timeout and --budget" + "".join(f"\n  {text}" for text in unset)
        )
    notes += unset
    if cut_short:
        notes.append(
            f"the budget of {request.budget:g} s ended the search early; raise --budget, or narrow it with --range"
        )
    if given_up := sum(caller.given_up for caller in callers):
        notes.append(
            f"calls that were too slow or faulted were given up ({given_up}), and inputs like theirs passed over; "
            "--range keeps the search away from them"
        )
    findings = tuple(finding for _, finding in found)
    one = Searched(function, findings, sum(c.calls for c in callers), time.monotonic() - started, tuple(notes))
    return one, found[0][0] if found and probe.compares else None


def _keeps_state(request: Request, callers: Sequence[Caller], space: Space) -> bool:
    points = Sampler(space, np.random.default_rng(request.plan.seed), ()).mixed(_STATE_SAMPLES)
    return any(caller.keeps_state(points, time.monotonic() + min(1, request.budget)) for caller in callers)


def _unset(function: Function) -> str:
    names, more = ", ".join(function.variables[:_VARIABLES_NAMED]), len(function.variables) - _VARIABLES_NAMED
    return (
        f"it uses global variables ({names}{f' and {more} more' * (more > 0)}), and main was not run; if the program "
        "sets them first, search a wrapper that does so too"
    )


def _with_isolation(one: Searched, request: Request, harness: Harness, bits: Ints, runner: Runner) -> Searched:
    """The finding stands even if `isolate` cannot do its job."""
    hangs = one.findings[0].outcome.kind is Kind.HANG
    try:
        return replace(one, isolation=_isolate(request, harness, bits, runner, request.timeout if hangs else None))
    except CielError as error:
        return replace(one, notes=(*one.notes, f"the disagreement could not be isolated: {error}"))


def _isolate(request: Request, harness: Harness, bits: Ints, runner: Runner, timeout: float | None) -> Result:
    from ciel.isolation.verdict import isolate

    good, bad = map(harness.adapted, request.configurations)
    sources = str(harness.write_replay(runner)), *(unit.spelled for unit in harness.others)
    args = tuple(map(str, np.ravel(bits)))
    rules = Rules(only=(_REPLAYED,), mask=False)
    job = Job(
        request.folder,
        (Side("good", good), Side("bad", bad)),
        sources,
        args,
        rules=rules,
        timeout=timeout,
        jobs=request.jobs,
    )
    result = isolate(replace(job, explain=request.explains))
    return replace(result, flags=result.flags and harness.as_typed(result.flags, request.configurations))
