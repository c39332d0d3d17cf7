"""`ciel generate`."""

import shutil
from pathlib import Path
from typing import Any

import click

from ciel.cli._command import Command
from ciel.errors import CielError
from varsity_gen import Language, Options, Precision, Profile, Program, generate
from varsity_gen.options import SIZES

_MOST_PROGRAMS = 999_999


@click.command("generate", cls=Command, context_settings={"show_default": True})
@click.option("--seed", type=int, default=0, help="The same seed and options give the same bytes.")
@click.option("--count", type=click.IntRange(1, _MOST_PROGRAMS), default=100, help="How many programs.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="Where to write them.")
@click.option("--language", type=click.Choice([each.value for each in Language]), default=Options.language.value)
@click.option("--precision", type=click.Choice([each.value for each in Precision]), default=Options.precision.value)
@click.option(
    "--profile",
    type=click.Choice([each.value for each in Profile]),
    default=Options.profile.value,
    help="extreme: subnormal, huge and zero values too. ordinary: every value stays finite.",
)
def command(seed: int, count: int, out: Path, **choices: Any) -> None:
    """Write seeded random test programs, each a folder with its source and input.txt."""
    options = Options(**choices)
    numbers = range(1, count + 1)
    if out.is_dir() and any(out.iterdir()):
        for index in numbers:
            _refuse_to_overwrite(generate(seed, index, options), out)
    out.mkdir(parents=True, exist_ok=True)
    written = sum(_write(generate(seed, index, options), out) for index in numbers)
    kept = f"; {count - written} {'was' if count - written == 1 else 'were'} there already" if written < count else ""
    click.echo(f"Wrote {written} {'program' if written == 1 else 'programs'} to {out}{kept}", err=True)


command.params += [
    click.Option(
        [f"--{size.name.replace('_', '-')}"],
        type=click.IntRange(size.metadata["least"], size.metadata["most"]),
        default=size.default,
        help=size.metadata["meaning"],
    )
    for size in SIZES
]


def _refuse_to_overwrite(program: Program, out: Path) -> None:
    """A folder from the same seed and options may stay, so that a set can be extended."""
    folder = out / program.name
    if not folder.exists():
        return
    source = next(iter(program.files))
    for name, text in program.files.items():
        path = folder / name
        if (path.exists() or name == source) and not (path.is_file() and path.read_bytes() == text.encode()):
            raise CielError(
                f"{folder} already holds something else, so nothing was written. Choose another --out, or remove it."
            )


def _write(program: Program, out: Path) -> bool:
    """Whether any file was new. Each takes its name only when complete, so an interrupted command can be run again."""
    folder, draft = out / program.name, out / f".{program.name}.partial"
    if all((folder / name).exists() for name in program.files):
        return False
    try:
        draft.mkdir(exist_ok=True)
        for name, text in program.files.items():
            (draft / name).write_bytes(text.encode())
        if not folder.exists():
            draft.rename(folder)
        for name in program.files:
            if not (folder / name).exists():
                (draft / name).rename(folder / name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return True
