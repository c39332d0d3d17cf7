"""What changed between two stores."""

import heapq
import itertools
from collections.abc import Iterator

from ciel.corpus.store import Row, Store
from ciel.corpus.task import DIFFERING
from ciel.envelope import Document
from ciel.errors import CielError
from ciel.report.corpus_export import cause, locations
from ciel.report.printable import printable


def changes(old: Store, new: Store) -> Iterator[Document]:
    """Results are matched by program, input and configurations. When each store has one pair of configurations, the
    two are matched whatever they say, so that `gcc-12 -O3` can be set against `gcc-13 -O3`."""
    old_pairs, new_pairs = old.pairs(), new.pairs()
    width = 2 if len(old_pairs) == len(new_pairs) == 1 else 4
    if width == 4 and old_pairs and new_pairs and not set(old_pairs) & set(new_pairs):
        raise CielError(
            f"{old.label} and {new.label} have no pair of configurations in common; "
            "to compare other configurations, give each store one pair"
        )
    return _changes(old, new, width)


def _changes(old: Store, new: Store, width: int) -> Iterator[Document]:
    def place(entry: tuple[str, Row]) -> tuple[str, ...]:
        return entry[1].key[:width]

    streams = zip(itertools.repeat("old"), old.rows()), zip(itertools.repeat("new"), new.rows())
    for _, group in itertools.groupby(heapq.merge(*streams, key=place), place):
        rows = dict(group)
        before, after = _answer(rows.get("old")), _answer(rows.get("new"))
        if before and after:
            changed = [field for field in before if before[field] != after[field]]
            if not (before["cause"] and after["cause"]):  # a cause that was not asked for has not changed
                changed = [field for field in changed if field != "cause"]
            verdicts = {before["verdict"], after["verdict"]}
            if "different" in verdicts and verdicts <= DIFFERING:  # nor has a search that was not asked for
                changed = [field for field in changed if field not in ("verdict", "culprits")]
            if changed and rows["old"].digest != rows["new"].digest:
                changed.insert(0, "program")
        else:
            changed = ["added" if after else "removed"]
        if changed:
            key = (rows.get("new") or rows["old"]).key
            yield {**key._asdict(), "input": key.input or None, "changed": changed, "old": before, "new": after}


def _answer(row: Row | None) -> Document | None:
    if row is None:
        return None
    document = row.document
    expressions = [each["expression"] for each in document["culprits"]]
    return {
        "verdict": document["verdict"],
        "class": document["class"],
        "cause": cause(document),
        "culprits": [f"{place} {text}" for place, text in zip(locations(document), expressions, strict=True)],
        "differences": [f"{each.get('good')} | {each.get('bad')}" for each in document.get("differences", ())],
    }


def describe(change: Document, with_pair: bool) -> str:
    title = change["name"] + (f" {change['input']}" if change["input"] not in (None, "input.txt") else "")
    lines = [title + (f"  ({change['good']}  against  {change['bad']})" if with_pair else "")]
    for field in change["changed"]:
        if field == "program":
            lines.append("  the program or its input changed")
        elif field in ("added", "removed"):
            side = "new" if field == "added" else "old"
            lines.append(f"  only in the {side} run: {change[side]['verdict']}")
        else:
            lines.append(f"  {field}: {_brief(change['old'][field])}  ->  {_brief(change['new'][field])}")
    return "\n".join(map(printable, lines))


def _brief(value: str | list[str] | None) -> str:
    text = "; ".join(value) if isinstance(value, list) else value
    return "none" if not text else text if len(text) <= 200 else text[:200] + "..."
