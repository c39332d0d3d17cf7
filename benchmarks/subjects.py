"""The programs that rounds.py measures."""

import json
import random
import shutil
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ciel
from ciel.program.discover import find_sources, read_arguments
from ciel.source.model import Form
from ciel.source.parse import parse
from ciel.source.text import EXPANSION_LIMIT

CASES = Path(__file__).parents[1] / "corpora" / "cases"


@dataclass(frozen=True)
class Subject:
    name: str
    folder: Path
    settings: dict[str, Any]
    """As in ciel.toml."""
    planted: tuple[str, int, int] | None = None
    """The file, line and column of the one right answer."""


def cases(suffix: str) -> Iterator[Subject]:
    for path in sorted(CASES.glob("*/case.json")):
        case = json.loads(path.read_text())
        if (
            "sources" in case
            and case.get("sources", [""])[0].endswith(suffix)
            and case["cause"] != "not-floating-point"
        ):
            yield Subject(path.parent.name, path.parent, {key: case[key] for key in ("good", "bad", "sources", "args")})


def programs(corpus: Path, good: str, bad: str, sample: int | None, seed: int) -> Iterator[Subject]:
    folders = sorted(path.parent for path in corpus.glob("*/input.txt"))
    for folder in random.Random(seed).sample(folders, sample) if sample else folders:
        sources, args = [path.name for path in find_sources(folder)], read_arguments(folder / "input.txt")
        yield Subject(folder.name, folder, {"good": good, "bad": bad, "sources": sources, "args": args})


def projects(parent: Path) -> Iterator[Subject]:
    """Each folder with a `ciel.toml` that gives both configurations, and sources or a build and a run."""
    for path in sorted(parent.glob("**/ciel.toml")):
        settings = tomllib.loads(path.read_text())
        yield Subject(str(path.parent.relative_to(parent)), path.parent, {"args": []} | settings)


def generated(files: int, seed: int, scratch: Path) -> Iterator[Subject]:
    """A Make project of C files with 50 operations each. All hold fused products, which are exact but for one."""
    chance, folder = random.Random(seed), scratch / f"project-{files}-{seed}"
    folder.mkdir()
    guilty = chance.randrange(files - 1), chance.randrange(10)
    for number in range(files - 1):
        lines = ["#include <math.h>", f"double stage{number}(double x) {{", "    double sum = 0;"]
        for row in range(10):
            factor = 0.3 if (number, row) == guilty else chance.choice((0.25, 2.0, 8.0))
            lines.append(f"    sum += (x * {factor} - {factor * 1.7 + 0.001:.3f}) / (x + {row});")
        (folder / f"stage{number}.c").write_text("\n".join([*lines, "    return sum;", "}", ""]))
    calls = "".join(f'double stage{n}(double); printf("%.17g\\n", stage{n}(x));\n' for n in range(files - 1))
    start = "#include <stdio.h>\n#include <stdlib.h>\nint main(int argc, char **argv) {\ndouble x = atof(argv[1]);\n"
    (folder / "main.c").write_text(f"{start}{calls}}}\n")
    (folder / "Makefile").write_text("app: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CC) $^ -lm -o $@\n")
    settings = {"good": "gcc -O2", "bad": "gcc -O2 -mfma", "build": "make", "run": "./app 1.7"}
    yield Subject(folder.name, folder, settings, (f"stage{guilty[0]}.c", guilty[1] + 4, 13))


def planted(
    project: Path, settings: dict[str, Any], flags: list[str], count: int, seed: int, scratch: Path
) -> Iterator[Subject]:
    """Copies of a project, each with clang allowed to contract one random product and sum. The configurations must be
    clang's with -ffp-contract=off, the bad one with -mfma. Places that leave the output as it was are passed over."""
    places = []
    for source in find_sources(project):
        unit = parse(source, flags, project, is_c=source.suffix == ".c")
        sums = [site for site in unit.sites if site.fusable and site.form is Form.BINARY and site.operation != "mul"]
        for site in sums:
            begin, end = site.span
            alone = not any(other is not site and begin <= other.span[0] and other.span[1] <= end for other in sums)
            if alone and site.file == unit.main and not (begin % EXPANSION_LIMIT or end % EXPANSION_LIMIT):
                places.append((site.file, begin // EXPANSION_LIMIT, end // EXPANSION_LIMIT))
    random.Random(seed).shuffle(places)
    opening = b'({ _Pragma("clang fp contract(on)") '
    for number, (name, begin, end) in enumerate(places):
        if not count:
            return
        folder = shutil.copytree(project, scratch / f"planted-{number}", ignore=shutil.ignore_patterns(".git"))
        text = (folder / name).read_bytes()
        (folder / name).write_bytes(text[:begin] + opening + text[begin:end] + b"; })" + text[end:])
        if ciel.compare(folder=folder, **settings).verdict == "different":
            count -= 1
            line, column = text.count(b"\n", 0, begin) + 1, begin - text.rfind(b"\n", 0, begin) + len(opening)
            yield Subject(f"{name}:{line}", folder, settings, (name, line, column))
        shutil.rmtree(folder)
