"""A program's text must not be able to move the cursor, recolour a terminal or reorder what a reader sees."""

import re
import unicodedata


def printable(text: str, keep: str = "\t") -> str:
    """With `?` for each control or formatting character but those in `keep`, and for each byte that was not UTF-8.
    The length stays, so columns still point at the same characters."""

    def shown(match: re.Match[str]) -> str:
        return match[0] if match[0].isprintable() or unicodedata.category(match[0]) == "Zs" else "?"

    return re.sub(f"[^ -~{keep}]", shown, text)
