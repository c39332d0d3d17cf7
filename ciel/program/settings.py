"""`ciel.toml`: the command line's options, kept with the project."""

import difflib
import re
import shlex
import sys
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path

from ciel.errors import CielError
from ciel.program.discover import read_text

SETTINGS_FILE = "ciel.toml"
VERSION = 1
_LIMIT = 1 << 20


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError("a string that is not empty")
    return value


def _texts(value: object) -> tuple[str, ...]:
    try:
        return tuple(map(_text, value if isinstance(value, list) else [value]))
    except ValueError:
        raise ValueError("a string or a list of strings, none of them empty") from None


def _arguments(value: object) -> tuple[str, ...]:
    """Numbers are let through only when whole, since TOML forgets how a fraction was spelled."""
    try:
        words = shlex.split(value) if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError(f"quoted as in a shell ({str(error).lower()})") from None
    if not isinstance(words, list) or any(type(word) not in (str, int) or "\0" in str(word) for word in words):
        raise ValueError('a string or a list of strings, such as ["-n", "0.5"]')
    return tuple(map(str, words))


def _tolerance(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= sys.float_info.max:
        raise ValueError("a finite number, 0 or more")
    return float(value)


def _amount(unit: str) -> Callable[[object], float]:
    def check(value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= sys.float_info.max:
            raise ValueError(f"a finite number of {unit}, more than 0")
        return float(value)

    return check


def _whole(least: int) -> Callable[[object], int]:
    def check(value: object) -> int:
        if type(value) is not int or value < least:
            raise ValueError(f"a whole number, {least} or more")
        return value

    return check


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _strength(value: object) -> object:
    if value not in ("exact", "wide"):
        raise ValueError('"exact" or "wide"')
    return value


_KEYS: dict[str, Callable[[object], object]] = {
    "version": _whole(1),
    **dict.fromkeys(("good", "bad", "build", "compile_commands", "run", "stdin", "test"), _text),
    **dict.fromkeys(("sources", "ignore", "only", "outputs", "files", "functions"), _texts),
    **dict.fromkeys(("rtol", "atol"), _tolerance),
    **dict.fromkeys(("timeout", "budget"), _amount("seconds")),
    "rounds": _amount("rounds"),
    "args": _arguments,
    "ulps": _whole(0),
    "jobs": _whole(1),
    "promote": _strength,
    "mask": _switch,
    "precise": _switch,
}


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
            settings[key] = _KEYS[key](value)
        except ValueError as error:
            raise CielError(f"{origin}{key} must be {error}, not {value!r:.80}") from None
    return settings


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
