import json
import shlex

import pytest
from click.testing import CliRunner

from ciel.cli.hunt import command


class Hunted:
    def __init__(self, result):
        self.text, self.json = result.stderr, json.loads(result.stdout)

    def kinds(self, function=None):
        return {item["kind"] for item in self.json["findings"] if function in (None, item["function"])}

    def inputs(self, kind, function=None):
        """Of the first finding or failure of this kind."""
        every = self.json["findings"] + self.json["failures"]
        found = [item for item in every if item["kind"] == kind and function in (None, item["function"])]
        assert found, self.text
        return [float.fromhex(value) if isinstance(value, str) else value for value in found[0]["inputs"]]


@pytest.fixture
def hunt(monkeypatch, tmp_path):
    """Runs `ciel hunt` in this process. Errors come up as exceptions.
    The budget is so large that a busy machine changes nothing."""

    def hunt(line, folder=tmp_path):
        monkeypatch.chdir(folder)
        budget = [] if "--budget" in line else ["--budget", "600"]
        result = CliRunner().invoke(command, [*budget, *shlex.split(line), "--json", "-"], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return Hunted(result)

    return hunt
