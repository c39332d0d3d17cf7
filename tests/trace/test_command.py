import json
import os
import subprocess
import sys

import pytest

DOT = """
    #include <stdio.h>
    enum { N = 4096 };
    static float a[N], b[N];
    static void fill(void) {
        for (int i = 0; i < N; i++) a[i] = 1.0f / (i + 1), b[i] = i * 0.37f + 1.5f;
    }
    static float dot(const float *x, const float *y, int n) {
        float sum = 0;
        for (int i = 0; i < n; i++) sum += x[i] * y[i];
        return sum;
    }
    int main(void) {
        fill();
        printf("%a\\n", dot(a, b, N));
    }
"""
STEPS = """
    #include <stdio.h>
    #include <stdlib.h>
    int steps(float dt, float end) {
        int n = 0;
        while (n * dt < end) printf("%d\\n", n++); /* <script>alert(1)</script> */
        return n;
    }
"""
MAIN = "#include <stdlib.h>\nint steps(float, float);\nint main(int n, char **v) { steps(atof(v[1]), 7); }\n"
X87 = "gcc -std=c11 -O2 -mfpmath=387"


@pytest.fixture
def ciel(tmp_path):
    """Also checks that no run leaves anything in the temporary folder."""
    (tmp_path / "tmp").mkdir()

    def ciel(folder, *args, before=""):
        command = [sys.executable, "-c", f"{before}\nfrom ciel.cli import main; main()", "trace", *args]
        env = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
        finished = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert "Traceback" not in finished.stderr, finished.stderr
        assert not list((tmp_path / "tmp").iterdir())
        return finished

    return ciel


def build(folder, command):
    subprocess.run(command, shell=True, cwd=folder, check=True)


def test_the_vectorised_dot_product_ranks_first(ciel, write):
    folder = write("dot.c", DOT)
    finished = ciel(folder, "--good", "gcc -O2", "--bad", "gcc -O3 -funsafe-math-optimizations", "--json", "-")
    result = json.loads(finished.stdout)
    first = result["functions"][0]
    assert (result["schema"], result["divergence"], first["function"], first["file"]) == (1, None, "dot", "dot.c")
    assert "gains a vectorised sum" in first["attributes"]
    assert first["good"]["SSE scalar arithmetic"] >= 4096 and first["bad"]["SSE packed arithmetic"] >= 2048
    assert "1. dot (dot.c): scalar to packed" in finished.stderr
    assert max(block["count"] for block in first["bad_graph"]["blocks"]) == 1024


def test_two_executables_give_a_page_and_folded_traces(ciel, write):
    write("main.c", MAIN)
    folder = write("<b>steps.c", STEPS)
    build(folder, f"gcc -g -O0 *.c -o good && {X87} -g *.c -o bad")
    finished = ciel(folder, "--executables", "good", "bad", "--html", "page.html", "--folded", "loops", "--", "0.7")
    assert finished.returncode == 0
    assert "<b>steps.c:5:12: in steps" in finished.stdout
    assert "In iteration 11, the condition is false on the good side and true on the bad side" in finished.stdout
    page = (folder / "page.html").read_text()
    assert "<script" not in page and "<b>" not in page and "http" not in page.replace("http-equiv", "")
    assert page.count('class="block diverges"') >= 2 and "x87 arithmetic" in page
    assert "10 times:\n  steps: 5 5" in (folder / "loops" / "good-0.txt").read_text()


def test_a_project_is_traced_through_its_script_and_library(ciel, write):
    write("main.c", MAIN)
    write("lib/steps.c", STEPS)
    write("Makefile", "app:\n\tcc -fPIC -shared lib/steps.c -o libsteps.so\n\tcc main.c -L. -lsteps -o app\n")
    folder = write("run.sh", "LD_LIBRARY_PATH=. ./app 0.7 | cat\n")
    finished = ciel(folder, "--good", "gcc -O0", "--bad", X87, "--build", "make", "--run", "sh run.sh", "--json", "-")
    found = json.loads(finished.stdout)["divergence"]
    assert (found["file"], found["line"], found["function"]) == ("lib/steps.c", 5, "steps")


def test_programs_without_debug_information_are_only_ranked(ciel, write):
    write("main.c", MAIN)
    folder = write("steps.c", STEPS)
    build(folder, f"gcc -O0 *.c -o good && {X87} *.c -o bad")
    output = ciel(folder, "--executables", "good", "bad", "--", "0.7").stdout
    assert output.startswith("undecided") and "build it with -g" in output
    assert "1. steps: gains x87 arithmetic" in output


def test_one_side_without_debug_information_is_matched_by_symbol(ciel, write):
    folder = write("a.cpp", "float f(float x) { return x * 3; }\nint main(int n, char **) { while (f(n) < 9) n++; }")
    build(folder, "g++ -g a.cpp -o good && g++ a.cpp -o bad")
    result = json.loads(ciel(folder, "--executables", "good", "bad", "--json", "-").stdout)
    assert [item["reason"] for item in result["undecided"]] == ["on the bad side, there is no debug information"]
    assert not any(item["change"] for item in result["functions"])


def test_a_program_that_only_complains_is_quoted(ciel, write):
    folder = write("a.c", '#include <stdio.h>\nint main(void) { fputs("usage: a N\\n", stderr); return 1; }')
    output = ciel(folder, "--good", "gcc", "--bad", "gcc -O1").stdout
    assert "the notes say what is amiss" in output and "status 1, and last said: usage: a N" in output


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--executables", "ok", "absent"], "absent does not exist"),
        (["--executables", "cut", "ok"], "cut is not an ELF file"),
        (["--executables", "ok", "ok", "--good", "gcc"], "not both"),
        (["--executables", "ok", "ok", "--json", "ok"], "would overwrite a program"),
        (["--executables", "ok", "ok", "--", "crash"], "the good side, 'ok', crashed with SIGABRT"),
        (["--executables", "ok", "ok", "--folded", "cut"], "--folded cut is a file"),
        (["--good", "gcc", "--bad", "gcc -static"], "without -static"),
        (["--good", "gcc", "--bad", "gcc -fsanitize=address"], "without -fsanitize"),
    ],
)
def test_what_cannot_be_traced_is_refused(ciel, write, args, message):
    folder = write("a.c", "#include <stdlib.h>\nint main(int n, char **v) { if (n > 1) abort(); }")
    build(folder, "gcc a.c -o ok && head -c 100 ok > cut")
    finished = ciel(folder, *args)
    assert (finished.returncode, message in finished.stderr) == (2, True), finished.stderr


def test_the_missing_extra_is_named(ciel, tmp_path):
    finished = ciel(tmp_path, before="import sys; sys.modules['iced_x86'] = None")
    assert finished.returncode == 2
    assert "needs iced-x86; run: pip install iced-x86" in finished.stderr
