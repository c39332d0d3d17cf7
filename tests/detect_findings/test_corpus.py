"""All of corpora/nans on a GPU, several programs at a time. With none, benchmarks/nan_lines.py runs them on the CPU."""

import functools
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.nan_lines import programs, score

pytestmark = pytest.mark.gpu
PROGRAMS = programs()
ON_GPU = {"torch": "torch.cuda.is_available()", "jax": "jax.default_backend() == 'gpu'"}


def package_of(name):
    return "jax" if "jax" in name else "torch"


@pytest.fixture(scope="module")
def scores(python_with):
    @functools.cache
    def scores(package):
        python = python_with(package)
        if subprocess.run([python, "-c", f"import {package}; assert {ON_GPU[package]}"]).returncode:
            pytest.skip(f"{package} is not built for the GPU")
        with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(min(8, os.cpu_count())) as pool:
            patch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
            chosen = [name for name in PROGRAMS if package_of(name) == package]
            return {name: pool.submit(score, str(python), PROGRAMS[name], plain=True) for name in chosen}

    return scores


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_first_finding_is_the_marked_line_and_a_healthy_program_has_none(scores, name):
    result = scores(package_of(name))[name].result()
    assert result.is_right and result.is_same and result.document["gpu"]["checked_launches"], result.report


def test_the_gradient_of_a_distance_is_blamed_once_and_the_mask_is_not(scores):
    [finding] = scores("torch")["pairwise_distance"].result().document["findings"]
    assert finding["backward"] == "sqrt" and "became-nan" in [step["fate"] for step in finding["went_to"]]


def test_healthy_training_has_a_short_report(scores):
    report = scores("torch")["healthy_attention"].result().report
    assert "nothing reached a result" in report and len(report.splitlines()) < 16
