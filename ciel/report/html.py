"""Self-contained HTML pages. Templates extend `base.html`, and every value is escaped unless they say otherwise."""

import functools
import re
from pathlib import Path

import jinja2

from ciel.version import __version__

_TEMPLATES = Path(__file__).with_name("templates")
# Control characters, and the stand-ins for bytes of a file name that are not UTF-8, cannot be written to a page.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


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
    return environment


def render(template: str, **context: object) -> str:
    """`template` is a file's name in `templates/`. The page can always be encoded as UTF-8."""
    return _UNWRITABLE.sub("\ufffd", _environment().get_template(template).render(context))
