"""The user's run command, as the words and the variables that start it.

started("OMP_NUM_THREADS=2 ./app 10", ["-v"]) == Program(("./app", "10", "-v"), env={"OMP_NUM_THREADS": "2"})
"""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence

from ciel.errors import CielError
from ciel.program.build import Program

SOURCES_PROGRAM = "a.out"
"""What a run command calls the program that Ciel builds from named sources."""
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\[{~#!\n]")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


def words_of(text: str) -> list[str]:
    """The words of a shell command, without its operators."""
    lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return [word for word in lexer if word.strip("();<>|&")]
    except ValueError as error:
        if "#" in text or "<<" in text:  # a comment or a here-document may hold a lone quote
            return text.split()
        raise CielError(f"cannot read the run command {text!r}: {str(error).lower()}") from None


def started(run: str, args: Sequence[str], is_program: Callable[[str], object]) -> Program:
    """Only a command that needs a shell gets one. The leading variables of any other are set as a configuration's
    are, so that an `LD_PRELOAD` among them adds to Ciel's own."""
    run = run.strip()
    if not _SHELL_SYNTAX.search(run):
        words, env = words_of(run), {}
        while words and _ASSIGNMENT.match(words[0]):
            name, _, env[name] = words.pop(0).partition("=")
        if words and is_program(words[0]) and "PATH" not in env:
            return Program((*words, *args), env=env)
    return Program(("/bin/sh", "-c", f"{run} {shlex.join(args)}".rstrip()))


def naming_program(run: str) -> str:
    """For named sources. A command that does not name their program is a launcher, which the program follows."""
    if any(word.rpartition("/")[2] == SOURCES_PROGRAM for word in " ".join(words_of(run)).split()):
        return run
    return f"{run.strip()} ./{SOURCES_PROGRAM}"


def merged(*environments: Mapping[str, str]) -> dict[str, str]:
    """The last value of each variable, but all the libraries to preload."""
    variables = {name: value for env in environments for name, value in env.items()}
    if "LD_PRELOAD" in variables:
        libraries = " ".join(env.get("LD_PRELOAD", "") for env in environments).replace(":", " ").split()
        variables["LD_PRELOAD"] = ":".join(dict.fromkeys(libraries))
    return variables
