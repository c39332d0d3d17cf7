"""When a long search starts to look for flags, with no compiler and a clock that stands still."""

import math
import threading
from types import SimpleNamespace

import pytest

from ciel.isolation.advice import FlagAdvice
from ciel.result import Flags
from ciel.toolchain.process import Runner


@pytest.mark.parametrize(("rounds", "gives_trigger"), [(5, False), (13, True)])
def test_the_trigger_is_sought_only_when_a_search_is_very_long(monkeypatch, rounds, gives_trigger):
    sought, has_run = [], {False: threading.Event(), True: threading.Event()}

    def flags_alone(baseline, trigger):
        sought.append(trigger)
        has_run[trigger].set()
        return Flags(trigger=("-mfma",) * trigger, avoid=("-ffp-contract=off",))

    monkeypatch.setattr("ciel.explain.explainer.flags_alone", flags_alone)
    with Runner(1) as runner:
        clock = {"round_seconds": 3600, "elapsed": 3600 * rounds, "allowed_seconds": math.inf}
        context = SimpleNamespace(job=SimpleNamespace(explain=True), runner=runner, **clock)
        advice = FlagAdvice(SimpleNamespace(context=context))
        has_run[gives_trigger].wait()
        advice.start(trigger=False)
        flags = advice.result()
    assert sought == [False, gives_trigger]
    assert (bool(flags.trigger), flags.avoid) == (gives_trigger, ("-ffp-contract=off",))
