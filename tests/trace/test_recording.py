import pytest

from ciel.toolchain.process import Ending
from ciel.trace.blocks import Exit


def record(recorder, subject, libraries=(), timeout=60):
    plain = recorder.run_plainly(subject, libraries, timeout)
    return plain, recorder.record(subject, plain, timeout)


def blocks_of(plain):
    return {n: block for module in plain.modules for n, block in enumerate(module.code.blocks, module.first_number)}


@pytest.mark.parametrize(
    "configurations",
    [
        ("g++ -O0 -pthread", "g++ -O3 -ffast-math -pthread -fno-pie -no-pie"),
        ("g++ -Os -pthread -fno-plt -s", "g++ -O2 -pthread -mfpmath=387 -fcf-protection"),
        pytest.param(("clang++-22 -O2 -pthread", "clang++-22 -Oz -pthread"), marks=pytest.mark.needs("clang++-22")),
    ],
)
def test_a_traced_program_gives_the_same_bytes(recorder, subjects, programs, configurations):
    for subject in subjects(programs, *configurations, sources=["control.cpp"]):
        plain, recording = record(recorder, subject)
        assert b"unwound 3" in plain.run.stdout and b"child" in plain.run.stdout
        assert (recording.run.status, recording.run.stdout, recording.run.stderr) == (3, plain.run.stdout, b"")
        assert list(recording.traces) == ["0", "0.1", "0.2", "0-1/0"]

        blocks = blocks_of(plain)
        for trace in recording.traces.values():
            for before, after in recorder.streams.count(trace):
                if before and blocks[before].exit in (Exit.FALL, Exit.BRANCH):
                    assert blocks[after].start in (blocks[before].end, blocks[before].target)


def test_a_library_is_traced_only_when_named(recorder, subjects, write):
    folder = write(
        "a.c",
        """
        #include <math.h>
        #include <stdio.h>
        int main(int n, char **v) { for (int i = 1; i < 99; i++) printf("%a %La ", pow(sin(i), n), expl(i * .1)); }
        """,
    )
    subject = subjects(folder, "gcc -O1", "gcc -O0")[0]
    assert [module.name for module in recorder.run_plainly(subject, (), 60).modules] == ["ciel-program"]
    plain, recording = record(recorder, subject, ["libm", "libc"])
    assert recording.run.stdout == plain.run.stdout
    assert plain.notes == ("--library libc matches no library that can be traced",)
    assert max(after for _, after in recorder.streams.count(recording.traces["0"])) > plain.modules[1].first_number


@pytest.mark.parametrize(
    ("last", "ending"), [("_exit(0)", Ending.EXITED), ("raise(SIGKILL)", Ending.CRASHED), ("pause()", Ending.TIMED_OUT)]
)
def test_no_block_is_lost_however_the_program_ends(recorder, subjects, write, last, ending):
    folder = write(
        "a.c",
        f"""
        #include <signal.h>
        #include <unistd.h>
        volatile unsigned x = 1, sink;
        int main(void) {{
            for (int fd = 3; fd < 99; fd++) close(fd);
            for (int i = 0; i < 1000003; i++) if ((x = x * 1664525 + 1013904223) >> 31) sink++;
            {last};
        }}
        """,
    )
    _, recording = record(recorder, subjects(folder, "gcc -O0", "gcc -O0")[0], timeout=2 if "pause" in last else 60)
    assert recording.run.ending is ending
    assert recording.traces["0"].stat().st_size > 200_000  # so it was written out more than once
    assert 1000003 in [passage.times for passage in recorder.streams.count(recording.traces["0"]).values()]
