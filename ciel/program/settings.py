"""`ciel.toml`: the command line's options, kept with the project."""

import difflib
import re
import shlex
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, ValidationError, convert

from ciel.errors import CielError
from ciel.program.discover import read_text

SETTINGS_FILE = "ciel.toml"
VERSION = 1
_LIMIT = 1 << 20

_Text = Annotated[str, Meta(pattern=r"\A\s*[^\s\x00][^\x00]*\Z")]
_Word = Annotated[str, Meta(pattern=r"\A[^\x00]*\Z")]
_Tolerance = Annotated[float, Meta(ge=0, le=sys.float_info.max)]
_Amount = Annotated[float, Meta(gt=0, le=sys.float_info.max)]
_TEXTS = ("sources", "ignore", "only", "outputs", "files", "functions")

_KEYS: dict[str, tuple[object, str]] = {
    key: (kind, description)
    for keys, kind, description in (
        (("good", "bad", "build", "compile_commands", "run", "stdin", "test"), _Text, "a string that is not empty"),
        (("good_build", "bad_build", "good_run", "bad_run", "expect"), _Text, "a string that is not empty"),
        (_TEXTS, tuple[_Text, ...], "a string or a list of strings, none of them empty"),
        # A number is let through only when whole, since TOML forgets how a fraction was spelled.
        (("args",), tuple[_Word | int, ...], 'a string or a list of strings, such as ["-n", "0.5"]'),
        (("rtol", "atol"), _Tolerance, "a finite number, 0 or more"),
        (("timeout", "budget"), _Amount, "a finite number of seconds, more than 0"),
        (("rounds",), _Amount, "a finite number of rounds, more than 0"),
        (("ulps",), Annotated[int, Meta(ge=0)], "a whole number, 0 or more"),
        (("version", "jobs"), Annotated[int, Meta(ge=1)], "a whole number, 1 or more"),
        (("promote",), Literal["exact", "wide"], '"exact" or "wide"'),
        (("mask", "precise"), bool, "true or false"),
    )
    for key in keys
}
"""For each key, its type and how a message describes that."""


def read_settings(path: Path) -> dict[str, object]:
    """The keys that the file sets. Lists come back as tuples of strings, with their patterns not expanded."""
    table = _parse(path)
    version = table.get("version")
    # Checked first, since a later version will have keys that this one does not know.
    if type(version) is int and version > VERSION:
        raise CielError(f"{path} has version = {version}, and this Ciel reads version {VERSION}; upgrade Ciel")
    return checked(table, f"{path}: ")


def checked(table: Mapping[str, object], origin: str = "") -> dict[str, object]:
    """The same checks serve the command line and the Python interface. `origin` starts each message."""
    settings = {}
    for key, value in table.items():
        if key not in _KEYS:
            raise CielError(f"{origin}unknown key {key[:80]!r}; {_advice(key, value)}")
        try:
            settings[key] = _converted(key, value)
        except (ValidationError, ValueError) as error:
            expected = _KEYS[key][1] if isinstance(error, ValidationError) else f"quoted as in a shell ({error})"
            raise CielError(f"{origin}{key} must be {expected}, not {value!r:.80}") from None
    return settings


def _converted(key: str, value: object) -> object:
    # msgspec takes only plain floats, and a caller in Python may give one of numpy's.
    value = float(value) if isinstance(value, float) else value
    if key == "args":
        return tuple(map(str, convert(shlex.split(value) if isinstance(value, str) else value, _KEYS[key][0])))
    return convert([value] if key in _TEXTS and isinstance(value, str) else value, _KEYS[key][0])


def _parse(path: Path) -> dict[str, object]:
    try:
        return tomllib.loads(read_text(path, _LIMIT))
    except RecursionError:
        raise CielError(f"{path} nests its values too deeply; every value is a number, string or list") from None
    except ValueError as error:
        backslash = re.search("escape|hex value", str(error), re.IGNORECASE)
        hint = "; put a pattern with backslashes in 'single quotes'" if backslash else ""
        raise CielError(f"{path} is not valid TOML: {error}{hint}") from None


def _advice(key: str, value: object) -> str:
    if isinstance(value, dict):
        return "the file has no [tables], so put every key at the top"
    near = difflib.get_close_matches(key[:80].lower().replace("-", "_"), _KEYS, n=1)
    return f"did you mean {near[0]!r}?" if near else f"the keys are {', '.join(sorted(_KEYS))}"
