"""One text can be compiled several times: a template for each instantiation, a file for each inclusion. The ledger
gathers what each reading makes of it, and keeps a site only in a form that is right for all of them."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from ciel.source import kinds
from ciel.source.model import Form, Format, LeftOut, Site, SiteKey
from ciel.source.nodes import Node, library_call
from ciel.source.recognise import FORMATS, Operation
from ciel.source.text import Span
from ciel.source.types import FLOATING, INTEGRAL, Sort

Extent = tuple[int, int, int]
_OPERATORS = (Form.BINARY, Form.COMPARISON, Form.NEGATION, Form.COMPOUND, Form.STEP)
_ORDINARY = FLOATING | INTEGRAL


@dataclass
class _Instances:
    site: Site
    extent: Extent
    sorts: set[Sort] = field(default_factory=set)
    natural: bool = True


class Ledger:
    def __init__(self, is_c: bool) -> None:
        self._is_c = is_c
        self._sites: dict[SiteKey, tuple[Site, tuple[Extent, ...]]] = {}
        self._guesses: dict[SiteKey, tuple[Site, Extent]] = {}
        self._instances: dict[SiteKey, _Instances] = {}
        self._instantiated: set[Extent] = set()
        self._overridden: set[Extent] = set()
        self._other_calls: set[Extent] = set()
        self._typings: defaultdict[Extent, set[tuple[Sort, Sort]]] = defaultdict(set)
        self._left_out: dict[tuple[str, Span], LeftOut] = {}
        self._unsure: dict[SiteKey, LeftOut] = {}

    def leave_out(self, file: str, span: Span, reason: str) -> None:
        self._left_out.setdefault((file, span), LeftOut(file, span, reason))

    def leave_out_instance(self, site: Site, reason: str) -> None:
        """Unless the template itself turns out to hold the site."""
        self._unsure[site.key] = LeftOut(site.file, site.span, reason)

    def note_repeated(self, node: Node) -> None:
        """For each expression of a file that is included more than once."""
        if not (node.parent and node.parent.is_implicit):
            self._typings[node.extent].add((node.sort, node.core.sort))

    def note_instantiated(self, node: Node, found: list[Operation]) -> None:
        """For each expression of an instantiation, with the operations in it."""
        if node.sort is Sort.DEPENDENT or node.kind == kinds.UNEXPOSED_EXPR:
            return
        self._instantiated.add(node.extent)
        if node.kind != kinds.CALL_EXPR or any(not operation.obstacle for operation in found):
            return
        symbol, operands = node.operation
        sorts = {item.core.sort for item in (operands if symbol else node.expressions[1:])}
        if not sorts or node.referenced.kind == kinds.CONSTRUCTOR:
            return
        # The generic functions pass only class types on, and then to what argument-dependent lookup finds.
        if not sorts <= _ORDINARY:
            self._other_calls.add(node.extent)
        elif found or not library_call(node) or not (symbol or (node.name == "abs" and sorts <= INTEGRAL)):
            self._overridden.add(node.extent)

    def add(self, site: Site, operation: Operation, instance: bool) -> None:
        extent = operation.node.extent
        if operation.sort is Sort.DEPENDENT:
            self._guesses[site.key] = site, extent
        elif instance:
            seen = self._instances.setdefault(site.key, _Instances(site, extent))
            seen.sorts.add(operation.sort)
            seen.natural &= operation.natural
            unsequenced = site.unsequenced or seen.site.unsequenced
            seen.site = replace(site if site.ordered > seen.site.ordered else seen.site, unsequenced=unsequenced)
        else:
            self._sites.setdefault(site.key, (site, (extent, *(item.extent for item in operation.operands))))

    def unseen(self) -> list[Site]:
        """The operations on a template's types for which no instantiation has been met."""
        return [site for site, extent in self._guesses.values() if extent not in self._instantiated]

    def settle(self) -> tuple[list[Site], list[LeftOut]]:
        found = {site.key: site for site in self.unseen()}
        for key, seen in self._instances.items():
            if key not in self._sites:
                if site := self._for_every_instance(seen):
                    found[key] = site
                else:
                    self.leave_out(*key[:2], "the instantiations of its template call different functions")
        for key, (site, extents) in self._sites.items():
            if not self._typings or all(len(self._typings.get(extent, ())) < 2 for extent in extents):
                found[key] = site
            elif not self._is_c and site.form in _OPERATORS:
                found[key] = replace(site, format=Format.GENERIC)
            else:
                self.leave_out(site.file, site.span, "its file is included twice, with different types")
        unsure = [item for key, item in self._unsure.items() if key not in found]
        return list(found.values()), list(dict.fromkeys((*self._left_out.values(), *unsure)))

    def _for_every_instance(self, seen: _Instances) -> Site | None:
        site = seen.site
        if site.form is Form.CONVERSION:
            return site
        if seen.extent in self._overridden and site.form is not Form.ALGORITHM:
            return None
        if site.form is not Form.CALL or seen.natural:
            return site
        sort, *others = seen.sorts
        if others or seen.extent in self._other_calls or FORMATS[sort] is Format.GENERIC:
            return None
        return replace(site, format=FORMATS[sort], operands=tuple(replace(item, format=None) for item in site.operands))
