"""Writes a store as a table, JSON or CSV, one result at a time."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TextIO

from ciel.corpus.store import Store
from ciel.corpus.task import gist
from ciel.envelope import Document, write_list
from ciel.report.phrases import count
from ciel.report.printable import printable

_COLUMNS = (
    *("name", "input", "good", "bad", "verdict", "class", "cause"),
    *("locations", "expressions", "good_output", "bad_output", "error", "seconds", "warnings"),
)
_WARNINGS = 5
_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")
_PLAIN_NUMBER = re.compile(r"-\d+(\.\d*)?(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)


def cause(document: Document) -> str | None:
    return "+".join(sorted({each["cause"] for each in document["culprits"] if each.get("cause")})) or None


def locations(document: Document) -> list[str]:
    return [f"{each['file']}:{each['line']}:{each['column']}" for each in document["culprits"]]


def outcome(document: Document, with_pair: bool) -> str:
    title = [document["name"], *([document["input"]] if document["input"] not in (None, "input.txt") else [])]
    if with_pair:
        title.append(f"({document['good']['configuration']}  against  {document['bad']['configuration']})")
    warnings = [f"(warning: {gist(text)})" for text in document.get("warnings", ())]
    details = [document["verdict"], document["class"], *list(dict.fromkeys(locations(document)))[:3]]
    return " ".join(title) + ": " + " ".join(filter(None, [*details, gist(document.get("error", "")), *warnings]))


def summary(store: Store) -> list[Document]:
    counts = Counter(
        (row.key.good, row.key.bad, row.document["verdict"], row.document["class"], cause(row.document))
        for row in store.rows()
    )
    order = sorted(counts, key=lambda group: (group[:3], -counts[group], str(group)))
    names = ("good", "bad", "verdict", "class", "cause")
    return [dict(zip(names, group, strict=True), count=counts[group]) for group in order]


def table(store: Store) -> str:
    groups, lines = summary(store), []
    names = ["verdict", "class", *(["cause"] if any(group["cause"] for group in groups) else []), "count"]
    for good, bad in store.pairs():
        own = [group for group in groups if (group["good"], group["bad"]) == (good, bad)]
        cells = [[str(group[name] or "-") for name in names] for group in own]
        total = ["total", *[""] * (len(names) - 2), str(sum(group["count"] for group in own))]
        lines += [printable(f"{good}  against  {bad}"), *_aligned([names, *cells, total]), ""]
    lines += _warning_lines(store)
    if pending := store.count(pending=True):
        lines.append(f"{pending} more are not evaluated yet; the command that began the run resumes it.")
    if missing := store.missing_shards():
        lines.append(f"Missing shards, whose programs are not counted: {', '.join(missing)}")
    return "\n".join(lines).rstrip() or "There are no results."


def _warning_lines(store: Store) -> list[str]:
    warned = (row for row in store.rows() if row.document.get("warnings"))
    shown = [f"  {row.key.name}: {gist(row.document['warnings'][0])}" for row in itertools.islice(warned, _WARNINGS)]
    total = len(shown) + sum(1 for _ in warned)
    title = f"Warnings, in {count(total, 'result')}; --json and --csv list them all:"
    return [title, *map(printable, shown), ""] if shown else []


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for *words, number in rows:
        yield "  " + "  ".join([*map(str.ljust, words, widths), number.rjust(widths[-1])])


def scope(store: Store) -> Document:
    """What the results come from, and which are lacking."""
    pending = store.count(pending=True)
    return {"toolchain": store.toolchain(), "pending": pending, "missing_shards": store.missing_shards()}


def write_json(store: Store, file: TextIO) -> None:
    write_list({**scope(store), "summary": summary(store)}, "programs", (row.document for row in store.rows()), file)


def write_csv(store: Store, file: TextIO) -> None:
    # Everything is quoted, for a spreadsheet that splits on semicolons would find new cells in bare ones.
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(_COLUMNS)
    for row in store.rows():
        document = row.document
        first: Document = next(iter(document.get("differences", ())), {})
        cells = (
            *(*row.key, document["verdict"], document["class"], cause(document)),
            "\n".join(locations(document)),
            "\n".join(each["expression"] for each in document["culprits"]),
            *(first.get("good"), first.get("bad"), document.get("error"), document.get("stats", {}).get("seconds")),
            "\n".join(document.get("warnings", ())),
        )
        writer.writerow(map(_cell, cells))


def _cell(value: object) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    text = "" if value is None else str(value).replace("\0", "\\0").encode(errors="backslashreplace").decode()
    return "'" + text if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text
