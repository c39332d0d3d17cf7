"""Compares two files byte by byte."""

import hashlib
from collections.abc import Iterator
from io import BufferedReader
from typing import TYPE_CHECKING

from ciel.oracle.records import Mismatch
from ciel.oracle.tally import Tally

if TYPE_CHECKING:
    from ciel.oracle.table import Table

_CHUNK = 1 << 14
_DIGEST = b"\0digest of "


def digest_of(file: BufferedReader) -> bytes:
    """What stands for a file that is too large to keep."""
    hashed = hashlib.file_digest(file, "sha256").hexdigest()
    return _DIGEST + f"{file.tell()} bytes with SHA-256 {hashed}".encode()


def is_digest(data: bytes) -> bool:
    return data.startswith(_DIGEST)


def described(data: bytes) -> str:
    return data.removeprefix(_DIGEST).decode(errors="replace") if is_digest(data) else f"{len(data)} bytes"


class Bytes:
    def mismatches(self, a: bytes, b: bytes, slack: float = 1) -> Iterator[Mismatch]:
        if a != b and (len(a) != len(b) or is_digest(a)):
            yield Mismatch(0, 0, f"({described(a)})", f"({described(b)})")
        if is_digest(a) or is_digest(b):
            return
        for start, x, y in _differing_chunks(a, b):
            for offset, (p, q) in enumerate(zip(x, y, strict=True), start + 1):
                if p != q:
                    yield Mismatch(offset, 0, f"0x{p:02x}", f"0x{q:02x}", (0, 4), (0, 4))

    def measure(self, a: bytes, b: bytes, tally: Tally) -> None:
        if is_digest(a) or is_digest(b):
            tally.add(None)
            return
        count = int(len(a) != len(b))
        for _, x, y in _differing_chunks(a, b):
            count += len(x) - (int.from_bytes(x) ^ int.from_bytes(y)).to_bytes(len(x)).count(0)
        tally.count += count
        tally.numeric &= not count

    def table(self, data: bytes) -> "Table":
        from ciel.oracle.table import OpaqueTable

        return OpaqueTable(data)


def _differing_chunks(a: bytes, b: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    common = min(len(a), len(b))
    for start in range(0, common, _CHUNK):
        end = min(start + _CHUNK, common)
        if (x := a[start:end]) != (y := b[start:end]):
            yield start, x, y
