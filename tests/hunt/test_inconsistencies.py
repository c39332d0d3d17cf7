import pytest


def places(found):
    isolation = found.json["functions"][0]["isolation"]
    assert isolation and isolation["verdict"] == "isolated", found.text
    return [(culprit["file"], culprit["line"], culprit["function"]) for culprit in isolation["culprits"]]


def test_the_largest_disagreement_is_isolated_in_the_users_file(hunt, write, fma):
    write("src/main.c", "int main(void) { return 0; }\ndouble one(void) { return 1; }")
    folder = write(
        "src/roots.c",
        """
        #include <stdio.h>
        double one(void);
        static double excess(double b, double c)
        {
            static int said;
            if (!said++) printf("%p\\n", (void *)&said);
            double d = b * b - c;
            return d * one();
        }
        """,
    )
    sides = "--good 'gcc -O0' --bad 'gcc -O2 -mfma'"
    found = hunt(f"{sides} src/main.c src/roots.c --function excess --range '*=1:100'", folder)
    b, c = found.inputs("inconsistency")
    assert b * b == c  # total cancellation, which no random input comes near
    assert float.fromhex(found.json["findings"][0]["good"]) == 0
    assert places(found) == [("src/roots.c", 7, "excess")]
    assert "(gcc -O2 -mfma -ffp-contract=off)" in found.text


def test_a_flushed_float_is_blamed_on_the_function_and_not_on_its_caller(hunt, write):
    folder = write("f.cuh", "__device__ float fade(float x)\n{\n    return x * 1e-30f;\n}\n")
    options = "--range x=1e-20:1 --table"
    found = hunt(f"--good gcc --bad 'gcc -O1 -ffast-math' --no-explain f.cuh --function fade {options}", folder)
    assert found.text.count("| `f.cuh:3` |") == 1
    assert found.json["findings"][0]["ulps"] == pytest.approx(2**23, rel=1e-3)
    assert places(found) == [("f.cuh", 3, "fade")]


def test_sides_that_agree_or_only_vary_have_no_finding(hunt, write):
    folder = write(
        "f.c",
        """
        #include <math.h>
        #include <unistd.h>
        double same(double x) { return sqrt(x) + 1; }
        double varies(double x) { static int id; return id ? id : (id = getpid()); }
        """,
    )
    found = hunt("--good gcc --bad 'gcc -O2' f.c --function same --function varies --range x=-1:1 --budget 0.5", folder)
    assert not found.kinds()
    assert [item["isolation"] for item in found.json["functions"]] == [None, None]


def test_a_crash_of_the_bad_side_alone_is_reported(hunt, write):
    folder = write("f.c", "double f(double x) { if (x == 9 || (BAD && x == 3)) __builtin_trap(); return 1; }")
    found = hunt("--good 'gcc -DBAD=0' --bad 'gcc -DBAD=1' f.c --function f --range x=1:9 --no-isolate", folder)
    assert found.inputs("crash") == [3]


@pytest.mark.parametrize(
    ("bad", "dropped"),
    [
        pytest.param(
            "clang-22 -O2 -fassociative-math -fno-signed-zeros",
            "-fassociative-math",
            marks=pytest.mark.needs("clang-22"),
        ),
        pytest.param("nvcc -Xcompiler=-Ofast", "-Xcompiler=-Ofast", marks=pytest.mark.needs("nvcc")),
    ],
)
def test_the_flags_to_blame_hold_none_that_the_hunt_added(hunt, write, bad, dropped):
    write("main.c", "double absent(void);\nint main(void) { return absent(); }")
    folder = write("f.c", "double f(double t) { return (t + 1e8) - 1e8; }")
    found = hunt(f"--good gcc --bad '{bad}' f.c main.c --function f --range t=3:10", folder)
    flags = found.json["functions"][0]["isolation"]["flags"]
    assert (flags["trigger"], flags["avoid_without"]) == (bad.split()[1:], [dropped])
    assert flags["trigger_configuration"] == bad
    assert "sections" not in found.text and "main=" not in found.text
