import json
import re
from dataclasses import replace
from urllib.parse import unquote_to_bytes

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ciel import result as r
from ciel.envelope import typed
from ciel.report import corpus_page, detect_page, isolate_page, markdown, phrases, plots, reasons, sarif, terminal

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
AWKWARD = st.text("`*_[]()<>|&~#$\\!-+=.1 a\n\t", min_size=1).filter(str.strip)


@given(AWKWARD)
def test_text_stays_text_in_markdown(text):
    for escape, kind in ((markdown.prose, "text"), (markdown.code, "code_inline")):
        opening, inline, _ = PARSER.parse(escape(text))
        assert opening.type == "paragraph_open"
        assert [(token.type, token.content) for token in inline.children] == [(kind, " ".join(text.split()))]
    assert [(t.type, t.content) for t in PARSER.parse(markdown.block(text))] == [("fence", text.rstrip("\n") + "\n")]


@given(AWKWARD)
def test_a_sentence_holds_only_text_and_code(text):
    opening, inline, _ = PARSER.parse(markdown.sentence(text))
    assert opening.type == "paragraph_open"
    assert {token.type for token in inline.children} <= {"text", "code_inline"}
    said = "".join(part for part, _ in phrases.stretches(text))
    assert "".join("".join(token.content for token in inline.children).split()) == "".join(said.split())


def test_code_in_a_sentence_is_shown_as_code(isolated):
    detail = "the side's `a<b> * c` is read; it printed 'say `hi` <i>'."
    result = replace(isolated, evidence=(r.Evidence(kind="uninitialised", detail=detail),))
    for page in (PARSER.render(markdown.render(result)), isolate_page.render(result).replace("&#39;", "'")):
        assert "the side's <code>a&lt;b&gt; * c</code> is read; it printed 'say `hi` &lt;i&gt;'." in page
    message = sarif.log(result)["runs"][0]["results"][-1]["message"]["text"]
    assert message.endswith("the side's 'a<b> * c' is read; it printed 'say `hi` <i>'.")


def test_only_the_code_of_a_card_is_underlined(isolated):
    cards = ["      X = A*B".ljust(72) + "SUB00010", "C     WHY", "     1  + C".ljust(72) + "SUB00020", "     2  + D"]
    place = {"file": "OLD.F", "line": 2, "column": 11, "end_line": 5, "end_column": 11, "source": tuple(cards)}
    result = replace(isolated, culprits=(replace(isolated.culprits[0], **place),), differences=(), dossier=None)
    for text in (markdown.render(result), terminal.render(result)):
        assert [len(marks) for marks in re.findall(r"\^+", text)] == [3, 3, 3]


def test_a_program_adds_no_markup_to_the_bug_report(isolated):
    text = markdown.render(isolated)
    page = PARSER.render(text)
    assert not any(tag in page for tag in ("<script", "<img", "<a ", "<em", "<table", "\x1b"))
    assert page.count("<h1") == 1
    assert "      |     ^^^^^^^^^\n" in text
    assert "crashed with SIGSEGV" in text


@given(st.floats())
def test_a_double_is_shown_as_printf_shows_it(value):
    assert reasons.decimal(value.hex(), "double") == f"{value:.17g}"


@pytest.mark.parametrize(
    ("value", "type_", "shown"),
    [
        ("0x1.0000000000000002p+0", "long double", "1.00000000000000000011"),
        ("0x1p-2000", "long double", "8.70980981621721667558e-603"),
        ("-0x1p+2000", "double", "-1.1481306952742545e+602"),
        ("0x1.99999ap-4,nan", "float _Complex", "0.100000001, nan"),
    ],
)
def test_a_value_keeps_its_own_digits_and_range(value, type_, shown):
    assert reasons.decimal(value, type_) == shown


def test_reports_name_the_formula_that_the_values_are_of(isolated):
    assert "the sides part at a\n" in markdown.render(isolated)
    assert "The sides part at <code>a</code>" in isolate_page.render(isolated)


def test_the_matrix_lists_its_columns_by_number():
    pairs = [("a", "c"), ("a", "b"), ("b", "c")]
    programs = [
        {"name": "p", "verdict": "consistent", "good": {"configuration": good}, "bad": {"configuration": bad}}
        for good, bad in pairs
    ]
    page = corpus_page.render({"programs": programs})
    assert page.index(">bad 2<") < page.index(">bad 3<")


def test_json_gives_the_result_back(isolated):
    assert typed(r.Result, json.loads(json.dumps(isolated.to_json())) | {"later": 1}) == isolated


def test_sarif_locates_the_culprit(isolated):
    (run,) = sarif.log(isolated)["runs"]
    (finding,) = run["results"]
    place = finding["locations"][0]["physicalLocation"]
    assert run["tool"]["driver"]["rules"][finding["ruleIndex"]]["id"] == finding["ruleId"] == "contraction"
    assert place["region"] == {"startLine": 2, "startColumn": 5, "endLine": 2, "endColumn": 14}
    assert unquote_to_bytes(place["artifactLocation"]["uri"]) == b"a b|`#\xe9.c"
    assert not set(place["artifactLocation"]["uri"]) & set(" |`#")
    assert "{{0}}" in finding["message"]["text"]
    assert finding["relatedLocations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "file:///b.c"}


@pytest.mark.parametrize("with_dossier", [True, False])
@pytest.mark.parametrize(
    ("verdict", "fields", "said"),
    [
        ("consistent", {"differences": ()}, "The two sides agree"),
        ("different", {}, "The two sides disagree"),
        ("unstable", {"reason": "It reads the clock."}, "It reads the clock."),
        ("unresolved", {"region": (r.Part(file="a.c", line=3, end_line=9),)}, "a.c:3-9"),
        ("unresolved", {"ranking": (r.Part(file="a.c", effect=0.25),), "ranked_by": "relative"}, "2.5e-01"),
        ("not-floating-point", {"evidence": (r.Evidence(kind="overflow", detail="it wraps"),)}, "it wraps"),
    ],
)
def test_every_verdict_has_a_report(isolated, verdict, fields, said, with_dossier):
    dossier = replace(isolated.dossier, reproducers=()) if with_dossier else None
    result = replace(isolated, verdict=verdict, culprits=(), patch=None, dossier=dossier, **fields)
    for text in (markdown.render(result), isolate_page.render(result)):
        assert said in text
        assert "None" not in text and "Confirmed" not in text
    rules = [finding["ruleId"] for finding in sarif.log(result)["runs"][0]["results"]]
    assert rules == [verdict] * (verdict != "consistent")


def test_trials_hang_from_their_parents(isolated):
    rows = [(branch.lines, branch.trial.number) for branch in isolate_page.tree(isolated.dossier.trials)]
    assert rows == [("", 1), ("├ ", 2), ("└ ", 3), ("  └ ", 4)]


@given(st.dictionaries(st.integers(-1023, 1023), st.integers(1, 10**12), min_size=1))
def test_bins_hold_every_count_where_it_belongs(counts):
    bins = plots.bins(sorted(counts.items()), "double")
    assert len(bins) <= 49
    assert sum(item.count for item in bins) == sum(counts.values())
    for item in bins:
        assert item.count == sum(count for exponent, count in counts.items() if item.low <= exponent <= item.high)
        assert item.is_subnormal == (item.high == -1023)


def test_pages_stay_small(detected, evaluated):
    page = corpus_page.render(evaluated(4000))
    assert "1,000 of 3,000 comparisons differ" in page
    assert "The JSON lists 1,700 more" in page
    assert len(page) < 300_000
    assert len(detect_page.render(detected(500))) < 600_000
    assert "There are no results" in corpus_page.render(evaluated(0))
    assert "Exceptions: none" in detect_page.render(detected(0))


def test_the_corpus_page_places_a_bug():
    sides = {side: {"configuration": side} for side in ("good", "bad")}
    evidence = [{"kind": "signed-overflow", "file": "a.c", "line": 2}, {"kind": "uninitialised", "file": None}]
    program = {"name": "p", "verdict": "not-floating-point", "evidence": evidence, **sides}
    page = corpus_page.render({"programs": [program]})
    assert "a.c:2</code>" in page and "signed-overflow" in page and "uninitialised" in page
