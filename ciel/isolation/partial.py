"""What is known of a search that did not come to its end."""

from collections.abc import Mapping
from dataclasses import replace

from ciel.instrument import places
from ciel.instrument.reading import Catalogue
from ciel.promote.promotion import Strength
from ciel.result import Flags, Result
from ciel.search import Trial


def so_far(
    known: Result, catalogue: Catalogue, history: Mapping[tuple[Strength, Trial], bool], flags: Flags | None
) -> Result:
    """With the narrowest trial in which the sides agreed, if `known` has no verdict yet. Trials may be running."""
    if known.verdict == "different":
        agreed = [trial for (_, trial), settled in list(history.items()) if settled]
        known = with_region(known, catalogue, min(agreed, key=len, default=frozenset()))
        known = replace(known, reason="The search was interrupted. Run again to go on from here.")
    return replace(known, flags=known.flags or flags, interrupted=True)


def with_region(result: Result, catalogue: Catalogue, sites: Trial) -> Result:
    """An `unresolved` result that names the functions which hold `sites`."""
    region = tuple(places.part(catalogue, group) for group in places.by_function(catalogue, sites))
    return replace(result, verdict="unresolved", region=region)
