"""Sets `ciel hunt` beside random sampling and plain Bayesian optimisation, at equal processor time.

    python benchmarks/hunt_methods.py [--seconds 1] [--seed 0]

Every method gets the same process, the same batches and the same test of a result, and is charged for the time of
both Ciel and that process. The hunt is not given the numbers in the source, which it would normally try.
"""

import argparse
import re
import time
from pathlib import Path

from ciel.hunt.bayes import Model, Sampling, Split
from ciel.hunt.outcomes import EXCEPTIONS
from ciel.hunt.probe import Caller, Probe
from ciel.hunt.request import Request, resolve
from ciel.hunt.search import Method, Plan, search
from ciel.hunt.session import harnesses, serving
from ciel.hunt.space import space_of
from ciel.toolchain.cache import Cache
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.process import Runner

SOURCE = Path(__file__).resolve().with_name("hunt_triggers.c")
METHODS = {
    "hunt": (Method.HYBRID, Model()),
    "random, by exponent": (Method.RANDOM, Model(Sampling.EXPONENT)),
    "random, by value": (Method.RANDOM, Model(Sampling.VALUE)),
    "Bayesian, many ranges": (Method.BAYES, Model(split=Split.MANY)),
    "Bayesian, two ranges": (Method.BAYES, Model(split=Split.TWO)),
}


class MeteredProbe(Probe):
    """Expires by processor time, so that other work on the machine costs no method anything."""

    def __init__(self, caller, space, seconds):
        super().__init__([caller], space, 3600)
        self._server = caller.process._started()._child.pid
        self._limit = self._spent() + seconds

    def _spent(self):
        return time.process_time() + time.clock_gettime(~self._server << 3 | 2)  # Linux's clock of that process

    @property
    def expired(self):
        return self._spent() >= self._limit


def kinds_found(process, which, function, plan, seconds):
    space = space_of(function, {})
    caller = Caller(process, which, function, space)
    caller._patience = process.timeout  # nothing hangs here, and the process must live to be metered
    probe = MeteredProbe(caller, space, seconds)
    search(probe, plan)
    return {kind.label for kind in EXCEPTIONS if kind not in probe.missing}, caller.calls


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.0, help="processor time for each function and method")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--method", action="append", choices=METHODS, help="run only these")
    options = parser.parse_args()
    methods = options.method or list(METHODS)
    triggers = {name: kind for kind, name in re.findall(r"/\* (\S+): .*\*/\n\w+ (\w+)\(", SOURCE.read_text())}
    request = Request(SOURCE.parent, (Configuration.parse("gcc -O2"),), tuple(triggers), (SOURCE.name,))
    found, calls = {method: set() for method in methods}, dict.fromkeys(methods, 0)

    def row(*cells):
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    row("function", "trigger", *methods)
    row(*["---"] * (2 + len(methods)))
    with Runner() as runner:
        (harness,) = harnesses(request, resolve(request, runner, Cache()))
        with serving(request, harness, runner) as (process,):
            for which, function in enumerate(harness.functions):
                cells = []
                for method in methods:
                    plan = Plan(*METHODS[method], options.seed, effort=10**9)
                    kinds, count = kinds_found(process, which, function, plan, options.seconds)
                    found[method] |= {(function.name, kind) for kind in kinds}
                    calls[method] += count
                    cells.append(" ".join(sorted(kinds)))
                row(function.name, triggers[function.name], *cells)
    row("triggers found", len(triggers), *(len(found[method] & set(triggers.items())) for method in methods))
    row("kinds found", "", *(len(found[method]) for method in methods))
    row(f"kinds that {methods[0]} missed", "", *(len(found[method] - found[methods[0]]) for method in methods))
    row("calls a function", "", *(f"{calls[method] // len(triggers):,}" for method in methods))


if __name__ == "__main__":
    main()
