"""Writes a computation, which is drawn as C, in Fortran.

Parentheses bind a Fortran compiler, so only those that the meaning needs are written. It also refuses a constant
expression that overflows or divides by zero, so one literal of each such expression passes through a function.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from pycparser import c_ast, c_parser  # type: ignore[import-untyped]

_LEVELS = {"*": 3, "/": 3, "+": 2, "-": 2}
_PRIMARY = 4
_FUNCTIONS = {"fabs": "abs", "fmod": "remainder", "fmax": "max", "fmin": "min", "copysign": "sign", "fdim": "dim"}
_FUNCTIONS |= {"trunc": "aint", "round": "anint", "tgamma": "gamma", "lgamma": "log_gamma"}
_FUNCTIONS |= {"ceil": "rounded_up", "floor": "rounded_down"}
_WIDTH = 118


def parsed(statements: Iterable[str]) -> list[c_ast.Node]:
    text = "void f(void) {\n" + "\n".join(statements) + "\n}"
    return list(c_parser.CParser().parse(text).ext[0].body.block_items)


def expression(node: c_ast.Node, least: int = 0, hides: bool = False) -> str:
    """In parentheses if it binds less tightly than `least`. Reals have the kind `wp`. With `hides`, its first literal
    passes through the function `same`."""
    text, level = _spelled(node, hides)
    return f"({text})" if level < least else text


def _is_constant(node: c_ast.Node) -> bool:
    if isinstance(node, c_ast.FuncCall):
        return all(map(_is_constant, node.args.exprs))
    return not isinstance(node, c_ast.ID) and all(_is_constant(child) for _, child in node.children())


def _spelled(node: c_ast.Node, hides: bool) -> tuple[str, int]:
    match node:
        case c_ast.Constant():
            text = node.value if node.type == "int" else f"{node.value.removesuffix('f')}_wp"
            return f"same({text})" if hides and node.type != "int" else text, _PRIMARY
        case c_ast.ID():
            return node.name, _PRIMARY
        case c_ast.ArrayRef():
            return f"{node.name.name}({expression(node.subscript)})", _PRIMARY
        case c_ast.UnaryOp():
            return f"-{expression(node.expr, _LEVELS['*'], hides)}", 1
        case c_ast.BinaryOp():
            level = _LEVELS.get(node.op, 0)
            left = expression(node.left, max(level, 1) if level != 2 else 1, _is_constant(node))
            return f"{left} {node.op.replace('!=', '/=')} {expression(node.right, level + 1)}", level
        case c_ast.FuncCall():
            return _call(node)
    raise ValueError(f"a {type(node).__name__} has no spelling in Fortran")


def _call(node: c_ast.FuncCall) -> tuple[str, int]:
    name, (first, *others) = re.sub(r"(?<!^er)f$", "", node.name.name), node.args.exprs
    if name == "pow":
        return f"{expression(first, _PRIMARY, True)}**{expression(others[0], _PRIMARY)}", _LEVELS["*"]
    if name == "ldexp":
        return f"{expression(first, _LEVELS['*'], True)} * 2.0_wp**{expression(others[0], _PRIMARY)}", _LEVELS["*"]
    is_constant = _is_constant(node)
    arguments = [expression(first, 0, is_constant), *map(expression, others)]
    return f"{_FUNCTIONS.get(name, name)}({', '.join(arguments)})", _PRIMARY


def statements(nodes: Sequence[c_ast.Node], result: str = "") -> Iterator[str]:
    """`result` takes the value of a `return`."""
    for node in nodes:
        match node:
            case c_ast.Decl():
                yield f"{node.name} = {expression(node.init)}"
            case c_ast.Return():
                yield f"{result} = {expression(node.expr)}"
            case c_ast.Assignment():
                value = node.rvalue if node.op == "=" else c_ast.BinaryOp(node.op[0], node.lvalue, node.rvalue)
                yield f"{expression(node.lvalue)} = {expression(value)}"
            case c_ast.For():
                yield f"do {node.cond.left.name} = 0, {node.cond.right.name} - 1"
                yield from (*_inside(node.stmt), "end do")
            case c_ast.If():
                yield from (f"if ({expression(node.cond)}) then", *_inside(node.iftrue))
                if node.iffalse:
                    yield from ("else", *_inside(node.iffalse))
                yield "end if"


def _inside(block: c_ast.Compound) -> list[str]:
    return [f"  {line}" for line in statements(block.block_items)]


def continued(lines: Iterable[str], indent: str = "") -> str:
    """As text, with each line that is too long cut at blanks."""
    found = []
    for line in (indent + line for line in lines):
        while len(line) > _WIDTH:
            cut = line.rindex(" ", 0, _WIDTH)
            found.append(f"{line[:cut]} &")
            line = f"{indent}     {line[cut:]}"
        found.append(line)
    return "\n".join(found)
