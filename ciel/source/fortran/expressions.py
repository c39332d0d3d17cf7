"""Expressions as small trees, made from tree-sitter's.

Its grammar groups `a**b**c` from the left, and `a / -b * c` as `a / -(b * c)`. A rewrite by that grouping would change
the value, so each chain of operators is grouped again here, as compilers do.
"""

import enum
import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

import tree_sitter
import tree_sitter_fortran
from tree_sitter import Node

_START = "program p\nx="
_CHAINS = (
    "math_expression",
    "unary_expression",
    "relational_expression",
    "logical_expression",
    "concatenation_expression",
)
COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "/=": "ne"}
COMPARISONS |= {f".{name}.": name for name in COMPARISONS.values()}
_LEVELS = {"**": 9, "*": 8, "/": 8, "+": 7, "-": 7, "//": 6, **dict.fromkeys(COMPARISONS, 5), ".not.": 4, ".and.": 3}
_LEVELS |= {".or.": 2, ".eqv.": 1, ".neqv.": 1, ".xor.": 1}
_DEFINED_UNARY = 10
REMEMBERED = 4096
"""Statements. Old libraries repeat most of theirs, and each side of a job reads them all."""


class UnreadableError(Exception):
    """A statement that the grammar does not know, or reads wrongly."""


class Shape(enum.Enum):
    NUMBER = enum.auto()
    COMPLEX = enum.auto()
    NAME = enum.auto()
    MEMBER = enum.auto()
    CALL = enum.auto()
    """Or a subscript. What is called comes first among its parts."""
    KEYWORD = enum.auto()
    GROUP = enum.auto()
    UNARY = enum.auto()
    BINARY = enum.auto()
    ARRAY = enum.auto()
    TEXT = enum.auto()
    """A string, or a logical constant."""
    OTHER = enum.auto()


class Expression(NamedTuple):
    """Its edges are indexes into the text that was parsed."""

    shape: Shape
    begin: int
    end: int
    word: str = ""
    """Its name, keyword, digits or operator."""
    parts: Sequence["Expression"] = ()
    operator: tuple[int, int] = (0, 0)

    @property
    def core(self) -> "Expression":
        return self.parts[0].core if self.shape is Shape.GROUP else self


@functools.cache
def _language() -> tree_sitter.Language:
    return tree_sitter.Language(tree_sitter_fortran.language())


@functools.lru_cache(REMEMBERED)
def _root(text: str) -> Node:
    root = tree_sitter.Parser(_language()).parse(f"{text}\nend\n".encode("ascii", "replace")).root_node
    if root.has_error:
        raise UnreadableError
    return root


def parse_statement(text: str, begin: int = 0, closing: str = "") -> Node:
    """The statement that starts at `begin`. `closing` ends the construct that it opens."""
    return _root(f"{_START[:-2]}  {' ' * begin}{text[begin:]}\n{closing}").children[0].named_children[1]


def parse_header(text: str) -> Node:
    """The first statement of a procedure. The grammar does not know the `*` of an alternate return."""
    text = re.sub(r"(?<=[,(])( ?)\*(?= ?[,)])", r"\1_", text)
    return _root(" " * len(_START) + text).children[0].named_children[0]


def parse_expression(text: str, begin: int, end: int) -> Expression:
    statement = _root(_START + " " * begin + text[begin:end]).children[0].named_children[1]
    return expression(statement.named_children[-1])


def word(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def expression(node: Node) -> Expression:
    kind, begin, end = node.type, node.start_byte - len(_START), node.end_byte - len(_START)
    if kind in _CHAINS:
        return _grouped(_chain(node), 0)
    if kind in ("identifier", "number_literal"):
        return Expression(Shape.NAME if kind == "identifier" else Shape.NUMBER, begin, end, word(node))
    if kind in ("string_literal", "boolean_literal", "hollerith_constant"):
        return Expression(Shape.TEXT, begin, end)
    children = node.named_children
    if kind in ("call_expression", "derived_type_member_expression", "coarray_expression"):
        if children[0].type in _CHAINS:  # the grammar reads `a * b[1]` as `(a * b)[1]`
            raise UnreadableError
        owner = expression(children[0])
        if kind == "derived_type_member_expression":
            return Expression(Shape.MEMBER, begin, end, word(children[-1]), [owner])
        arguments = [expression(item) for item in children[-1].named_children]
        opening = begin, children[-1].start_byte - len(_START) + 1
        return Expression(Shape.CALL, begin, end, owner.word, [owner, *arguments], opening)
    if kind == "keyword_argument":
        return Expression(Shape.KEYWORD, begin, end, word(children[0]), [expression(children[-1])])
    shapes = {"parenthesized_expression": Shape.GROUP, "complex_literal": Shape.COMPLEX, "array_literal": Shape.ARRAY}
    return Expression(shapes.get(kind, Shape.OTHER), begin, end, kind, [expression(child) for child in children])


def _chain(node: Node) -> list[Expression]:
    """Its operands and operators, last first. An operator is a unary expression with no parts."""
    found, pending = [], [node]
    while pending:
        item = pending.pop()
        if item.type in _CHAINS:
            pending += item.children
        elif item.is_named and item.type != "user_defined_operator":
            found.append(expression(item))
        else:
            found.append(
                Expression(Shape.UNARY, item.start_byte - len(_START), item.end_byte - len(_START), word(item))
            )
    return found


def _grouped(chain: list[Expression], level: int) -> Expression:
    """Takes from the chain all that binds at least as tightly as `level`."""
    left = chain.pop()
    if left.shape is Shape.UNARY:
        operand = _grouped(chain, max(level, _LEVELS.get(left.word, _DEFINED_UNARY) + 1))
        left = Expression(Shape.UNARY, left.begin, operand.end, left.word, [operand], (left.begin, left.end))
    while chain and (own := _LEVELS.get(chain[-1].word, 0)) >= level:
        sign = chain.pop()
        right = _grouped(chain, own if sign.word == "**" else own + 1)
        left = Expression(Shape.BINARY, left.begin, right.end, sign.word, [left, right], (sign.begin, sign.end))
    return left
