import pytest

MPIRUN = "mpirun --allow-run-as-root --oversubscribe -np"


@pytest.mark.parametrize(
    ("name", "compiler", "routine"),
    [
        pytest.param("ranks.c", "mpicc -O1", "MPI_Iallreduce at ranks.c:25", marks=pytest.mark.needs("mpicc")),
        pytest.param(
            "legacy.f",
            "mpif90 -O1 -fallow-argument-mismatch",
            "MPI_Reduce at legacy.f:15",
            marks=pytest.mark.needs("mpif90", "gfortran"),
        ),
    ],
)
@pytest.mark.needs("mpirun")
def test_one_rank_against_two(isolate, assert_blames, name, compiler, routine):
    result = isolate(name, compiler, compiler, good_run=f"{MPIRUN} 1", bad_run=f"{MPIRUN} 2")
    assert_blames(result, name)
    assert routine in result.culprits[0].explanation.evidence
