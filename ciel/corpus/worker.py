"""A long-lived process that evaluates programs, so that one which crashes the parser takes nothing else with it.

`python -m ciel.corpus.worker FOLDER`: each line on standard input says that FOLDER/request is ready, and a byte in
the pipe FOLDER/done says that FOLDER/reply is.
"""

import json
import signal
import sys
import traceback
from pathlib import Path
from typing import Any

import ciel
from ciel.corpus.task import Key, Method, failure
from ciel.envelope import Document
from ciel.errors import CielError
from ciel.program.discover import ARGUMENTS_FILE, read_arguments
from ciel.program.settings import SETTINGS_FILE, read_settings


def evaluate(folder: Path, key: Key, method: Method, jobs: int, stdin: Path | None = None) -> Document:
    try:
        args = None if key.input in ("", ARGUMENTS_FILE) else read_arguments(folder / key.input)
        common: dict[str, Any] = {"args": args, "folder": folder, "timeout": method.timeout, "jobs": jobs}
        if not ((folder / SETTINGS_FILE).exists() and "stdin" in read_settings(folder / SETTINGS_FILE)):
            common["stdin"] = stdin
        if not method.isolate:
            return dict(ciel.compare(key.good, key.bad, **common).to_json())
        search: dict[str, Any] = {"promote": method.promote, "explain": method.explain, "budget": method.budget}
        return dict(ciel.isolate(key.good, key.bad, **search, **common).to_json())
    except (CielError, OSError) as error:
        # The folder is elsewhere on every machine, and results are compared between machines.
        message = str(error).replace(str(folder), key.name)
        return failure(message.replace("name the sources, or give --build and --run", "give it a ciel.toml"))
    except Exception as error:
        return failure(f"a fault in Ciel: {error!r}") | {"traceback": traceback.format_exc()}


def _serve(exchange: Path) -> None:
    # The alarm's default action ends the process even inside native code.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    with (exchange / "done").open("wb", buffering=0) as done:
        for _ in sys.stdin.buffer:
            request = json.loads((exchange / "request").read_bytes())
            method = Method(**request["method"])
            signal.setitimer(signal.ITIMER_REAL, request["limit"])
            stdin = exchange / "standard-input" if method.stdin else None
            if stdin:
                stdin.write_bytes(method.stdin.encode("latin-1"))
            result = evaluate(Path(request["folder"]), Key(*request["key"]), method, request["jobs"], stdin)
            signal.setitimer(signal.ITIMER_REAL, 0)
            (exchange / "reply").write_text(json.dumps(result))
            done.write(b"\n")


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
