"""The types that one side's reading of a unit gives to its declarations."""

from dataclasses import dataclass, field

from ciel.source import contents, kinds, lexer
from ciel.source.nodes import Node
from ciel.source.text import SourceFile, Span
from ciel.source.types import REAL
from ciel.values.arguments import is_engine, plain_name

_TYPED = (kinds.VAR_DECL, kinds.PARM_DECL, kinds.FIELD_DECL, *kinds.CASTS)


@dataclass(frozen=True)
class Spelled:
    """The text that stands for a real type or a random engine."""

    type: str
    file: SourceFile = field(compare=False, repr=False)
    span: Span
    function: str
    name: str
    """Of the typedef that it defines, or else of the macro or the library's typedef that it is."""
    through: frozenset[str] = frozenset()
    """For a typedef, the user's other typedefs that it names."""


@dataclass
class Declared:
    typedefs: dict[str, Spelled] = field(default_factory=dict)
    """The user's, by their qualified names."""
    uses: dict[tuple[str, Span], Spelled] = field(default_factory=dict)
    """Of macros and of libraries' typedefs, by file and place."""

    def note(self, node: Node, function: str) -> None:
        """For a declaration or a cast in one of the user's files."""
        if node.kind not in (*_TYPED, *contents.TYPEDEFS, *kinds.FUNCTIONS) or not node.file:
            return
        own = node.result_type if node.kind in kinds.FUNCTIONS else node.type
        while own.is_pointer or own.is_array or own.is_reference:
            own = contents.element_of(own)
        if own.sort not in REAL and not is_engine(node):
            return
        named = [child for child in node.children if child.kind == contents.TYPE_REF]
        if node.kind in contents.TYPEDEFS:
            self._note_typedef(node, named, function)
            return
        end = node.expressions[-1].begin if node.kind in kinds.CASTS and node.expressions else node.offset
        macros = (
            use for token in lexer.tokens(node.file.text, node.begin, end) for use in node.file.uses_at(token.start())
        )
        spelled = [(use.begin, use.end) for use in macros if use.end - use.begin == len(use.name)][-1:]
        if named:
            is_foreign = named[-1].referenced.kind in contents.TYPEDEFS and not named[-1].referenced.file
            spelled = [(_start_of_name(node.file.text, named[-1].begin), named[-1].end)] if is_foreign else []
        for begin, stop in spelled:
            file, span = node.file.source, node.file.span(begin, stop)
            self.uses[file.name, span] = Spelled(plain_name(own), file, span, function, node.file.text[begin:stop])

    def _note_typedef(self, node: Node, named: list[Node], function: str) -> None:
        assert node.file
        tokens = list(lexer.tokens(node.file.text, node.begin, node.end))
        words = [token[0] for token in tokens]
        if words[:1] == ["typedef"] and words[-1] == node.name:
            tokens = tokens[1:-1]
        elif words[:3] == ["using", node.name, "="]:
            tokens = tokens[3:]
        else:
            return
        if tokens and not (node.type.is_pointer or node.type.is_reference):
            span = node.file.span(tokens[0].start(), tokens[-1].end())
            through = frozenset(item.referenced.qualified_name for item in named if item.referenced.file)
            spelled = Spelled(plain_name(node.type), node.file.source, span, function, node.name, through)
            self.typedefs[node.qualified_name] = spelled


def _start_of_name(text: str, begin: int) -> int:
    return begin - len("std::") if text.endswith("std::", 0, begin) else begin
