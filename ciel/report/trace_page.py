"""A trace's result as an HTML page, with each function's two graphs side by side."""

from dataclasses import dataclass

from ciel.report import html, trace_text
from ciel.trace.result import BlockView, FunctionChange, GraphView, TraceResult

_FUNCTIONS, _BLOCKS, _ROWS = 20, 80, 200
_WIDTH, _LINE, _PADDING, _GAP, _LANE = 270, 15, 10, 22, 11


@dataclass(frozen=True)
class _Box:
    block: BlockView
    top: int
    height: int


@dataclass(frozen=True)
class _Arrow:
    path: str
    count: int
    is_back: bool


@dataclass(frozen=True)
class _Drawing:
    """Boxes stand in a column, in address order, from x = 0. Jumps forward pass on the right, back on the left."""

    inlined_into: str | None
    boxes: list[_Box]
    arrows: list[_Arrow]
    left: int
    right: int
    height: int
    hidden: int


def render(result: TraceResult) -> str:
    diverging = [function for function in result.functions if _diverges(function)]
    ranked = [function for function in result.functions if function.good or function.bad]
    # The innermost function is the one that holds the branch in its own text.
    named = [f for f in diverging if result.divergence and f.function == result.divergence.function]
    drawn = [*named, *[function for function in ranked if function not in named][:_FUNCTIONS]]
    return html.render(
        "trace.html",
        result=result,
        headline=trace_text.headline(result),
        account=trace_text.account(result.divergence) if result.divergence else "",
        assurance=trace_text.assurance(result.divergence) if result.divergence else "",
        alike=trace_text.alike(result),
        ranked=ranked,
        groups=trace_text.groups(result),
        graphs=[(function, _draw(function.good_graph), _draw(function.bad_graph)) for function in drawn],
        rows=_ROWS,
        box={"width": _WIDTH, "line": _LINE},
    )


def _diverges(function: FunctionChange) -> bool:
    return any(block.diverges for graph in (function.good_graph, function.bad_graph) if graph for block in graph.blocks)


def _draw(graph: GraphView | None) -> _Drawing | None:
    if graph is None:
        return None
    busiest = sorted(enumerate(graph.blocks), key=lambda item: (not item[1].diverges, -item[1].count))[:_BLOCKS]
    boxes: list[_Box] = []
    rows, top = {}, 2
    for index, block in sorted(busiest, key=lambda item: item[0]):
        rows[index] = len(boxes)
        boxes.append(_Box(block, top, _LINE * (1 + len(block.instructions)) + _PADDING))
        top += boxes[-1].height + _GAP
    edges = [
        (rows[before], rows[after], count) for before, after, count in graph.edges if {before, after} <= rows.keys()
    ]
    lanes: dict[bool, list[set[int]]] = {False: [], True: []}
    arrows = []
    for before, after, count in sorted(edges, key=lambda edge: abs(edge[0] - edge[1])):
        start, end, is_back = boxes[before].top + boxes[before].height, boxes[after].top, after <= before
        if after == before + 1:
            arrows.append(_Arrow(f"M{_WIDTH // 2} {start}V{end}", count, False))
            continue
        passed = set(range(min(before, after), max(before, after) + 1))
        lane = next((n for n, used in enumerate(lanes[is_back]) if used.isdisjoint(passed)), len(lanes[is_back]))
        if lane == len(lanes[is_back]):
            lanes[is_back].append(set())
        lanes[is_back][lane] |= passed
        side, reach = (0, -_LANE * (lane + 2)) if is_back else (_WIDTH, _WIDTH + _LANE * (lane + 2))
        arrows.append(_Arrow(f"M{side} {start - 6}H{reach}V{end + 7}H{side}", count, is_back))
    left, right = (_LANE * (len(lanes[is_back]) + 2) for is_back in (True, False))
    return _Drawing(graph.inlined_into, boxes, arrows, left, right, top - _GAP + 2, len(graph.blocks) - len(boxes))
