"""The page of `ciel corpus`. It reads the programs once, one at a time, and keeps only those that it lists."""

from collections import Counter, defaultdict

from msgspec import Struct, field

from ciel.corpus.task import DIFFERING, gist
from ciel.envelope import Document, typed
from ciel.report import html, plots

_LISTED, _CONFIGURATIONS = 300, 16


class _Side(Struct):
    configuration: str


class _Culprit(Struct):
    file: str
    line: int
    expression: str
    cause: str | None = None


class _Evidence(Struct):
    kind: str
    file: str | None = None
    line: int | None = None


class _Difference(Struct):
    good: str = ""
    bad: str = ""


class _Program(Struct):
    name: str
    verdict: str
    good: _Side
    bad: _Side
    input: str | None = None
    class_: str | None = field(default=None, name="class")
    culprits: tuple[_Culprit, ...] = ()
    evidence: tuple[_Evidence, ...] = ()
    differences: tuple[_Difference, ...] = ()
    reason: str | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()


class Cell(Struct):
    """Of one pair of configurations. Errors and unstable programs were not compared."""

    differing: int
    compared: int


def _cell(verdicts: Counter[str]) -> Cell:
    differing = sum(verdicts[verdict] for verdict in DIFFERING)
    return Cell(differing, differing + verdicts["consistent"])


def render(document: Document) -> str:
    pairs: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    causes: Counter[str] = Counter()
    classes: Counter[str] = Counter()
    listed: list[_Program] = []
    warned = notable = 0
    for index, item in enumerate(document["programs"]):
        program = typed(_Program, item, f"programs[{index}]")
        pairs[program.good.configuration, program.bad.configuration][program.verdict] += 1
        causes.update(culprit.cause for culprit in program.culprits if culprit.cause)
        if program.class_ and program.verdict in DIFFERING:
            classes[program.class_] += 1
        warned += bool(program.warnings)
        if program.verdict != "consistent" or program.warnings:
            notable += 1
            if len(listed) < _LISTED:
                listed.append(program)
    verdicts = sum(pairs.values(), Counter[str]())
    goods, bads = (list(dict.fromkeys(pair[side] for pair in pairs)) for side in (0, 1))
    numbers = {name: number for number, name in enumerate(dict.fromkeys([*goods, *bads]), 1)}
    bads.sort(key=numbers.__getitem__)
    return html.render(
        "corpus.html",
        overall=_cell(verdicts),
        total=verdicts.total(),
        pending=int(document.get("pending", 0)),
        missing_shards=[str(shard) for shard in document.get("missing_shards", ())],
        charts=[
            ("Verdicts", plots.bars(verdicts)),
            ("Causes, by culprit", plots.bars(causes)),
            ("Classes of difference", plots.bars(classes)),
        ],
        numbers=numbers,
        goods=goods[:_CONFIGURATIONS],
        bads=bads[:_CONFIGURATIONS],
        is_cut=max(len(goods), len(bads)) > _CONFIGURATIONS,
        cells={pair: _cell(counts) for pair, counts in pairs.items()},
        listed=listed,
        gist=gist,
        unlisted=notable - len(listed),
        warned=warned,
        toolchain=list(document.get("toolchain", {}).items())[: 4 * _CONFIGURATIONS],
    )
