"""The exceptions that users see."""

import re

_ERROR_LINES = 25


class CielError(Exception):
    """Ciel could not do the job. The message says what happened, where, and what to try."""


class BuildError(CielError):
    """A compiler or linker failed. `errors` is all that it printed."""

    def __init__(self, summary: str, errors: str) -> None:
        lines = errors.strip().splitlines()
        first = next((n for n, line in enumerate(lines) if re.search(r"\berror\b|undefined", line)), 0)
        shown = lines[max(0, first - 3) :][:_ERROR_LINES]
        super().__init__("\n".join([summary + (":" if shown else ""), *(f"  {line[:400]}" for line in shown)]))
        self.summary, self.errors = summary, errors
