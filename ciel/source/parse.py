"""Reads one translation unit."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ciel.source.layout import Layout
from ciel.source.libclang import NOT_FOUND, TranslationUnit, native_folder
from ciel.source.macros import ENDS_USE
from ciel.source.model import Form, LeftOut, ParsedUnit, Site, Variable
from ciel.source.nodes import Tree
from ciel.source.ownership import Ownership
from ciel.source.text import EXPANSION_LIMIT, Expansion, SourceFile
from ciel.source.walk import Walk

_SYSTEM_FLAGS = ("-isystem", "-idirafter")
_ERRORS_KEPT = 5


def built_in_headers() -> Path:
    """The folder of the parser's own `stddef.h` and its kin."""
    return native_folder() / "resource" / "include"


@contextlib.contextmanager
def open_tree(source: Path, arguments: Sequence[str], root: Path, known: Iterable[SourceFile] = ()) -> Iterator[Tree]:
    """Files are named relative to `root`, and every path in `arguments` is absolute. `known` stand in for files on
    disk, with their expansions written out."""
    root, main = root.resolve(), source.resolve()
    libraries = [folder for flag, folder in itertools.pairwise(arguments) if flag in _SYSTEM_FLAGS]
    ownership = Ownership([root, main.parent], libraries)

    def name_of(path: Path) -> str | None:
        return os.path.relpath(path, root) if path.is_file() and ownership.is_own(path) else None

    files = {file.name: file for file in known}
    contents = {file.path: file.expanded.encode("latin-1") for file in files.values()}
    with TranslationUnit(main, [*arguments, f"-D{ENDS_USE}=0"], contents) as unit:
        yield Tree(Layout(unit, name_of, files), unit.errors())


def parse(source: Path, arguments: Sequence[str], root: Path, is_c: bool) -> ParsedUnit:
    """Reads it a second time if macros hide sites, with those uses expanded."""
    parsed, expanded = _read(source.resolve(), arguments, root.resolve(), is_c, {})
    if expanded:
        again, _ = _read(source.resolve(), arguments, root.resolve(), is_c, expanded)
        if len(again.errors) <= len(parsed.errors):
            return again
    return parsed


def _read(
    source: Path, arguments: Sequence[str], root: Path, is_c: bool, known: Mapping[str, SourceFile]
) -> tuple[ParsedUnit, dict[str, SourceFile]]:
    """Also returns the files in which macros hide sites, with those uses expanded."""
    with open_tree(source, arguments, root, known.values()) as tree:
        layout, walk = tree.layout, Walk(tree, is_c)
        errors = []
        for handle, offset, message in tree.errors:
            if file := layout.file(handle):
                errors.append(f"{file.source.name}:{file.source.line(file.source.position(offset))}: {message}")
            elif NOT_FOUND in message or not handle:
                errors.append(message)
        expanded = {} if known else _expand(layout, walk)
    sites, left_out = walk.ledger.settle()
    main = os.path.relpath(source, root)
    files = {name: file.source for name, file in layout.files.items()}
    files.setdefault(main, SourceFile(main, source, source.read_bytes().decode("latin-1")))
    parsed = ParsedUnit(
        main,
        files,
        {name: tuple(file.includes.values()) for name, file in layout.files.items()},
        tuple(sorted(sites, key=_order)),
        tuple(walk.variables),
        tuple(left_out),
        tuple(errors[:_ERRORS_KEPT]),
        walk.main_end,
        walk.has_kernels,
        tuple(layout.forced),
        frozenset(walk.unparsed),
        skipped=layout.skipped,
        calls_third_party=walk.calls_third_party,
    )
    return parsed, expanded


def _order(site: Site) -> tuple[str, int, int, str]:
    return site.file, site.span[0], -site.span[1], site.operation


def _expand(layout: Layout, walk: Walk) -> dict[str, SourceFile]:
    expanded = {}
    for name, uses in walk.placer.in_the_way.items():
        file = layout.files[name]
        readings: dict[int, set[Expansion | None]] = {use.begin: set() for use in uses}
        for use in file.uses:  # a file that is included twice has two uses at one place
            if use.begin in readings:
                readings[use.begin].add(layout.expansion(file, use))
        expansions: list[Expansion] = []
        for _, (first, *others) in sorted(readings.items()):
            if first and not others and (not expansions or expansions[-1].end <= first.begin):
                expansions.append(first)
        if expansions:
            expanded[name] = replace(file.source, expansions=tuple(expansions))
    return expanded


def merge(host: ParsedUnit, device: ParsedUnit) -> ParsedUnit:
    """The two passes of a GPU compiler read one text, so what they read differently cannot be rewritten."""
    files = dict(device.files) | dict(host.files)
    disputed: set[tuple[str, int]] = set()
    for name in host.files.keys() & device.files.keys():
        first, second = ({item.begin: item for item in unit.files[name].expansions} for unit in (host, device))
        disputed |= {(name, begin) for begin in first.keys() & second.keys() if first[begin] != second[begin]}
        files[name] = replace(files[name], expansions=tuple(item for _, item in sorted((first | second).items())))
    formats = {site.key: site.format for site in host.sites}
    sites = {site.key: site for site in (*host.sites, *device.sites)}
    left_out = list(dict.fromkeys((*host.left_out, *device.left_out)))
    one_sided = {site.key for site in host.sites} ^ {site.key for site in device.sites}
    # Where both passes compile a statement and only one of them sees a site in it, its types depend on the pass.
    statements = [{(site.file, site.regions) for site in unit.sites} for unit in (host, device)]
    shared = statements[0] & statements[1]
    for key, site in list(sites.items()):
        edges = (*site.span, *site.operator, *(edge for operand in site.operands for edge in operand.span))
        in_macro = any((site.file, edge // EXPANSION_LIMIT) in disputed for edge in edges if edge % EXPANSION_LIMIT)
        retyped = site.form is Form.CONVERSION and key in one_sided and (site.file, site.regions) in shared
        if in_macro or retyped or formats.get(key, site.format) is not site.format:
            del sites[key]
            left_out.append(LeftOut(site.file, site.span, "the host and the device read it differently"))
    return ParsedUnit(
        host.main,
        files,
        {name: tuple({*host.includes.get(name, ()), *device.includes.get(name, ())}) for name in files},
        tuple(sorted(sites.values(), key=_order)),
        () if disputed else tuple(_merged_variables(host, device)),
        tuple(left_out),
        tuple(dict.fromkeys((*host.errors, *device.errors))),
        host.main_end,
        host.has_kernels or device.has_kernels,
        host.forced,
        host.unparsed | device.unparsed,
    )


def _merged_variables(host: ParsedUnit, device: ParsedUnit) -> Iterator[Variable]:
    """Those that both passes can widen, with the uses that either sees."""
    others = {replace(variable, reads=(), writes=()): variable for variable in device.variables}
    for variable in host.variables:
        if other := others.get(replace(variable, reads=(), writes=())):
            reads, writes = dict.fromkeys(variable.reads + other.reads), dict.fromkeys(variable.writes + other.writes)
            if len({write.value.span for write in writes}) == len(writes):
                yield replace(variable, reads=tuple(reads), writes=tuple(writes))
