"""The manual's links lead somewhere, it names every option and field, and its examples give what it shows."""

import dataclasses
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from ciel import result
from ciel.cli._root import root

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
VERDICT_OR_PLACE = re.compile(r"isolated: |\s*\w+\.c:\d+")


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors(page):
    """As GitHub makes them."""
    parsed = tokens(page)
    headings = [parsed[index + 1].content for index, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for token in tokens(page):
        for child in token.children or ():
            if child.type == "link_open" and "://" not in child.attrs["href"]:
                name, _, anchor = child.attrs["href"].partition("#")
                yield (page.parent / name).resolve() if name else page, anchor


def options(command):
    yield from (name for parameter in command.params for name in parameter.opts if name.startswith("--"))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from options(command.get_command(context, name))


def examples():
    """What `hunt` finds depends on its time, so its example is not run."""
    for token in tokens(ROOT / "docs/guide.md"):
        if token.info == "console" and "ciel hunt" not in token.content:
            first, *lines = token.content.splitlines()
            folder = first.removeprefix("$ cd ")
            commands = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
            yield pytest.param(folder, commands, list(filter(VERDICT_OR_PLACE.match, lines)), id=Path(folder).name)


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) - {target for target, _ in links(PAGES[0])} == set()


def test_the_code_names_only_pages_that_exist():
    sources = [
        path for package in ("ciel", "native_detectors", "benchmarks") for path in (ROOT / package).rglob("*.py")
    ]
    named = {name for path in sources for name in re.findall(r"docs/[\w-]+\.md", path.read_text())}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_every_option_is_named():
    named = {name for page in PAGES[2:] for name in re.findall(r"--[a-z-]+", page.read_text())}
    assert set(options(root)) - named == set()


def test_every_field_of_a_result_is_named():
    classes = filter(dataclasses.is_dataclass, vars(result).values())
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs/results.md").read_text()))
    assert {field.name for item in classes for field in dataclasses.fields(item)} - named == set()


@pytest.mark.needs("gcc", "make")
@pytest.mark.parametrize(("folder", "commands", "shown"), list(examples()))
def test_the_guide_shows_the_verdicts_and_places_that_come(tmp_path, fma, folder, commands, shown):
    shutil.copytree(ROOT / folder, tmp_path, dirs_exist_ok=True)
    for command in commands:
        words = shlex.split(command)
        words = [sys.executable, "-m", *words] if words[0] == "ciel" else words
        done = subprocess.run(words, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    printed = (done.stdout + done.stderr).splitlines()
    assert shown and [line for line in shown if line not in printed] == []
