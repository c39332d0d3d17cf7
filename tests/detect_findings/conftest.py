import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from click.testing import CliRunner

from ciel.cli.detect import command


class Run(NamedTuple):
    status: int
    report: str
    output: str
    document: dict

    @property
    def findings(self):
        return self.document["findings"]

    def places(self, *fields):
        return [tuple(item[name] for name in ("line", *fields)) for item in self.findings]

    def fates(self, index=0):
        return [(step["fate"], step["line"]) for step in self.findings[index]["went_to"]]


@pytest.fixture
def detect(monkeypatch, capfd, tmp_path):
    def detect(folder, *words):
        monkeypatch.chdir(folder)
        path = tmp_path / "found.json"
        result = CliRunner().invoke(command, ["--json", str(path), *map(str, words)])
        assert path.exists(), result.exception
        return Run(result.exit_code, result.stderr, result.stdout, json.loads(path.read_text()))

    return detect


@pytest.fixture(scope="session")
def python_with():
    """The Python in FRAMEWORK_PYTHON, or else this one, if it has a package that Ciel does not depend on."""
    python = os.environ.get("FRAMEWORK_PYTHON", sys.executable)

    def python_with(package):
        look = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec({package!r}))"
        if subprocess.run([python, "-c", look]).returncode:
            pytest.skip(f"{package} is not installed; FRAMEWORK_PYTHON can name a Python that has it")
        return Path(python)

    return python_with
