"""The expression to capture for a culprit: its site, and the operations that a compiler may fuse or regroup with it.

Capturing a value gives it one more use, which stops a compiler from fusing it away. So only the group's leaves and its
result are captured, and a group follows local variables from one statement of a block to the next.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ciel.explain.numbers import Value, rounded
from ciel.source import lexer, library
from ciel.source.fortran import intrinsics
from ciel.source.model import Form, Format, Operand, ParsedUnit, Site, Variable, Write
from ciel.source.text import SourceFile, Span, readable

MOST_LEAVES = 11
CASTS = {
    Format.FLOAT: "(float)",
    Format.DOUBLE: "(double)",
    Format.LONG_DOUBLE: "(long double)",
    Format.INTEGER: "(ciel_i)",
    Format.UNSIGNED: "(ciel_u)",
    Format.BOOL: "!!",
}
"""A conversion, which may be implicit, is written out so that its result can be captured."""
_MOST_STEPS = 8
_LITERAL = re.compile(r"(?:\+|(-?)) ?((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,4})?)(f|l|)", re.I)
_SYMBOLS = {name: sign for sign, name in library.SYMBOLS.items()}
_SYMBOLS |= {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}


@dataclass(frozen=True)
class Leaf:
    span: Span
    text: str
    literal: Value | None = None
    assigned_by: Site | None = None
    """The compound assignment whose target it is."""


@dataclass(frozen=True)
class Step:
    site: Site
    operands: tuple["Leaf | Step", ...]
    stored: Format | None = None
    """The format of the variable that carries its value to the next step."""


Node = Leaf | Step


@dataclass(frozen=True)
class Group:
    culprit: Site
    root: Step
    leaves: tuple[Leaf, ...]
    """Those to capture, which leaves out literals."""


def symbol(site: Site) -> str | None:
    return _SYMBOLS.get(site.operation)


def walk(node: Node) -> Iterator[Node]:
    yield node
    for operand in node.operands if isinstance(node, Step) else ():
        yield from walk(operand)


def steps(node: Node) -> list[Step]:
    return [item for item in walk(node) if isinstance(item, Step)]


def source_text(file: SourceFile, span: Span) -> str:
    return lexer.one_line(file.expanded[file.index(span[0]) : file.index(span[1])])


def _literal(text: str) -> Value | None:
    found = _LITERAL.fullmatch(text)
    if not found or re.fullmatch(r"0\d+", found[2]):
        return None
    kind = Format.INTEGER if found[2].isdigit() else Format(found[3].lower() or "d")
    size = rounded(Fraction(found[2]), Format.LONG_DOUBLE if kind is Format.INTEGER else kind)
    return Value(kind, -size if found[1] and (size or kind is not Format.INTEGER) else size, constant=True)


def is_arithmetic(site: Site) -> bool:
    return site.form in (Form.BINARY, Form.COMPOUND, Form.NEGATION)


def is_test(site: Site) -> bool:
    return site.form is Form.COMPARISON or site.operation in library.TESTS or site.operation == "fpclassify"


def is_function(site: Site) -> bool:
    return site.form is Form.CALL and not is_test(site) and site.operation not in library.ARITHMETIC


def recovers_error(group: Group) -> bool:
    """Whether a term is added and taken away again, as in a compensated sum, a two-sum or rounding by a large constant.
    Such code is written for its rounding, so its exact value is not what the program wants."""
    signs: dict[str, set[bool]] = {}

    def text(node: Node) -> str:
        return node.text if isinstance(node, Leaf) else f"{node.site.operation}({','.join(map(text, node.operands))})"

    def note(node: Node, negated: bool) -> None:
        if isinstance(node, Leaf) or node.site.operation not in ("add", "sub", "neg"):
            signs.setdefault(text(node), set()).add(negated)
            return
        for operand in node.operands:
            note(operand, negated != (node.site.operation != "add" and operand is node.operands[-1]))

    for step in steps(group.root):
        signs.clear()
        note(step, False)
        if any(len(both) > 1 for both in signs.values()):
            return True
    return False


class Grouper:
    """With `regroups`, any arithmetic may join the culprit; otherwise only a product and its sum."""

    def __init__(self, unit: ParsedUnit, culprit: Site, regroups: bool) -> None:
        self._file, self._culprit, self._regroups = unit.files[culprit.file], culprit, regroups
        near = [site for site in unit.sites if site.file == culprit.file and site.regions[:-1] == culprit.regions[:-1]]
        self._sites = {site.span: site for site in near if is_arithmetic(site)}
        users = [site for site in near if is_arithmetic(site) or site.form is Form.COMPARISON]
        self._users = {operand.core: site for site in users for operand in site.operands}
        self._variables = [variable for variable in unit.variables if variable.file == culprit.file]
        self._read_at = {read: variable for variable in self._variables for read in variable.reads}

    def group(self) -> Group | None:
        culprit = self._culprit
        is_simple = culprit.form is Form.COMPARISON or (culprit.form is Form.CALL and culprit.operation != "sincos")
        is_conversion = culprit.conversion is not None and culprit.conversion.target in CASTS
        if not (is_simple or is_conversion or is_arithmetic(culprit)) or not self._can_watch(culprit):
            return None
        members, top = [culprit], culprit
        while len(members) < _MOST_STEPS // 2 and (user := self._user(top)) and self._joins(user, top):
            members.append(top := user)
        for site in members:  # grows as it goes, nearest first
            for operand in site.operands:
                inner, _ = self._producer(site, operand)
                if inner and inner not in members and len(members) < _MOST_STEPS and self._joins(site, inner):
                    members.append(inner)
        root = self._step(top, members, None)
        leaves = tuple(dict.fromkeys(node for node in walk(root) if isinstance(node, Leaf) and not node.literal))
        holds_culprit = any(step.site == culprit for step in steps(root))
        return Group(culprit, root, leaves) if holds_culprit and len(leaves) <= MOST_LEAVES else None

    @staticmethod
    def _can_watch(site: Site) -> bool:
        if site.lanes:
            return False
        if site.is_fortran and site.form is not Form.COMPARISON and not is_arithmetic(site):
            is_power = site.callee == "**" and site.operands[1].format in (Format.INTEGER, None)
            return not (site.conversion or is_power or len(site.operands) > 2 or site.callee in intrinsics.TO_INTEGER)
        return not (site.form is Form.COMPOUND and site.operands[0].has_effects)

    def _joins(self, outer: Site, inner: Site) -> bool:
        formats = {outer.format, inner.format}
        if not is_arithmetic(inner) or not self._can_watch(outer) or not self._can_watch(inner):
            return False
        if formats & {Format.COMPLEX_FLOAT, Format.COMPLEX_DOUBLE} or outer.form is Form.CALL:
            return False
        if len(formats - {Format.GENERIC}) > 1:  # nothing is fused or regrouped across a conversion
            return False
        if self._regroups:
            return True
        if outer.operation not in ("add", "sub", "neg") or inner.operation not in ("mul", "neg"):
            return False
        return self._culprit.operation in ("add", "sub", "mul", "neg")

    def _user(self, site: Site) -> Site | None:
        if site.span in self._users:
            return self._users[site.span]
        for variable in self._variables:
            if any(self._writer(write) == site for write in variable.writes):
                reads = sorted({*variable.reads, *(self._target(write) for write in variable.writes if write.operator)})
                for read in reads:
                    user = self._users.get(read)
                    operand = user and next(item for item in user.operands if item.core == read)
                    if user and operand and self._producer(user, operand)[0] == site:
                        return user
        return None

    def _target(self, write: Write) -> Span:
        site = self._writer(write)
        return site.operands[0].core if site else (0, 0)

    def _writer(self, write: Write) -> Site | None:
        return self._sites.get(write.whole if write.operator and write.whole else write.value.core)

    def _variable(self, user: Site, operand: Operand) -> Variable | None:
        if user.form is Form.COMPOUND and operand is user.operands[0]:
            return next((item for item in self._variables if any(w.whole == user.span for w in item.writes)), None)
        return self._read_at.get(operand.core)

    def _producer(self, user: Site, operand: Operand) -> tuple[Site | None, Format | None]:
        """The site that computes an operand, directly or as the last write to a variable, in the same block."""
        if (site := self._sites.get(operand.core)) and site != user:
            return site, None
        if variable := self._variable(user, operand):
            earlier = [write for write in variable.writes if write.value.span[1] <= operand.span[0]]
            if earlier:
                return self._writer(max(earlier, key=lambda write: write.value.span[1])), variable.format
        return None, None

    def _step(self, site: Site, members: list[Site], stored: Format | None) -> Step:
        operands: list[Node] = []
        for operand in site.operands:
            inner, format = self._producer(site, operand)
            if inner and inner in members:
                operands.append(self._step(inner, members, format))
            else:
                text = operand.in_c or source_text(self._file, operand.core)
                is_target = site.form is Form.COMPOUND and operand is site.operands[0]
                operands.append(
                    Leaf(
                        operand.span,
                        text,
                        _literal(operand.in_c if site.is_fortran else text),
                        site if is_target else None,
                    )
                )
        return Step(site, tuple(operands), stored)


def names(group: Group, values: Sequence[Value]) -> dict[Leaf, str]:
    """A C identifier for each leaf: the last name in its text where there is one, else a letter. Leaves of one text
    and value share theirs."""
    found: dict[Leaf, str] = {}
    firsts: dict[tuple[str, int], Leaf] = {}
    for leaf, value in zip(group.leaves, values, strict=True):
        if (first := firsts.setdefault((leaf.text, value.bits), leaf)) is not leaf:
            found[leaf] = found[first]
            continue
        plain = re.fullmatch(r"(?:\w+(?:\.|->))*([a-zA-Z]\w*)(?:\[(?:[^][]|\[[^][]*\])*\])*", shown(leaf), re.A)
        stem = plain[1] if plain and not library.operation_of(plain[1]) else "x"
        stem = stem.lower() + "_" if stem.isupper() and (len(stem) > 1 or stem == "I") else stem  # maybe a macro
        # A leaf that is a plain name keeps it, and a member is told from it by its owner: `z` and `o_z`.
        taken = {*found.values(), *(other.text for other in group.leaves if other.text != leaf.text)}
        is_member = plain and re.fullmatch(r"[^[]*(\.|->)[^[]*", leaf.text)
        whole = [re.sub(r"\W+", "_", shown(leaf))] if is_member else []
        numbered = (f"{stem}{number}" for number in range(2, 2 * MOST_LEAVES + 2))
        found[leaf] = next(name for name in (stem, *whole, *numbered) if name not in taken)
    return found


def shown(leaf: Leaf) -> str:
    """Without the spaces that expanding a macro puts between tokens."""
    return readable(
        re.sub(r" ?(\.|->|::|\[) ?|(?<=\() | (?=[)\],])|(?<=\w) (?=\()", lambda found: found[1] or "", leaf.text)
    )
