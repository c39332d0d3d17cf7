"""Self-contained HTML pages. Templates extend `base.html`, and every value is escaped unless they say otherwise."""

import functools
from pathlib import Path

import jinja2
from markupsafe import Markup

from ciel.report.phrases import stretches
from ciel.report.printable import printable
from ciel.version import __version__

_TEMPLATES = Path(__file__).with_name("templates")


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["version"] = __version__
    environment.filters["sentence"] = _sentence
    return environment


def _sentence(text: str) -> Markup:
    """For what Ciel says, which may name code."""
    return Markup().join(Markup("<code>%s</code>") % part if is_code else part for part, is_code in stretches(text))


def render(template: str, **context: object) -> str:
    """`template` is a file's name in `templates/`. The page can always be encoded as UTF-8."""
    return printable(_environment().get_template(template).render(context), keep="\t\n\r")
