import math
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ciel.errors import CielError
from ciel.oracle import Rules
from ciel.toolchain.process import Ending


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("nan", "-nan"),
        ("x =  nan y", "x = -nan y"),
        ("x=NaN,1", "x=-nan(0x7ffff),1"),
        ("NAN", "nan(ind)"),
        ("1.0+nani", "1.0-nani"),
        (b"\xe9 nan\xff", b"\xe9 nan\xff"),
        (b"\xb5 = nan", b"\xb5 = -nan"),
    ],
)
def test_every_nan_is_the_same(agree, good, bad):
    assert agree(good, bad)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("0", "-0"),
        ("0.0", "-0.0"),
        ("1.0", "1.00"),
        ("inf", "-inf"),
        ("nan", "inf"),
        ("banana", "baNaNa"),
        ("nano", "-nano"),
        ("a b", "a  b"),
        ("a\n", "a"),
        ("a\n", "a\r\n"),
        ("a\nb\n", "b\na\n"),
        ("", "\n"),
        ("1.000000000000000000000001", "1.000000000000000000000002"),
        (b"\xe9", "é"),
    ],
)
def test_everything_else_is_exact(agree, good, bad):
    assert not agree(good, bad)


@pytest.mark.parametrize(
    ("good", "bad", "rules", "expected"),
    [
        ("e=1.0000001", "e=1.0000002", {"rtol": 1e-6}, True),
        ("e=1.0000001", "e=1.0000002", {"rtol": 1e-8}, False),
        ("1.0D+00", "0.99999999D+00", {"rtol": 1e-6}, True),
        ("0.1000001+101", "0.9999999+100", {"rtol": 1e-5}, True),
        ("0.1+101", "0.1+102", {"rtol": 0.5}, False),
        ("0x1p+0", "0x1.0000000000001p+0", {"ulps": 1}, True),
        ("0x1p+0", "0x1.000002p+0", {"ulps": 1}, True),
        ("1", "1.00000012", {"ulps": 1}, True),
        ("1", "1.00000024", {"ulps": 1}, False),
        ("1", "1.0000000000000004", {"ulps": 1}, False),
        ("1", "1.0000000000000004", {"ulps": 2}, True),
        ("x   0 y", "x -1e-17 y", {"atol": 1e-16}, True),
        ("0", "1e-17", {"rtol": 0.5}, False),
        ("0.0", "-0.0", {"ulps": 1}, True),
        ("0", "-0", {"atol": 1e-30}, True),
        ("-0", "0", {"rtol": 1e-9}, True),
        ("99999", "100000", {"rtol": 1e-4}, True),
        ("100000", "99999", {"rtol": 1e-4}, True),
        ("1.5e+00-2.5e+00", "1.5e+00-2.6e+00", {"rtol": 0.1}, True),
        ("inf", "1e+308", {"rtol": 10}, False),
        ("1e+400", "2e+400", {"rtol": 0.1, "ulps": 5, "atol": 1}, False),
        ("1e-400", "2e-400", {"rtol": 0.1, "ulps": 5}, False),
        ("1.000000000000000000000001", "1.000000000000000000000002", {"rtol": 1e-30}, False),
        ("123456792", "123456800", {"rtol": 1e-6}, True),
        ("steps 1000", "steps 1001", {"rtol": 0.1, "atol": 5}, False),
        ("node100000", "node100001", {"rtol": 0.1}, False),
        ("3f 80 00 10", "3f 80 00 11", {"atol": 5}, False),
        ("3e100000", "3e100001", {"rtol": 10}, False),
        ("1e10", "1e11", {"rtol": 10}, False),
        ("3f800000 41200000", "3f800000 41200001", {"rtol": 0.1}, False),
        ("v1.2.3", "v1.2.4", {"rtol": 0.5}, False),
        ("5:12.345678", "5:12.345679", {"rtol": 1e-6}, True),
    ],
)
def test_tolerances(agree, good, bad, rules, expected):
    assert agree(good, bad, **rules) is expected


@pytest.mark.parametrize("ending", [Ending.CRASHED, Ending.TIMED_OUT, Ending.FLOODED])
def test_runs_that_were_cut_short_never_agree(agree, observe, ending):
    assert not agree(observe("1", 9, ending), observe("1", 9, ending))
    assert not agree("1\n2\n3\n", [observe("1\n", 9, ending), observe("1\n2", 9, ending)])


def test_the_exit_status_is_compared(agree, calibrated, observe):
    assert agree(observe("1", 3), observe("1", 3))
    judge, a, b = calibrated("1", observe("1", 3))
    assert [(d.where, d.bad) for d in judge.differences(a, b)] == [("exit", "exited with status 3")]


def test_differences_underline_the_fields(calibrated):
    judge, a, b = calibrated("top\nµ 1.5 2.5 3.5\n7\n", "top\nµ 1.25 2.5 nan\n8\n")
    first, second = judge.differences(a, b)
    assert (first.where, first.line, second.line) == ("stdout", 2, 3)
    assert [first.good[slice(*span)] for span in first.good_spans] == ["1.5", "3.5"]
    assert [first.bad[slice(*span)] for span in first.bad_spans] == ["1.25", "nan"]
    assert judge.differences(a, b, limit=1) == [first]
    assert judge.fields(a, b) == {("stdout", 2, 1), ("stdout", 2, 3), ("stdout", 3, 0)}
    assert not judge.distance(a, b).numeric


@pytest.mark.parametrize("filler", ["1.5 ", "x"])
def test_a_long_line_is_cut_around_the_difference(calibrated, filler):
    judge, a, b = calibrated(*(filler * 5000 + middle + filler * 5000 for middle in ("7", "8")))
    (difference,) = judge.differences(a, b)
    assert len(difference.good) < 200
    assert "8" in difference.bad[slice(*difference.bad_spans[0])]


def test_control_characters_are_not_shown(calibrated):
    judge, a, b = calibrated(b"\x1b[2J\0 1", b"\x1b[2J\0 2")
    assert judge.differences(a, b)[0].good.isprintable()


def test_extra_lines_do_not_shift_the_rest(calibrated):
    judge, a, b = calibrated("step 1\nstep 2\nsum 3.5\n", "step 1\nstep 2\nstep 3\nwarning\nsum 3.5\n")
    assert [(d.line, d.bad) for d in judge.differences(a, b)] == [(3, "step 3"), (4, "warning")]
    assert [(d.line, d.good) for d in judge.differences(b, a)] == [(3, "step 3"), (4, "warning")]


def test_lines_can_be_selected(agree, calibrated):
    assert agree("pid 1\r\ne 2\r\n", "pid 3\r\npid 4\r\ne 2\r\n", ignore=(r"^pid \d$",))
    assert agree("a 1\nénergie 2\n", "a 3\nénergie 2\n", only=("énergie",))
    judge, a, b = calibrated("a 1\ne 2\n", "e 3\n", only=("^e",))
    assert [d.line for d in judge.differences(a, b)] == [2]


def test_comparing_nothing_is_no_agreement(agree, calibrated, observe):
    for rules in ({"only": ("zzz",)}, {"ignore": (".",)}, {"outputs": ("out.dat",)}):
        with pytest.raises(CielError):
            calibrated("e 1\n", "e 1\n", **rules)
    assert not agree("e 1\n", "failed\n", only=("^e",))
    judge, _, _ = calibrated("e 1\n", "e 2\n", only=("^e",))
    assert not judge.agree(observe("failed\n"), observe("failed\n"))


@pytest.mark.parametrize(
    "rules",
    [
        {"rtol": -1},
        {"atol": math.nan},
        {"rtol": math.inf},
        {"rtol": "1e-3"},
        {"ulps": 1.5},
        {"ignore": ("(",)},
        {"only": "energy"},
        {"outputs": ("/etc/out",)},
        {"outputs": ("a/../../b:f32",)},
        {"outputs": (":f32",)},
        {"outputs": ("a:f16",)},
        {"outputs": ("a:f32", "./a:f64")},
    ],
)
def test_bad_rules_are_refused(rules):
    with pytest.raises(CielError, match=f"--{next(iter(rules))[:4]}"):
        Rules(**rules)


def test_output_names():
    assert Rules(outputs=("./a b.bin:f32", "t=1:30.txt", "exit")).output_names == ("a b.bin", "t=1:30.txt", "./exit")


_NEARBY = st.tuples(
    st.floats(allow_nan=False, min_value=-1e300, max_value=1e300),
    st.sampled_from([0, 2e-16, -1e-12, 1e-7, 1e-3, -1e-2]),
    st.sampled_from([0, 0, 1e-300, -1e-17, 1e-9]),
).map(lambda t: (t[0], t[0] * (1 + t[1]) + t[2]))


@given(st.lists(_NEARBY, max_size=6), st.sampled_from(["%.17g", "%.9e", "%f", "hex"]), st.sampled_from([0, 1e-10]))
def test_runs_agree_under_the_suggested_flags(agree, calibrated, parse_flags, pairs, style, rtol):
    show = float.hex if style == "hex" else style.__mod__
    good, bad = ("".join(f"v {show(pair[side])}\n" for pair in pairs) for side in (0, 1))
    judge, a, b = calibrated(good, bad, rtol=rtol)
    distance = judge.distance(a, b)
    if distance.suggestion:
        assert agree(good, bad, **parse_flags(distance.suggestion))
    else:
        assert not distance.count or not distance.numeric or distance.max_relative > 0.1


def test_the_suggestion_separates_noise_around_zero(calibrated):
    judge, a, b = calibrated("e 27205.310000001 diff 2.3e-12", "e 27205.310000002 diff 4.1e-12")
    distance = judge.distance(a, b)
    assert (distance.count, distance.numeric, distance.suggestion) == (2, True, "--rtol 1e-13 --atol 1e-11")


_PIECES = [
    *"\n\n \t\r-+.e:%(x\0\xe9",
    "1",
    "07",
    "2.5",
    "nan",
    "inf",
    "0x1p3",
    "time",
    "elapsed",
    "ms",
    "e+999",
    "12:00:01",
]
_OUTPUT = st.lists(st.sampled_from(_PIECES), max_size=25).map(lambda pieces: "".join(pieces).encode("latin-1"))


@given(_OUTPUT, _OUTPUT, _OUTPUT)
def test_any_output_can_be_compared(agree, calibrated, x, y, z):
    assert agree(x, x)
    assert agree(x, y, mask=False) == agree(y, x, mask=False)
    judge, a, b = calibrated([x, y], z)
    assert judge.agree(a, b) == (not judge.differences(a, b))


def test_numpy_is_not_imported_for_text():
    script = (
        "import sys; from ciel.oracle import *; from ciel.toolchain.process import *;"
        "a, b = (Observation(Finished(Ending.EXITED, 0, text, b'', 0)) for text in (b'1.5', b'2.5'));"
        "calibrate(Rules(), [a, a], [b, b]).distance(a, b); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    ("good", "bad", "expected"),
    [
        ("x = 1,999999999", "x = 2,000000001", True),
        ("x = 2,5", "x = 2,499999999", True),
        ("1;-2,5e-07;3", "1;-2,5000001e-07;3", True),
        ("a\t1,99999\n", "a\t2,00001\n", True),
        ("x = 1,999999999", "x = 2,999999999", False),
        ("1,999999999,3", "2,000000001,3", False),
        ("cell (100000,1)", "cell (100000,2)", False),
        ("7,1.0000001", "7,1.0000002", True),
    ],
)
def test_decimal_commas(agree, good, bad, expected):
    assert agree(good, bad, rtol=1e-4) is expected
    assert not agree(good, bad)


@pytest.mark.parametrize(("good", "bad"), [("1,999999999", "2,000000001"), ("cell 100,2000", "cell 100,2001")])
def test_a_comma_that_may_part_columns_is_refused_where_it_matters(agree, good, bad):
    with pytest.raises(CielError, match=r"line 1 of stdout.*ambiguous"):
        agree(good, bad, rtol=1e-4)


def test_lines_that_come_in_any_order(agree):
    assert agree(["rank 0\nrank 1\n", "rank 1\nrank 0\n"], "rank 1\nrank 0\n")
    assert not agree(["rank 0\nrank 1\n", "rank 1\nrank 0\n"], "rank 1\nrank 2\n")
