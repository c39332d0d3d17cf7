"""OpenMP's directives in Fortran: reads those with a reduction clause, and makes them merge sums through the runtime.

gfortran takes the runtime's reduction from its module, but miscompiles it for a scalar that is a dummy argument. So a
local variable of the same name takes that one's place around the parallel construct. flang neither exports a reduction
nor tells apart the kinds under one name, so for other compilers each scalar gets a reduction of its own. What neither
way reaches is reduced by hand: an array under flang, and under gfortran a dummy with no parallel construct in sight.
"""

import itertools
import re
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from ciel.reductions import fortran_by_hand
from ciel.reductions.steps import Directive, Step, reduced, with_own_combiners
from ciel.source.fortran.lines import Form, Statement
from ciel.source.fortran.outline import Outline
from ciel.source.fortran.scopes import Category, Symbol, Type
from ciel.source.fortran.syntax import Kind, Syntax
from ciel.source.model import FortranText
from ciel.source.text import Span

_SENTINEL = re.compile(r"\s*[!c*]\$omp(\S?)", re.I)
_PARALLEL = re.compile(r"\s*(end\s*)?parallel\s*(do|loop)?")
_LOOP = re.compile(r"\s*(end\s*)?(?:parallel\s*)?do")
_LABELLED_LOOP = re.compile(r"do 0*(\d+)")
_DECLARATION = (
    "declare reduction({1} : real(kind({0})) : ciel_merge(omp_out,omp_in)) initializer(omp_priv = real(0,kind({0})))"
)


def is_real(own: Type) -> bool:
    return own.category is Category.REAL and own.kind in (4, 8, None)


def read_directives(outline: Outline) -> Iterator[Directive]:
    statements = outline.statements
    indexes = {id(statement): index for index, statement in enumerate(statements)}
    syntaxes = {indexes[id(syntax.statement)]: syntax for syntax, _ in outline.scoped}
    headers = (item.text for item in syntaxes.values() if item.kind in (Kind.UNIT, Kind.PROCEDURE))
    dummies = {name for text in headers for name in re.findall(r"[\w$]+", text.partition("(")[2])}
    directives = dict(_joined(statements))
    constructs = list(_parallel_constructs(directives, syntaxes))
    for span, text in directives.items():
        after = (item for item in outline.placed if indexes[id(item.syntax.statement)] >= span[1])
        following = next(after, None) if "reduction" in text else None
        if not following:
            continue
        scope, procedure = following.within.scope, following.within.regions[:1]
        symbols = {name: scope.find(name) for name, _ in reduced(text) if is_real(scope.type_of(name))}
        first = next((item for item in outline.executable if item.within.regions[:1] == procedure), following)
        body = indexes[id(first.syntax.statement)]
        while statements[body - 1].is_directive:
            body -= 1
        yield Directive(
            statements[span[0]].file,
            text,
            span,
            reals=frozenset(symbols),
            ranks={name: symbol.rank for name, symbol in symbols.items() if symbol and symbol.is_array},
            dummies=frozenset(name for name in dummies.intersection(symbols) if _is_given_scalar(symbols[name])),
            body=body,
            construct=min((own for own in constructs if own[0] <= span[0] < own[1]), default=None),
            closing=_closing(span, directives, constructs, syntaxes),
        )


def _closing(
    opening: Span, directives: dict[Span, str], constructs: Sequence[Span], syntaxes: dict[int, Syntax]
) -> Span | None:
    if _LOOP.match(directives[opening]):
        end = _after_loop(syntaxes, opening[1])
        ends = (span for span, text in directives.items() if (found := _LOOP.match(text)) and found[1])
        return next((span for span in ends if span[0] == end), (end, end)) if end else None
    beyond = dict(constructs).get(opening[0])
    return next((span for span in directives if span[1] == beyond), None)


def with_reductions(
    text: FortranText, edited: Collection[Step], directives: Iterable[Directive], is_gfortran: bool
) -> FortranText:
    """With the directives that suit the edited steps."""
    variables = {step.variable for step in edited}
    texts = dict.fromkeys((index for step in edited for index in step.directives), "")
    added: dict[int, list[str]] = defaultdict(list)
    localised: dict[Span, set[str]] = defaultdict(set)
    for directive in directives:
        (first, beyond), names = directive.position, directive.reals & variables
        if not is_gfortran:
            combiners = {
                name: f"ciel_{first}_{name}"[: fortran_by_hand.LONGEST_NAME]
                for name in sorted(names.difference(directive.ranks))
            }
            added[directive.body][:0] = (_folded(_DECLARATION.format(*pair), text.form) for pair in combiners.items())
        elif directive.construct:
            combiners = dict.fromkeys(names, ".cielsum.")
            localised[directive.construct] |= names & directive.dummies
        else:
            combiners = dict.fromkeys(names - directive.dummies, ".cielsum.")
        by_hand = names.difference(combiners) if fortran_by_hand.can_reduce(directive) else ()
        changes = with_own_combiners(directive.text, combiners | dict.fromkeys(by_hand, fortran_by_hand.MARK))
        if not changes:
            continue
        changed = "".join(changes.get(n, sign) for n, sign in enumerate(directive.text))
        texts |= dict.fromkeys(range(first, beyond), "")
        if by_hand and directive.closing:
            ending = "".join(own.text for own in text.statements[slice(*directive.closing)])
            opening, closing = fortran_by_hand.around(changed, ending, {n: directive.ranks.get(n, 0) for n in by_hand})
            texts |= dict.fromkeys(range(*directive.closing), "")
            added[first] += (_line(line, text.form) for line in opening)
            added[directive.closing[0]][:0] = (_line(line, text.form) for line in closing)
        else:
            texts[first] = _folded(changed, text.form)
    for (first, beyond), dummies in sorted(localised.items()):
        for name in sorted(dummies):
            copy = f"ciel_of_{name}"[: fortran_by_hand.LONGEST_NAME]
            added[first] += [*_block(copy, name), *_block(name, copy)]
            added[beyond][:0] = [f"{copy} = {name}", "end block", f"{name} = {copy}", "end block"]
    statements: list[Statement] = []
    moved = []
    for index, own in enumerate(text.statements):
        moved.append(len(statements))
        statements += (Statement(own.file, own.line, line, is_directive=line[0] == "!") for line in added[index])
        statements.append(replace(own, text=texts[index]) if index in texts else own)
    moved.append(len(statements))
    return replace(text, statements=statements, starts=[moved[index] for index in text.starts])


def _block(name: str, value: str) -> list[str]:
    return ["block", f"real(kind({value})) :: {name}", f"{name} = {value}"]


def _is_given_scalar(symbol: Symbol | None) -> bool:
    return symbol is not None and symbol.is_given and not symbol.is_array


def _line(text: str, form: Form) -> str:
    return _folded(text[1:], form) if text[0] == "!" else text


def _folded(directive: str, form: Form) -> str:
    pieces = textwrap.wrap(directive.replace(",", ", "), 60, break_long_words=False, break_on_hyphens=False)
    return "!$omp " + ("\n!$omp& " if form.is_fixed else " &\n!$omp& ").join(pieces)


def _joined(statements: Sequence[Statement]) -> Iterator[tuple[Span, str]]:
    """Each directive, in lower case with its lines joined."""
    first, text, is_open = 0, "", False
    for index, statement in enumerate([*statements, Statement("", 0, "")]):
        found = _SENTINEL.match(statement.text) if statement.is_directive else None
        if text and not (found and (is_open or found[1] not in ("", "0"))):
            yield (first, index), text
            text = ""
        if found:
            own = statement.text[found.end() :].partition("!")[0].strip().lower()
            first, is_open = first if text else index, own.endswith("&")
            text += f" {own.strip('&')}"


def _parallel_constructs(directives: dict[Span, str], syntaxes: dict[int, Syntax]) -> Iterator[Span]:
    """The indexes of the first statement of each, and of the one after its last."""
    found = {span: match for span, text in directives.items() if (match := _PARALLEL.match(text))}
    loop_ends = {first: beyond for (first, beyond), match in found.items() if match[1] and match[2]}
    opened = []
    for (first, beyond), match in found.items():
        is_end, is_loop = match.groups()
        if is_loop and not is_end:
            if end := _after_loop(syntaxes, beyond):
                yield first, loop_ends.get(end, end)
        elif not is_end:
            opened.append(first)
        elif opened and not is_loop:
            yield opened.pop(), beyond


def _after_loop(syntaxes: dict[int, Syntax], start: int) -> int | None:
    labels: list[str] = []
    for index, syntax in itertools.dropwhile(lambda item: item[0] < start, syntaxes.items()):
        own = syntax.statement.label.lstrip("0")
        if syntax.kind is Kind.LOOP:
            found = _LABELLED_LOOP.match(syntax.text, syntax.start)
            labels.append(found[1] if found else "")
        elif own and own in labels:
            del labels[labels.index(own) :]
        elif syntax.kind is Kind.END_LOOP:
            del labels[-1:]
        if not labels:
            return index + 1
    return None
