import json
import shutil
import subprocess

import pytest

DIVIDES = """
    #include <stdio.h>
    #include <stdlib.h>
    static double ratio(double a, double b) { return a / b; }
    int main(int argc, char **argv)
    {
        double sum = 0;
        for (int i = 1; i < argc; i++) {
            printf("before %d\\n", i), fflush(stdout);
            sum += ratio(3, atof(argv[i]));
        }
        printf("%g\\n", sum);
    }
    """


def test_a_clean_program_passes_and_an_earlier_run_can_be_compared(write, detect, tmp_path):
    folder = write("divide.c", DIVIDES)
    clean = detect(folder, "--config", "gcc", "--fail-on", "all", "--histogram", "divide.c", "--", "3", "0.5", "0.75")
    assert (clean.status, clean.events, clean.output) == (0, [], "before 1\nbefore 2\nbefore 3\n11\n")
    assert {item["line"]: item["exponents"] for item in clean.document["histograms"]} == {
        3: {"0": 1, "2": 2},
        9: {"0": 1, "2": 1, "3": 1},
    }
    (earlier := tmp_path / "earlier.json").write_text(json.dumps(clean.document))
    run = detect(folder, "--config", "gcc", "--fail-on", "inf", "--against", earlier, "divide.c", "--", "0", "0")
    assert run.status == 1
    assert [(e["kind"], e["role"], e["line"], e["function"], e["count"], e["operands"]) for e in run.events] == [
        ("+inf", "origin", 3, "ratio", 2, ["0x1.8p+1", "0x0p+0"]),
        ("division-by-zero", "origin", 3, "ratio", 2, ["0x1.8p+1", "0x0p+0"]),
        ("+inf", "propagation", 9, "main", 2, ["0x0p+0", "inf"]),
    ]
    assert [(c["count"], c["other_count"]) for c in run.document["comparison"]["changes"]] == [(2, 0)] * 3
    assert run.report.index("Origins") < run.report.index("Propagation")


def test_stop_at_traps_in_a_program_that_a_debugger_can_take(write, detect, tmp_path):
    words = "--config", "gcc -O1", "--stop-at", "division-by-zero", "--keep", tmp_path / "kept"
    run = detect(write("divide.c", DIVIDES), *words, "divide.c", "--", "1", "0", "0")
    assert (run.document["ending"], run.output) == ("stopped", "before 1\nbefore 2\n")
    assert run.counts("kind") == {("+inf",): 1, ("division-by-zero",): 1}
    if shutil.which("gdb"):
        command = ["gdb", "-nx", "-batch", "-ex", "run", "-ex", "bt", "--args", tmp_path / "kept/ciel-program", "0"]
        assert "divide.c:3" in subprocess.run(command, capture_output=True, text=True).stdout


THREADS = """
    #include <signal.h>
    #include <stdlib.h>
    #include <unistd.h>
    int main(int argc, char **argv)
    {
        double zero = argc - 1;
        #pragma omp parallel for num_threads(4)
        for (int i = 0; i < 400000; i++) {
            volatile double sink = zero / zero;
        }
        ENDING;
    }
    """


def test_counts_add_up_over_threads_and_survive_a_kill(write, detect):
    run = detect(write("threads.c", THREADS.replace("ENDING", "raise(SIGKILL)")), "--config", "gcc -O2 -fopenmp")
    assert run.counts("line", "kind") == {(9, "nan"): 400000}
    assert (run.status, run.document["ending"]) == (0, "crashed") and "SIGKILL" in run.report


def test_counts_survive_a_timeout(write, detect):
    run = detect(write("threads.c", THREADS.replace("ENDING", "pause()")), "--config", "gcc -O2", "--timeout", "2")
    assert (run.status, run.document["ending"], run.counts("kind")) == (2, "timed-out", {("nan",): 400000})


@pytest.mark.needs("mpicc", "mpirun")
def test_counts_add_up_over_mpi_ranks(write, detect, monkeypatch):
    for name in ("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("OMPI_MCA_btl", "self,vader")
    folder = write(
        "ranks.c",
        """
        #include <mpi.h>
        int main(int argc, char **argv)
        {
            int rank;
            volatile float huge = 3e38f, sink;
            MPI_Init(&argc, &argv), MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            for (int i = 0; i <= rank; i++)
                sink = huge + huge;
            return MPI_Finalize();
        }
        """,
    )
    words = "--build", "mpicc ranks.c -o ranks", "--run", "mpirun -n 3 ./ranks", "--no-plain-run"
    run = detect(folder, "--config", "gcc -O2", *words)
    assert run.counts("file", "line", "kind") == {("ranks.c", 8, "+inf"): 6}, run.report


def test_says_when_checks_change_the_output_and_compares_configurations(write, detect, fma):
    folder = write(
        "fused.c",
        """
        #include <stdio.h>
        int main(int argc, char **argv)
        {
            float third = argc / 3.0f, tiny = argc * 1e-20f;
            printf("%a %g\\n", third * 3.0f - 1.0f, tiny * tiny);
        }
        """,
    )
    run = detect(folder, "--config", "gcc -O2 -mfma", "--against-config", "gcc -Ofast", "--kinds", "subnormal")
    assert run.document["output_changed"] is True and "The checks changed the program's output" in run.report
    changes = {(c["detail"], c["count"], c["other_count"]) for c in run.document["comparison"]["changes"]}
    assert changes == {(None, 1, 0), ("flushed to zero", 0, 1)}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "no configuration"),
        (["--config", "gcc", "--fail-on", "nans"], "'nans' is not one of"),
        (["--config", "gcc", "--latent", "nan"], "from 0 to 49"),
        (["--config", "gcc", "--against", "divide.c"], "is not the JSON of ciel detect"),
        (["--config", "gcc", "--keep", "."], "would overwrite"),
        (["--config", "hipcc", "--backend", "amd", "--fail-on=-inf"], "use inf in place of -inf"),
        (["--binary", "./app"], "goes after --"),
        (["--config", "gcc", "--build", "cc divide.c -o app", "--run", "false && ./app"], "before it used what"),
    ],
)
def test_refusals(write, detect, words, said):
    run = detect(write("divide.c", DIVIDES), *words)
    assert run.status == 2 and said in run.report
