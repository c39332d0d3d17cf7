"""Findings in C and NumPy programs, from the command line."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ciel.detect.contrast import saved_detection
from ciel.envelope import wrapped
from ciel.report import detect_page
from native_detectors import python

CHAIN = """
    #include <stdio.h>
    volatile double one = 1, zero, tiny = 1e-300, small;
    int main(void) {
        small = tiny * 1e-10;
        double ratio = one / zero;
        volatile double gap = ratio * zero;
        printf("%d\\n", gap < one);
    }
    """


def test_an_origin_is_one_finding_with_what_became_of_it(write, detect):
    folder = write("app.c", CHAIN)
    subprocess.run(["gcc", "-g", "app.c", "-o", "app"], cwd=folder, check=True)
    run = detect(folder, "--binary", "--fail-on", "inf", "--", "./app")
    assert run.status == 1 and run.places("kind") == [(5, "division-by-zero"), (6, "nan"), (4, "subnormal")]
    assert (run.findings[0]["operands"], run.findings[0]["kinds"]) == (
        ["0x1p+0", "0x0p+0"],
        ["+inf", "division-by-zero"],
    )
    assert (run.fates(0), run.fates(1)) == ([("became-nan", 6)], [("made-finite", 7)])
    assert "app.c:5 in main: division-by-zero" in run.report and "Origins" not in run.report
    assert "It became a NaN in mul at app.c:6." in detect_page.render(run.document)
    assert wrapped(saved_detection(run.document).to_json())["findings"] == run.findings
    everything = detect(folder, "--binary", "--all", "--kinds", "nan", "--", "./app")
    assert "Disappearances" in everything.report and everything.places() == [(6,)]
    assert detect(folder, "--config", "gcc", "app.c").places("kind") == run.places("kind")


def test_an_accepted_finding_becomes_a_note_and_hides_no_other(write, detect):
    folder = write("app.c", CHAIN)
    subprocess.run(["gcc", "-g", "app.c", "-o", "app"], cwd=folder, check=True)
    options = "--binary", "--fail-on", "nan,inf", "--accept"
    run = detect(folder, *options, "./app.c:5", "--accept", "app.c:9", "--", "./app")
    assert (run.status, run.places()) == (1, [(6,), (4,)]) and "no finding at app.c:9" in run.report
    run = detect(folder, *options, folder / "app.c", "--", "./app")
    assert (run.status, run.findings) == (0, []) and "--accept names: app.c:5, app.c:6" in run.report


@pytest.mark.parametrize("signals", [[signal.SIGINT], [signal.SIGTERM, signal.SIGTERM]], ids=["once", "twice"])
def test_an_interrupt_reaches_the_program_and_the_findings_are_reported(write, signals):
    script = """
        import signal, time
        big = float("1e308") * 10
        signal.signal(signal.SIGTERM, lambda *_: print("ignored", flush=True))
        try:
            print("ready", flush=True)
            while True:
                time.sleep(0.01)
        except KeyboardInterrupt:
            print("saved")
        """
    command = [sys.executable, "-m", "ciel", "detect", "--binary", "--no-gpu", "--", sys.executable, "main.py"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=write("main.py", script), text=True, **pipes) as ciel:
        for number in signals:
            ciel.stdout.readline()
            ciel.send_signal(number)
        output, report = ciel.communicate(timeout=120)
    assert (ciel.returncode, output) == (128 + signals[0], "saved\n" * (len(signals) == 1)), report
    assert "main.py:2 in <module>: +inf" in report and "was interrupted" in report


def test_a_value_from_outside_is_a_finding_unless_it_is_a_bound(write, detect):
    source = """
        #include <math.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(int argc, char **argv) {
            double given = atof(argv[1]) * 2;
            printf("%g\\n", argc > 2 ? fmin(given, 5) : given);
        }
        """
    folder, words = write("app.c", source), ("--config", "gcc", "--fail-on", "nan,inf", "--no-plain-run", "app.c", "--")
    for arguments, count in ((["nan", "bound"], 1), (["inf"], 1), (["inf", "bound"], 0)):
        run = detect(folder, *words, *arguments)
        assert run.places("cause") == [(5, "input")] * count
        assert run.status == 1, "the source-level checks report every event, and fail on it"


def test_each_python_line_is_found_in_threads_and_children(write, detect):
    script = """
        import os, threading, numpy as np
        from rätsel import halve
        np.seterr(all="ignore")
        ones = np.ones(3)
        def work():
            return np.linalg.norm(ones * 1e200)
        first = ones / 0
        second = ones / 0
        thread = threading.Thread(target=work)
        thread.start(), thread.join()
        if not os.fork():
            os._exit(halve(1e308) > 0)
        print(os.wait()[1], first, np.sqrt(-ones))
        """
    write("rätsel.py", "def halve(x):\n    return x / 0.5\n")
    run = detect(write("main.py", script), "--binary", "--", sys.executable, "main.py")
    assert run.output == "256 [inf inf inf] [nan nan nan]\n"
    assert run.places("file", "function", "kind") == [
        (7, "main.py", "<module>", "division-by-zero"),
        (8, "main.py", "<module>", "division-by-zero"),
        (6, "main.py", "work", "+inf"),
        (2, "rätsel.py", "halve", "+inf"),
        (13, "main.py", "<module>", "nan"),
    ]


def test_the_import_of_a_library_is_nobodys_finding(write, detect, monkeypatch):
    constants = "HUGE = 1e308\nINFINITY = HUGE * len('..')\nTINY = 1 / HUGE / 4\n"
    write("env/site-packages/library.py", constants)
    write("env/site-packages/sitecustomize.py", "print('theirs')\n")
    folder = write("mine.py", constants)
    monkeypatch.setenv("PYTHONPATH", str(folder / "env/site-packages"))
    words = "--binary", "--fail-on", "exceptional", "--", sys.executable, "-c"
    run = detect(folder, *words, "import sys, numpy, library; print(any('startup' in path for path in sys.path))")
    assert (run.status, run.findings, run.output) == (0, [], "theirs\nFalse\n")
    assert run.document["events"] and "findings: none" in run.report
    assert detect(folder, *words, "import mine").places("file") == [(2, "mine.py"), (3, "mine.py")]


def test_nothing_is_written_into_the_package(write, detect, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    script = "import sys; print(sys.modules['_ciel_agent.start'].__cached__)"
    compiled = Path(detect(write("main.py", script), "--binary", "--", sys.executable, "main.py").output.strip())
    assert compiled.suffix == ".pyc" and not compiled.is_relative_to(Path(python.__file__).parent)
    assert not compiled.exists()


def test_a_python_that_ignores_the_agent_still_fails(write, detect):
    folder = write("main.py", "x = 1e308\nprint(x * 10)\n")
    run = detect(folder, "--binary", "--fail-on", "inf", "--", sys.executable, "-I", "main.py")
    assert run.status == 1 and "main.py" not in run.report
