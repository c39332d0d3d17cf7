"""A result as a SARIF 2.1.0 log, for editors and code scanning."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from ciel.report import wording
from ciel.result import Birth, Culprit, Evidence, Part, Result
from ciel.version import __version__

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_ROOT = "SRCROOT"
_RULES = {
    **wording.CAUSES,
    "inconsistency": "An expression gives another result under another compiler configuration.",
    "not-floating-point": "A bug in the program makes its result depend on the compiler configuration.",
    "unresolved": "The configurations disagree, and the difference was not narrowed to expressions.",
    "unstable": "The program disagrees with itself from one run to the next.",
    "different": "The configurations disagree.",
}

Json = dict[str, Any]


def log(result: Result) -> Json:
    # GitHub's code scanning refuses a whole log in which one finding has no location.
    whole = _locations(Part(file=result.main_file or ".", line=1))
    findings: list[Json] = [finding | {"locations": finding["locations"] or whole} for finding in _findings(result)]
    rules = list(dict.fromkeys(finding["ruleId"] for finding in findings))
    invocation: Json = {
        "executionSuccessful": True,
        "toolExecutionNotifications": [{"level": "warning", "message": _message(text)} for text in result.warnings],
    }
    if result.dossier:
        invocation["commandLine"] = _encodable(result.dossier.command)
    driver = {
        "name": "Ciel",
        "version": result.dossier.version if result.dossier else __version__,
        "rules": [{"id": rule, "shortDescription": {"text": _RULES[rule]}} for rule in rules],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "originalUriBaseIds": {_ROOT: {"description": {"text": "The folder in which Ciel ran."}}},
        "columnKind": "unicodeCodePoints",
        "results": [finding | {"ruleIndex": rules.index(finding["ruleId"])} for finding in findings],
        "properties": {"verdict": result.verdict},
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _message(text: str) -> Json:
    """Single braces would be placeholders, and `a[i](1)` a link."""
    return {"text": _encodable(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _finding(rule: str, level: str, text: str, locations: list[Json]) -> Json:
    return {"ruleId": rule, "level": level, "message": _message(text), "locations": locations}


def _findings(result: Result) -> Iterator[Json]:
    pair = f"'{result.good.configuration}' and '{result.bad.configuration}'"
    for culprit in result.culprits:
        text = f"This expression makes {pair} disagree."
        if culprit.explanation:
            text += f" Cause: {culprit.cause}. {culprit.explanation.evidence}"
        rule = culprit.cause if culprit.cause and culprit.cause in wording.CAUSES else "inconsistency"
        finding = _finding(rule, "warning", text, _locations(culprit))
        if (birth := culprit.birth) and not birth.at_culprit:
            said = {"message": _message(f"The {birth.kind} is likely born here.")}
            finding["relatedLocations"] = [location | said for location in _locations(birth)]
        yield finding
    for item in result.evidence:
        yield _finding("not-floating-point", "error", f"{pair} disagree. {item.kind}: {item.detail}", _locations(item))
    if result.verdict in ("unresolved", "unstable", "different"):
        text = f"{wording.headline(result)} ({pair}). {result.reason or ''}".strip()
        places = [location for part in result.region[: wording.SHOWN] for location in _locations(part)]
        yield _finding(result.verdict, "warning", text, places)


def _locations(item: Culprit | Evidence | Part | Birth) -> list[Json]:
    if not item.file:
        return []
    uri = quote(item.file, errors="surrogateescape")
    is_absolute = PurePosixPath(item.file).is_absolute()
    physical: Json = {"artifactLocation": {"uri": f"file://{uri}"} if is_absolute else {"uri": uri, "uriBaseId": _ROOT}}
    if item.line:
        region: Json = {"startLine": item.line}
        if isinstance(item, Part):
            region["endLine"] = item.end_line or item.line
        elif item.column:
            region["startColumn"] = item.column
        if isinstance(item, Culprit):  # SARIF's end column is the one after the last
            region |= {"endLine": item.end_line, "endColumn": item.end_column + 1}
        physical["region"] = region
    location: Json = {"physicalLocation": physical}
    if item.function:
        location["logicalLocations"] = [{"fullyQualifiedName": _encodable(item.function), "kind": "function"}]
    return [location]
