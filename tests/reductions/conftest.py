from pathlib import Path

import pytest

import ciel

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture(autouse=True)
def plain_runtimes(monkeypatch):
    """Threads and ranks that wait do not spin, and no setting of the machine changes how many there are."""
    for name in ("OMP_DYNAMIC", "OMP_THREAD_LIMIT", "OMP_SCHEDULE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    for name, value in {"pml": "ob1", "btl": "self,vader", "mpi_yield_when_idle": "1"}.items():
        monkeypatch.setenv(f"OMPI_MCA_{name}", value)


@pytest.fixture
def programs():
    return PROGRAMS


@pytest.fixture
def isolate():
    def isolate(name, good, bad, **settings):
        return ciel.isolate(good, bad, [name], folder=PROGRAMS, timeout=300, precise=False, **settings)

    return isolate


@pytest.fixture
def assert_blames():
    """That the culprits are the lines which the program marks, and no others."""

    def assert_blames(result, name, verdict="isolated"):
        marked = [n for n, line in enumerate((PROGRAMS / name).read_text().splitlines(), 1) if "blamed" in line]
        assert (result.verdict, result.confirmed) == (verdict, True), result
        found = sorted((culprit.file, culprit.line, culprit.cause) for culprit in result.culprits)
        assert found == [(name, line, "reduction-order") for line in marked]

    return assert_blames
