from dataclasses import replace

import pytest
from click.testing import CliRunner

from ciel import result as r
from ciel.cli import corpus, detect, isolate, report
from ciel.errors import CielError
from native_detectors.record import Detection, Event, Histogram, Kind, Role

MARKUP = '</script></pre><script>x</script> ``` `a` | <img src="x"> [l](y) *b* &amp; {0}'


@pytest.fixture
def markup():
    return MARKUP


@pytest.fixture
def ciel(monkeypatch):
    """Runs a command in this process, and raises its `CielError`."""

    def run(folder, name, *words):
        monkeypatch.chdir(folder)
        module = {"corpus": corpus, "detect": detect, "isolate": isolate, "report": report}[name]
        outcome = CliRunner().invoke(module.command, list(map(str, words)))
        if isinstance(outcome.exception, CielError) or not isinstance(outcome.exception, SystemExit | None):
            raise outcome.exception
        assert outcome.exit_code == 0, outcome.output

    return run


@pytest.fixture
def isolated():
    """A result with markup in every field that a program or its user can fill."""
    line = f"d = a * b - c; // {MARKUP}"
    operand = r.Operand(name="a", text=MARKUP, type="double", value="0x1p+0")
    parting = r.Parting(formula="a", operands=(operand,), type="double", good="0x1p+0", bad="0x1p+1", ulps=2**52)
    explanation = r.Explanation(
        evidence=MARKUP, parting=parting, good_instructions=("subsd a", MARKUP), bad_instructions=("vfmsub a", MARKUP)
    )
    culprit = r.Culprit(
        **{"file": "a b|`#\udce9.c", "line": 2, "column": 5, "end_line": 2, "end_column": 13, "function": MARKUP},
        **{"expression": "a * b - c", "operations": ("sub",), "source": (line,), "cause": "contraction"},
        exceptions=("nan",),
        divergence="exception",
        exception_side="bad",
        birth=r.Birth(
            side="bad", kind="nan", file="/b.c", line=1, column=1, function=None, expression=MARKUP, at_culprit=False
        ),
        explanation=explanation,
    )
    side = r.Side(configuration=f"gcc {MARKUP}", ending="exited", status=0, notes=(MARKUP,))
    record = r.SideRecord(compiler=MARKUP, commands=(MARKUP,), output=f"{MARKUP}\n```\n# title\n\x1b[2J")
    trials = [(1, None, 9, True), (2, 1, 4, False), (3, 1, 5, True), (4, 3, 1, True)]
    dossier = r.ReportData(
        **{"version": "0.1.0", "command": MARKUP, "system": MARKUP, "good": record, "bad": record},
        excerpts=(r.Excerpt(file=culprit.file, around=2, line=1, lines=("```", line, MARKUP)),),
        trials=tuple(
            r.TrialRecord(number=number, parent=parent, promotion="exact", sites=sites, where=MARKUP, agreed=agreed)
            for number, parent, sites, agreed in trials
        ),
        reproducers=(r.Reproducer(culprit=0, name="reproducer.c", text=f"// {MARKUP}\n", good="1", bad="2"),),
    )
    return r.Result(
        verdict="isolated",
        good=side,
        bad=replace(side, ending="crashed", status=11),
        culprits=(culprit,),
        confirmed=True,
        patch=r.Patch(text=f"+{MARKUP}\n", confirmed=True, summary=MARKUP),
        differences=(r.Difference(where=MARKUP, line=1, good=MARKUP, bad=MARKUP, bad_spans=((0, 4),)),),
        warnings=(f"{MARKUP}\n# title",),
        dossier=dossier,
    )


@pytest.fixture
def detected():
    def document(size):
        event = Event(kind=Kind.NAN, role=Role.ORIGIN, format="float", count=3, file=MARKUP, expression=MARKUP)
        exponents = tuple((exponent, 1 + exponent**2) for exponent in range(-127, 128, 5))
        return Detection(
            backend="source",
            events=tuple(replace(event, line=n + 1, operands=(0.0, 0.5)) for n in range(size)),
            ending="exited",
            status=0,
            histograms=tuple(Histogram(file=MARKUP, line=n, format="float", exponents=exponents) for n in range(size)),
            notes=(MARKUP,),
        ).to_json()

    return document


@pytest.fixture
def evaluated():
    def document(size):
        culprit = {"file": "a.c", "line": 1, "expression": MARKUP, "cause": "reciprocal"}
        programs = [
            {
                "name": f"{MARKUP} {n}",
                "verdict": ("isolated", "consistent", "consistent", "error")[n % 4],
                "good": {"configuration": MARKUP},
                "bad": {"configuration": f"gcc -DN={n // 4 % 40}"},
                "culprits": [culprit] * (n % 4 == 0),
            }
            for n in range(size)
        ]
        return {"schema": 1, "toolchain": {MARKUP: MARKUP}, "programs": programs}

    return document
