"""Everything that a run produced, as named parts that are each compared in one way.

A part is called "stdout", "stderr", by a file's name, or by a dataset's name and one of its variables.
"""

import re

from ciel.oracle import datasets, spellings, unformatted
from ciel.oracle.records import Observation
from ciel.oracle.rules import STREAMS, Rules

Outputs = dict[str, bytes]

_SEPARATOR = "\0"
_CIELS_OWN = re.compile(
    rb"\nciel: a kernel launch failed with CUDA error \d+\n"
    # A program for another architecture cannot load Ciel's libraries.
    rb"|ERROR: ld\.so: object '[^\n]*' from LD_PRELOAD cannot be preloaded[^\n]*\n"
)


def outputs(rules: Rules, observation: Observation) -> Outputs:
    run = observation.run
    found = dict(zip(STREAMS, (run.stdout, _CIELS_OWN.sub(b"", run.stderr)), strict=True))
    if rules.two_runtimes:
        found["stderr"] = spellings.plain_stops(found["stderr"])
    for name, data in observation.files.items():
        if data is None or not rules.compares(name):
            continue
        found[name] = data
        given = rules.formats.get(name)
        dataset = (datasets.read(data) or unformatted.read(data, given)) if given != "bytes" else None
        if dataset:
            found[name] = dataset.header
            found |= {part_name(name, variable): values for variable, values in dataset.variables.items()}
    return found


def part_name(where: str, variable: str) -> str:
    return f"{where}{_SEPARATOR}{variable}" if variable else where


def where_of(part: str) -> str:
    """The stream or the file that holds a part."""
    return part.partition(_SEPARATOR)[0]


def variable_of(part: str) -> str:
    return part.partition(_SEPARATOR)[2]


def in_any_order(data: bytes) -> bytes:
    """For a text whose lines come from several threads or processes."""
    return b"".join(sorted(data.splitlines(keepends=True)))
