"""What new users get wrong, and comparisons that leave out what they care about."""

import os

import pytest

MAIN = '#include <stdio.h>\nint main(void) { printf("%d\\n", 1); }\n'
SIDES = ("--good", "gcc -DN=1", "--bad", "gcc -DN=2")
WRITER = """#include <stdio.h>
int main(void) {
    double x = 1 + N * 1e-15;
    fwrite(&x, sizeof x, 1, fopen("my field.bin", "w"));
    fputs("the same", fopen("log.txt", "w"));
    puts("done");
}
"""


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--good", "gcc", "-O0", "--bad", "gcc", "-Ofast"), "-O0 is a compiler's flag; put it inside a quoted"),
        (("--good", "gcc -O0 a.c", "--bad", "gcc -O2 a.c"), "leave a.c out of 'gcc -O0 a.c'"),
        (("--good", "gcc", "--bad", "gcc -I${PATH}/include", "a.c"), "does not expand ${PATH}"),
        (("--good", "gcc", "--bad", "gcc $(pkg-config --libs gsl)", "a.c"), "does not expand $(pkg"),
        (SIDES, "more than one source defines main (a.c, b.c)"),
        ((*SIDES, "a.c", "--json", "input.txt"), "--json input.txt would overwrite a source file"),
        ((*SIDES, "a.c", "--patch", "Makefile"), "--patch Makefile would overwrite a source file"),
        (("a.c",), "ciel.toml is read only if no source is named"),
        ((*SIDES, "a.c", "--stdin", "rows"), "--stdin rows does not exist"),
    ],
)
def test_a_mistake_is_named(ciel, write, words, said):
    write("a.c", MAIN)
    done = ciel(write("b.c", MAIN), "isolate", *words)
    assert done.returncode == 2
    assert said in done.stderr


def test_a_file_of_raw_numbers_that_differs_is_pointed_out(ciel, write):
    folder = write("main.c", WRITER)
    done = ciel(folder, "compare", *SIDES)
    assert done.returncode == 1
    assert "--output 'my field.bin:f64'" in done.stderr
    assert "log.txt" not in done.stderr
    assert "the runs wrote log.txt, my field.bin" in ciel(folder, "compare", *SIDES, "--output", "*.bin").stderr
    assert "add :f64" in ciel(folder, "compare", *SIDES, "--output", "my field.bin", "--rtol", "1e-9").stderr


def test_a_result_with_the_label_of_a_timing(ciel, write):
    folder = write(
        "main.c", '#include <stdio.h>\nint main(void) { printf("elapsed time = %g s\\n", T + N * T / 100); }\n'
    )
    sides = [f"--{side}=gcc -DN={n} -DT={{}}" for n, side in enumerate(("good", "bad"), 1)]
    assert ciel(folder, "compare", *(side.format(90.0) for side in sides)).returncode == 1
    assert ciel(folder, "compare", *(side.format(0.001) for side in sides)).returncode == 1


def test_the_doctor_does_not_write_over_a_source(ciel, write):
    assert "would overwrite a source file" in ciel(write("a.c", MAIN), "doctor", "--json", "a.c").stderr


def test_a_folder_as_an_output_file(ciel, write):
    folder = write("a.c", MAIN)
    (folder / "results").mkdir()
    assert "--output results is a folder" in ciel(folder, "compare", *SIDES, "--output", "results").stderr


def test_a_seed_that_holds_still_for_two_runs(ciel, write, tmp_path_factory):
    """As `srand(time(0))` does in a static program. Each side's first two runs here fall into one tick of its clock."""
    source = """#include <stdio.h>
    int main(int argc, char **argv) {
        char name[4096];
        snprintf(name, sizeof name, "%s/%d", argv[1], N);
        FILE *clock = fopen(name, "r");
        setbuf(clock, NULL);
        printf("mean %d.5\\n", N + fgetc(clock));
    }"""
    clocks = tmp_path_factory.mktemp("clocks")
    for side in "12":
        os.mkfifo(clocks / side)
    with (clocks / "1").open("r+b", 0) as good, (clocks / "2").open("r+b", 0) as bad:
        for clock in (good, bad):
            clock.write(b"\0\0\1\1")
        done = ciel(write("a.c", source), "compare", *SIDES, "--", str(clocks))
    assert done.stdout.startswith("unstable")
