"""A result as a SARIF 2.1.0 log, for editors and code scanning."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from ciel.report import accuracy, wording
from ciel.report.phrases import stretches
from ciel.report.reasons import remedies
from ciel.result import Birth, Digits, Evidence, Frame, Located, Magnifier, Part, Result
from ciel.version import __version__

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_ROOT = "SRCROOT"
_RULES = {
    **wording.CAUSES,
    "inconsistency": "An expression gives another result under another compiler configuration.",
    "not-floating-point": "A bug in the program makes its result depend on the compiler configuration.",
    "unresolved": "The configurations disagree, and the difference was not narrowed to expressions.",
    "unstable": "The program disagrees with itself from one run to the next.",
    "rounding": "Rounding alone moves the output, so some of its digits do not hold.",
    "sensitive": "The rounding of this expression is among those that move the output most.",
    "different": "The configurations disagree.",
}

Json = dict[str, Any]


def log(result: Result | Digits) -> Json:
    data = result.dossier if isinstance(result, Result) else None
    found = [*_findings(result), *_rounding(result)] if isinstance(result, Result) else _rounding(result)
    # GitHub's code scanning refuses a whole log in which one finding has no location.
    whole = _locations(Part(file=result.main_file or ".", line=1))
    findings: list[Json] = [finding | {"locations": finding["locations"] or whole} for finding in found]
    rules = list(dict.fromkeys(finding["ruleId"] for finding in findings))
    invocation: Json = {
        "executionSuccessful": True,
        "toolExecutionNotifications": [{"level": "warning", "message": _message(text)} for text in result.warnings],
    }
    if data:
        invocation["commandLine"] = _encodable(data.command)
    driver = {
        "name": "Ciel",
        "version": data.version if data else __version__,
        "rules": [{"id": rule, "shortDescription": {"text": _RULES[rule]}} for rule in rules],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "originalUriBaseIds": {_ROOT: {"description": {"text": "The folder in which Ciel ran."}}},
        "columnKind": "unicodeCodePoints",
        "results": [finding | {"ruleIndex": rules.index(finding["ruleId"])} for finding in findings],
        "properties": {"verdict": result.verdict} if isinstance(result, Result) else {},
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _message(text: str) -> Json:
    """Plain text, with code in quotes. Single braces would be placeholders, and `a[i](1)` a link."""
    text = "".join(f"'{part}'" if is_code else part for part, is_code in stretches(text))
    return {"text": _encodable(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _finding(rule: str, level: str, text: str, locations: list[Json]) -> Json:
    return {"ruleId": rule, "level": level, "message": _message(text), "locations": locations}


def _findings(result: Result) -> Iterator[Json]:
    pair = " and ".join(
        f"the {name} side ({side.label})" if side.build or side.run else f"'{side.label}'"
        for name, side in wording.sides(result)
    )
    for culprit in result.culprits:
        text = f"This expression makes {pair} disagree."
        if effect := accuracy.effect_of(culprit):
            text += f" {effect}"
        if culprit.explanation:
            text += f" Cause: {culprit.cause}. {culprit.explanation.evidence}"
        rule = culprit.cause if culprit.cause and culprit.cause in wording.CAUSES else "inconsistency"
        finding = _finding(rule, "warning", text, _locations(culprit))
        related = [_related(twin, f"{accuracy.TWINS_TITLE}.") for twin in culprit.twins[: wording.SHOWN]]
        if (birth := culprit.birth) and not birth.at_culprit:
            related.insert(0, _related(birth, f"The {birth.kind} is likely born here."))
        if culprit.via:
            steps = [{"location": _related(frame, frame.function)} for frame in culprit.via]
            finding["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
        yield finding | {"relatedLocations": related}
    for item in result.evidence:
        yield _finding("not-floating-point", "error", f"{pair} disagree. {item.kind}: {item.detail}", _locations(item))
    if result.verdict in ("unresolved", "unstable", "different"):
        text = f"{wording.headline(result)} ({pair}). {result.reason or ''}".strip()
        places = [location for part in result.region[: wording.SHOWN] for location in _locations(part)]
        yield _finding(result.verdict, "warning", text, places)


def _rounding(result: Result | Digits) -> Iterator[Json]:
    """Notes, which fail no check, unless most of a number's printed digits are lost."""
    level = "warning" if accuracy.is_unstable(result.numbers) else "note"
    sentences = [f"{wording.headline(result)}.", *accuracy.summary(result)]
    first_place = _locations(result.sensitive[0]) if result.sensitive else []
    if isinstance(result, Digits):
        if accuracy.weakest(result.numbers):
            yield _finding("rounding", level, " ".join(sentences), first_place)
    elif result.verdict == "rounding":
        if result.tolerance:
            sentences.append(f"{wording.tolerance(result)} {result.tolerance}.")
        yield _finding("rounding", level, " ".join([*sentences, *remedies(result.flags, None)]), first_place)
    for item in result.sensitive[: wording.SHOWN]:
        finding = _finding("sensitive", "note", " ".join(accuracy.sensitivity(item)), _locations(item))
        related = [_related(item.magnified, "The error is magnified here.")] if item.magnified else []
        yield finding | {"relatedLocations": related}


def _related(item: Located | Birth | Magnifier | Frame, text: str) -> Json:
    return next(iter(_locations(item)), {}) | {"message": _message(text)}


def _locations(item: Located | Evidence | Part | Birth | Magnifier | Frame) -> list[Json]:
    if not item.file:
        return []
    uri = quote(item.file, errors="surrogateescape")
    is_absolute = PurePosixPath(item.file).is_absolute()
    physical: Json = {"artifactLocation": {"uri": f"file://{uri}"} if is_absolute else {"uri": uri, "uriBaseId": _ROOT}}
    if item.line:
        region: Json = {"startLine": item.line}
        if isinstance(item, Part):
            region["endLine"] = item.end_line or item.line
        elif not isinstance(item, Frame) and item.column:
            region["startColumn"] = item.column
        if isinstance(item, Located):  # SARIF's end column is the one after the last
            region |= {"endLine": item.end_line, "endColumn": item.end_column + 1}
        physical["region"] = region
    location: Json = {"physicalLocation": physical}
    if item.function:
        location["logicalLocations"] = [{"fullyQualifiedName": _encodable(item.function), "kind": "function"}]
    return [location]
