"""The one form of Ciel's JSON: an object whose first field is `schema`, for every command.

    document = wrapped(result)                 # plain dictionaries and lists
    typed(Result, read(path, advice)) == result

The text goes through `json`, which keeps the stand-ins for a file name's bytes that are not UTF-8. msgspec gives the
values their types. It ignores fields that it does not know, so a later release can add some.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO, TypeVar

from ciel.errors import CielError

SCHEMA = 1
_LIMIT = 1 << 30

T = TypeVar("T")
Document = dict[str, Any]


class DamagedError(ValueError):
    """Its text names the field."""


def wrapped(fields: object) -> Document:
    """The document of a dataclass or a dictionary. JSON has no NaN or infinity, so they become null."""
    return {"schema": SCHEMA, **json.loads(json.dumps(fields, default=asdict), parse_constant=lambda _: None)}


def write(document: Mapping[str, Any], file: TextIO) -> None:
    json.dump({"schema": SCHEMA, **document}, file, indent=1)
    file.write("\n")


def write_list(head: Document, name: str, items: Iterable[Document], file: TextIO) -> None:
    """A document of `head` and one list that may not fit in memory, with an item on each line."""
    file.write(json.dumps(wrapped(head))[:-1] + f',\n"{name}": [')
    for index, item in enumerate(items):
        file.write((",\n" if index else "\n") + json.dumps(item))
    file.write("\n]}\n")


def read(path: Path, problem: str) -> Document:
    """`problem` ends the message for a file that is no document of Ciel's."""
    try:
        with path.open("rb") as file:
            data = b"" if path.stat().st_size > _LIMIT else file.read(_LIMIT + 1)
        if max(len(data), path.stat().st_size) > _LIMIT:
            raise CielError(f"{path} is larger than the limit of {_LIMIT >> 30} GiB for a result")
        document: Document = json.loads(data)
    except OSError as error:
        raise CielError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise CielError(f"{path} is not JSON, or is cut short ({error}), so it {problem}") from None
    schema = document.get("schema") if isinstance(document, dict) else None
    if type(schema) is not int or schema < SCHEMA:
        raise CielError(f"{path} {problem}")
    if schema > SCHEMA:
        raise CielError(f"{path} has schema {schema}, and this Ciel reads schema {SCHEMA}; use a newer Ciel")
    return document


def typed(kind: type[T], value: Any, where: str = "") -> T:
    """Raises `DamagedError` unless `value` has the shape of `kind` all the way down. `where` is its own place."""
    import msgspec

    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).removesuffix("`").partition(" - at `$")
    if missing := re.match(r"Object missing required field `(\w+)", problem):
        raise DamagedError(f"{where}{path}.{missing[1]} is missing".lstrip("."))
    for name, index in re.findall(r"\.(\w+)|\[(\d+)\]", path):
        value = value[name or int(index)]
    raise DamagedError(f"{where}{path} cannot be {json.dumps(value)[:40]}".lstrip("."))
