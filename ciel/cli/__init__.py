"""The `ciel` command. Each subcommand is the attribute `command` of the module of its name."""

import sys

COMMANDS = {
    "isolate": "Name the expressions that make two configurations disagree.",
    "compare": "Build and run two configurations, and show how their results differ.",
    "digits": "Show how many digits of a program's output hold, and why.",
    "detect": "Show where NaNs, infinities and subnormals are born.",
    "init": "Write a ciel.toml for the project in this folder.",
    "generate": "Write seeded random test programs.",
    "corpus": "Evaluate a folder of programs, and compare evaluations.",
    "hunt": "Search a function's inputs for exceptions or inconsistencies.",
    "trace": "Show where two builds' control flow parts.",
    "report": "Render a saved result as a page and a bug report.",
    "doctor": "Check which compilers and GPUs Ciel can use here.",
}


def overview() -> str:
    """The text of `ciel --help`."""
    rows = "".join(f"  {name:<10}{summary}\n" for name, summary in COMMANDS.items())
    return (
        "Usage: ciel COMMAND [OPTIONS]\n\n"
        "  Find out why a C, C++, Fortran, CUDA or HIP program gives another answer\n"
        "  under another compiler, flag or GPU:\n\n"
        "    ciel isolate --good 'gcc -O0' --bad 'nvcc -O3 --use_fast_math'\n\n"
        f"Commands:\n{rows}\n"
        "Options:\n"
        "  --version   Show the version and exit.\n"
        "  -h, --help  Show this message, or a command's options, and exit.\n"
    )


def main() -> None:
    """Run the command line. The overview is printed without click, whose import costs more than Python's start."""
    if sys.argv[1:] in (["--help"], ["-h"]):
        sys.stdout.write(overview())
        return
    from ciel.cli._root import run

    run()
