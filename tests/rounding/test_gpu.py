"""Kernels, on the host runner and on a GPU."""

from dataclasses import replace

import pytest

from ciel.instrument.builder import Instrumenter
from ciel.instrument.random_rounding import RandomRounding
from ciel.rounding.experiments import Experiments
from ciel.rounding.magnifiers import feeds_back
from ciel.rounding.plan import Plan
from ciel.sides.built import build_side
from ciel.sides.context import Context
from ciel.toolchain.process import Runner

WHERE = [pytest.param("nvcc -O3 --fmad=false", marks=pytest.mark.gpu), "g++ -O1"]


def held(result, label):
    return [number.digits for number in result.numbers if number.label == label]


@pytest.mark.parametrize("configuration", WHERE)
def test_a_kernel_rounds_at_random_and_repeats(rounder_of, configuration):
    rounder = rounder_of("places.cu", configuration, args=["0", "1"])
    spread = rounder.spread()
    relative = [number.spread / float(number.text) for number in spread.worst(20)]
    assert 2**-24 < relative[0] < 1e-6
    assert all(2**-53 < value < 2e-15 for value in relative[1:13])
    assert rounder.run(Plan(rounder.roles, 3)).observation.run.stdout == rounder.random_runs[3].run.stdout


@pytest.mark.gpu
@pytest.mark.parametrize(("fault", "kind"), [("1", "cancellation"), ("2", "conversion")])
def test_a_magnifier_in_a_kernel_is_the_first_place(measure, fault, kind):
    result = measure("places.cu", "nvcc -O3 --fmad=false", args=[fault, "1"])
    first = result.sensitive[0]
    assert first.magnified.kind == kind
    assert first.source[0].endswith("// cancellation" if fault == "1" else "// floor")
    assert min(held(result, "value")) <= 9


@pytest.mark.gpu
def test_a_compensated_sum_in_a_kernel_keeps_its_digits(measure):
    assert held(measure("places.cu", "nvcc -O3 --use_fast_math", args=["3", "1"]), "single")[0] >= 6


@pytest.mark.gpu
@pytest.mark.parametrize("fault", ["2", "3"])
def test_every_path_of_a_kernel_gives_the_bits_of_the_careful_one(rounder_of, monkeypatch, fault):
    """A site that is traced is always careful."""
    rounder = rounder_of("places.cu", "nvcc -O3 --fmad=false", args=[fault, "1"])
    rounder.probe = replace(rounder.probe, in_line=False)
    rounder.spread(runs=1)
    plans = [Plan(), Plan(rounder.roles, 2), Plan(rounder.roles, 3, steps=65)]

    def printed(**changes):
        return [rounder.run(replace(plan, **changes)).observation.run.stdout for plan in plans]

    with monkeypatch.context() as patch:
        patch.setattr(Plan, "_watch", lambda *_: 1)
        careful = printed(records=True)
    assert len(set(careful)) == len(plans)
    assert printed() == printed(records=True) == careful
    rounder.quicken_kernels()
    assert printed() == printed(records=True) == careful


@pytest.mark.needs("nvcc")
@pytest.mark.parametrize(("source", "in_line"), [("device.cu", True), ("halves.cu", False)])
def test_every_kind_of_site_compiles_for_a_gpu(job_of, request, source, in_line):
    job = job_of(request.config.rootpath / "tests/promote/programs" / source, "nvcc -O3 -arch=sm_90")
    with Runner(2) as runner:
        side = build_side(Context(job, runner), job.bad, will_run=False)
        instrument = Instrumenter(side)
        probe = RandomRounding(instrument.read(), on_gpu=True, in_line=in_line)
        program = instrument.build(side, [probe], leave_out=False)
        assert b"ciel_unit_steering" in next(iter(program.overlay.values())).read_bytes()


@pytest.mark.parametrize("configuration", WHERE)
def test_a_sum_in_a_kernel_feeds_back_and_its_terms_do_not(rounder_of, configuration):
    rounder = rounder_of("places.cu", configuration, args=["4", "1"])
    experiments, catalogue = Experiments(rounder, rounder.spread(), 4), rounder.instrument.catalogue
    numbers = {catalogue.place(number).expression: number for number in catalogue.sites}
    assert feeds_back(experiments, numbers["value += 1.0 / (k + i)"])
    assert not feeds_back(experiments, numbers["1.0 / (k + i)"])
