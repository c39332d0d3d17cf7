"""What a trace costs: time against a plain run, memory, size on disk, and the time to count, fold and compare it.

    python benchmarks/trace_overhead.py EXECUTABLE [ARG...]

The executable should be built with -g. Times are the least of three, in CPU seconds, which other load disturbs less.
"""

import resource
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ciel.toolchain.cache import Cache
from ciel.toolchain.process import Runner
from ciel.trace.branches import Sources
from ciel.trace.divergence import Search
from ciel.trace.recording import Recorder
from ciel.trace.side import analyse
from ciel.trace.subjects import existing

T = TypeVar("T")
REPEATS, TIMEOUT = 3, 3600


def timed(work: Callable[[], T]) -> tuple[float, T]:
    """The CPU seconds of the processes that `work` runs, and its result."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, result


def main(executable: str, args: list[str]) -> None:
    with Runner() as runner:
        recorder, folder = Recorder(runner, Cache()), Path.cwd()
        subject = existing(folder, (executable, executable), args, None, runner)[0]
        plain = recorder.run_plainly(subject, (), TIMEOUT)
        plain, traced = [], []
        for _ in range(REPEATS):
            plain.append(timed(lambda: runner.run(subject.program.command))[0])
            seconds, recording = timed(lambda: recorder.record(subject, plain, TIMEOUT))
            traced.append(seconds)
        traces, streams, sources = recording.traces, recorder.streams, Sources((folder,))
        counting, edges = timed(lambda: {thread: streams.count(path) for thread, path in traces.items()})
        folding, folded = timed(lambda: [streams.fold(path) for path in traces.values()])
        side = analyse(subject, plain, recording, edges, sources)
        comparing, search = timed(lambda: Search((side, side), sources, streams, outputs_differ=False))
        packed = sum(path.stat().st_size for path in traces.values())
        nested = sum(path.stat().st_size for found in folded for path in (found.top, found.bodies))
        peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        print(f"blocks    {side.blocks:,}")
        print(f"plain     {min(plain):.2f} s")
        print(f"traced    {min(traced):.2f} s, {min(traced) / min(plain):.2f} times")
        print(f"on disk   {packed / 1e6:.1f} MB as written, {nested / 1e6:.1f} MB folded")
        print(f"count     {counting:.1f} s")
        print(f"fold      {folding:.1f} s")
        print(f"compare   {comparing:.1f} s for two such traces, {search.findings().compared} branches")
        print(f"memory    {peak / 1024:.0f} MiB at most in any one process")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
