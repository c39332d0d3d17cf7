"""What is known of a search that did not come to its end."""

from collections.abc import Mapping
from dataclasses import replace

from ciel.instrument import places
from ciel.instrument.reading import Catalogue
from ciel.promote.promotion import Strength
from ciel.result import Result
from ciel.search import Trial


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM ended the search. `result` holds what was known by then."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result


def narrowest(history: Mapping[tuple[Strength, Trial], bool]) -> Trial:
    """The smallest trial in which the sides agreed; empty if there was none. Trials may be running meanwhile."""
    return min((trial for (_, trial), agreed in list(history.items()) if agreed), key=len, default=frozenset())


def with_region(result: Result, catalogue: Catalogue, sites: Trial) -> Result:
    """An `unresolved` result that names the functions which hold `sites`."""
    region = tuple(places.part(catalogue, group) for group in places.by_function(catalogue, sites))
    return replace(result, verdict="unresolved", region=region)
