"""How a search that is interrupted hands on what it knows."""

from ciel.result import Result


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM ended the search. `result` holds what was known by then."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result
