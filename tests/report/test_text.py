import json
import math
from dataclasses import replace

import pytest

from ciel.envelope import typed
from ciel.report import isolate_page, markdown, terminal
from ciel.report.printable import printable
from ciel.result import Part, Result


@pytest.mark.parametrize("render", [terminal.render, markdown.render, isolate_page.render])
def test_a_program_cannot_reorder_or_recolour_a_report(isolated, render):
    text = render(replace(isolated, reason="one\u202etwo\u2066\x9bthree\udce9 größe 雨"))
    assert "one?two??three? größe 雨" in text


def test_printable_text_keeps_its_columns():
    assert printable("a\tb\u00a0c\u2028d\ne\u200b") == "a\tb\u00a0c?d?e?"


def test_json_holds_no_nan_or_infinity_and_one_that_does_is_read(isolated):
    document = replace(isolated, ranking=(Part(file="a.c", effect=math.inf),)).to_json()
    assert json.loads(json.dumps(document, allow_nan=False))["ranking"][0]["effect"] is None
    document["ranking"][0]["effect"] = json.loads("Infinity")
    assert typed(Result, document).ranking[0].effect == math.inf
