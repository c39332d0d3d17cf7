"""Whether two runs of traced programs print the same, timings apart."""

import time
from collections.abc import Callable, Sequence

from ciel.oracle import Observation, Rules, calibrate
from ciel.oracle.calibration import outcome
from ciel.oracle.masks import Runs, find_masks
from ciel.sides.clock import Clock, stretched
from ciel.toolchain.cache import Cache
from ciel.toolchain.process import Ending, Finished, Runner
from ciel.trace.side import TracedSide


def output_judge(
    sides: Sequence[TracedSide], rules: Rules, runner: Runner, limits: Sequence[float], started: float
) -> tuple[Callable[[Finished, Finished], bool], bool]:
    """Also says whether tracing left the output as it was. Where the runs so far differ at all, each side runs again
    with a stretched clock, which shows the timings. `started` is the time of the first run."""
    runs = [[Observation(side.plain.run), Observation(side.recording.run)] for side in sides]
    known = [Runs(list(made)) for made in runs]
    if rules.mask and len({(one.run.stdout, one.run.stderr) for made in runs for one in made}) > 1:
        clock = Clock(runner, Cache())
        ended = [n for n, side in enumerate(sides) if side.plain.run.ending is Ending.EXITED]
        for start, n in enumerate((ended[0], ended[-1]), 1):
            subject, program = sides[n].subject, sides[n].subject.program
            with subject.workspace.view(program.overlay) as view, clock.page(stretched(start)) as page:
                run = view.run(program.command, page.variables(program.env), subject.stdin, limits[n])
            known[n].stretched.append(Observation(run))
    masks = find_masks(rules, known, (started - 1, time.time()))
    ends_alike = outcome(sides[0].plain.run) == outcome(sides[1].plain.run)
    judge = calibrate(rules, runs[0], runs[1] if ends_alike else runs[0], masks)

    def agree(a: Finished, b: Finished) -> bool:
        return outcome(a) == outcome(b) and judge.agree(Observation(a), Observation(b))

    return agree, not (ends_alike and (judge.unstable or judge.noisy))
