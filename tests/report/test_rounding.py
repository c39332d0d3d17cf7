import json
from dataclasses import fields, replace

import click
import pytest

from ciel import result as r
from ciel.report import accuracy, folder, isolate_page, markdown, progress, sarif, spread_plot, terminal

ENERGY = r.Number(
    **{"where": "stdout", "line": 4, "label": "Energy =", "value": "27205.307123456789", "spread": 4e-7},
    **{"digits": 10, "printed_digits": 17, "samples": (27205.3071238, 27205.3071231, 27205.3071236, None)},
    **{"good": "27205.307123456789", "bad": "27205.307123656789", "beyond": False},
    **{"precise": "27205.307123356789", "nearer": "good"},
)
TOTAL = r.Number(
    **{"where": "out.txt", "line": 1, "label": "rain", "value": "1103.76", "spread": 0.01, "digits": 5},
    **{"printed_digits": 6, "good": "1103.76", "bad": "1102.51", "beyond": True},
)
RENDERERS = [lambda result: click.unstyle(terminal.render(result)), markdown.render, isolate_page.render]


def located(culprit):
    return {field.name: getattr(culprit, field.name) for field in fields(r.Located)}


@pytest.fixture
def rounded(isolated, markup):
    found = r.Magnifier(
        kind="cancellation", file="b.c", line=7, column=3, function="f", expression="x - y", detail=markup
    )
    return replace(
        isolated,
        **{"verdict": "rounding", "culprits": (), "patch": None, "dossier": None, "rounding_runs": 8},
        numbers=(ENERGY, replace(ENERGY, label=markup, spread=None, digits=12, nearer=None)),
        sensitive=(r.Sensitive(**located(isolated.culprits[0]), effect=2e-11, magnified=found),),
        tolerance="--rtol 1e-10",
        flags=r.Flags(avoid=("-ffp-contract=off",), avoid_side="bad", avoid_configuration="gcc"),
    )


@pytest.mark.parametrize("render", RENDERERS)
def test_a_rounding_verdict_answers_each_question(rounded, render):
    text = render(rounded)
    for said in (
        "differ by rounding; in the worst number 10 of 17 printed digits hold",
        "Do not rely on the last 7 digits of Energy (output, line 4)",
        "The good side is nearer to the run in higher precision in 1 of 2 numbers",
        "magnified by a cancellation at b.c:7:3 (x - y)",
        "--rtol 1e-10",
        "-ffp-contract=off",
    ):
        assert said in text
    assert "None" not in text and "harmless" not in text


@pytest.mark.parametrize("render", RENDERERS)
def test_a_culprit_shows_its_effect_and_twins(isolated, render):
    twin = r.Located(**located(isolated.culprits[0]) | {"file": "z.c", "expression": "vz + dt"})
    culprit = replace(isolated.culprits[0], effect=0.41, twins=(twin,))
    text = render(replace(isolated, culprits=(culprit,), up_to="rounding", numbers=(TOTAL,)))
    for said in ("changes the output by 41%", "z.c:2:5", "vz + dt", "beyond the spread", "no more than rounding"):
        assert said in text


@pytest.mark.parametrize(
    ("effect", "said"),
    [(2e-16, "only in the last digits"), (3e-7, "by 3e-07 of"), (0.00113, "0.11%"), (0.999, "99.9%"), (99, "99 times")],
)
def test_effects_in_words(isolated, effect, said):
    assert said in accuracy.effect_of(replace(isolated.culprits[0], effect=effect))


def test_each_side_is_drawn_against_the_spread():
    assert [mark.offset for mark in spread_plot.marks(ENERGY)] == pytest.approx([0, 0.5, -0.25], abs=1e-12)
    assert list(spread_plot.lines(TOTAL))[1:] == [
        "  good     1103.76  |       [===o===]       |",
        "  bad      1102.51  <       [=======]       |  120 spreads below, more than rounding",
    ]


@pytest.mark.parametrize(
    ("text", "offset"), [("1.10377D+03", 1), ("1103,75", -1), ("0x1.13cp+10", -76), ("-nan", None)]
)
def test_values_are_read_as_programs_print_them(text, offset):
    assert spread_plot.marks(replace(TOTAL, bad=text))[1].offset == pytest.approx(offset)


@pytest.mark.parametrize(("digits", "level"), [(10, "note"), (0, "warning")])
def test_sarif_warns_only_when_most_digits_are_lost(rounded, digits, level):
    result = replace(rounded, numbers=(replace(ENERGY, digits=digits),))
    findings = sarif.log(result)["runs"][0]["results"]
    assert [(item["ruleId"], item["level"]) for item in findings] == [("rounding", level), ("sensitive", "note")]
    assert all(item["locations"] for item in findings)
    assert findings[1]["relatedLocations"][0]["physicalLocation"]["region"]["startLine"] == 7


def test_saved_digits_render_and_markup_stays_text(rounded, ciel, tmp_path):
    alone = tuple(replace(item, good=None, bad=None, beyond=None, nearer=None) for item in rounded.numbers)
    digits = r.Digits(configuration="gcc", numbers=alone, sensitive=rounded.sensitive, rounding_runs=8)
    (tmp_path / "digits.json").write_text(json.dumps(digits.to_json()))
    for _ in range(2):
        ciel(tmp_path, "report", "digits.json", "--out", "out")
    page = (tmp_path / "out" / folder.PAGE).read_text()
    assert "<script" not in page and page.count('<circle class="mark"') == 2
    for text in (page, (tmp_path / "out" / folder.MARKDOWN).read_text(), terminal.render_digits(digits)):
        assert "In the worst number 10 of 17 printed digits hold" in text


def test_a_log_gets_each_stage_once_and_only_from_a_long_job(monkeypatch, capsys):
    with progress.Progress() as short:
        short("building", r.Stats())
    assert capsys.readouterr().err == ""
    long, stages = progress.Progress(), iter(["3 culprits so far", "3 culprits so far", "explaining"])

    def wait(seconds):
        stage = next(stages, None)
        long(stage, r.Stats(trials=5))
        return stage is None

    monkeypatch.setattr(long._done, "wait", wait)
    with long:
        pass
    lines = capsys.readouterr().err.splitlines()
    assert [line.partition(",")[0] for line in lines] == [
        "ciel: 3 culprits so far: 5 trials",
        "ciel: explaining: 5 trials",
    ]


def test_one_configuration_is_drawn_with_its_random_runs():
    number = replace(ENERGY, label="step 2 dt 1.2345678e-03 energy:", good=None, bad=None, precise=None)
    title, _, random = spread_plot.lines(number)
    assert title.startswith("step 2 dt ... energy (output, line 4)")
    assert random.endswith("|       x====x=x]       |")
