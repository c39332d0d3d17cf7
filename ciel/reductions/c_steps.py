"""Finds the steps of sums in C, C++, CUDA and HIP, each with the edits that hand it to the runtime."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace

from ciel.promote.edits import Edit, Replace, Wrap
from ciel.reductions import steps
from ciel.reductions.steps import ATOMIC, MPI_REDUCTIONS, NUMBER, SUBTRACTS, Directive, Kind, Step, Sums
from ciel.source import constants, kinds, lexer, library, pragmas
from ciel.source.devices import is_for_device
from ciel.source.layout import FileLayout
from ciel.source.nodes import Node, Trait, Tree, library_call
from ciel.source.placing import Placer, UnplacedError, has_own_text
from ciel.source.text import Span
from ciel.source.types import INTEGRAL, Sort

_WIDTHS = {Sort.FLOAT: 4, Sort.DOUBLE: 8}
_TYPES = {4: "float", 8: "double"}
_ALGORITHMS = {"accumulate": 3, "reduce": 3, "inner_product": 4}
_KERNEL_ATOMICS = ("atomicAdd", "atomicAdd_block", "unsafeAtomicAdd", "atomicAddNoRet")
_ATOMIC_TYPE = re.compile(r"(?:volatile )?(?:_Atomic\(|std::(?:\w+::)?(?:atomic|__atomic_float)<)(float|double)[)>]")


def read_sums(tree: Tree, is_c: bool) -> Sums:
    functions = [
        function
        for function in tree.functions()
        if function.file and function.children and function.children[-1].kind == kinds.COMPOUND_STMT
    ]
    bodies = {item: list(item.descendants()) for item in functions if is_c or not constants.is_constexpr(item)}
    nodes = [node for body in bodies.values() for node in body]
    finder = _Finder(Placer(tree.layout), is_c, nodes)
    found = []
    for function, body in bodies.items():
        on_device = is_for_device(function)
        for node in body:
            with contextlib.suppress(UnplacedError):
                step = finder.step(node) if kinds.is_expression(node.kind) and node.file else None
                if step:
                    in_kernel = on_device or any(map(_is_annotated_lambda, _ancestors(node)))
                    found.append(replace(step, function=function.qualified_name, on_device=in_kernel))
    reals = {node.name for node in nodes if node.kind == kinds.VAR_DECL and node.sort in _WIDTHS}
    reals |= {step.variable for step in found}
    directives = [
        Directive(name, file.text[begin:end], (begin, end), frozenset(reals))
        for name, file in tree.layout.files.items()
        if "reduction" in file.pragma_words
        for begin, end, words in file.directives
        if words[:2] == ["pragma", "omp"] and "reduction" in words
    ]
    return Sums(found, directives)


def _name_of(node: Node) -> str:
    """The variable, array, member or function that gives a value."""
    node = node.core
    is_element = node.kind == kinds.ARRAY_SUBSCRIPT_EXPR or (node.kind == kinds.CALL_EXPR and node.name == "operator[]")
    if is_element or (node.kind == kinds.UNARY_OPERATOR and node.operation[0] == "*"):
        return _name_of(node.children[0])
    return node.name if node.kind in (*kinds.NAMES, kinds.CALL_EXPR) else ""


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def _is_annotated_lambda(node: Node) -> bool:
    return node.kind == kinds.LAMBDA_EXPR and is_for_device(node)


def _in_loop(node: Node) -> bool:
    return any(above.kind in kinds.LOOPS for above in _ancestors(node))


def _own_operand(target: Node, value: Node) -> Node | None:
    """Where `target` itself is added in `value`, as in `a + s - b`."""
    symbol, operands = value.core.operation
    if symbol not in ("+", "-") or len(operands) != 2:
        return None
    for operand in operands if symbol == "+" else operands[:1]:
        if lexer.words(operand.core.text) == lexer.words(target.core.text):
            return operand
        if found := _own_operand(target, operand):
            return found
    return None


def _is_update(node: Node) -> bool:
    symbol, operands = node.operation
    if symbol not in ("+=", "-=", "=") or operands[0].sort not in (*_WIDTHS, Sort.DEPENDENT):
        return False
    return symbol != "=" or (not operands[0].has_effects and _own_operand(*operands) is not None)


def _is_stored(node: Node) -> bool:
    core = node.core
    is_place = core.kind in (kinds.ARRAY_SUBSCRIPT_EXPR, kinds.MEMBER_REF_EXPR, kinds.DECL_REF_EXPR)
    if core.kind == kinds.MEMBER_REF_EXPR and any(item.kind == kinds.CALL_EXPR for item in core.descendants()):
        return False
    return core.sort in _WIDTHS and (is_place or (core.kind == kinds.UNARY_OPERATOR and core.operation[0] == "*"))


def _step(file: FileLayout, span: Span, kind: Kind, operation: str, *edits: Edit) -> Step:
    """The spans are offsets in the parsed text."""
    whole = file.span(*span)
    placed = [replace(edit, span=file.span(*edit.span)) for edit in edits]
    return Step(file.source.name, whole, kind, "", file.source.place(whole, whole[0]), operation, placed)


class _Finder:
    """Asked about each node after those above it."""

    def __init__(self, placer: Placer, is_c: bool, nodes: list[Node]) -> None:
        self._placer, self._is_c = placer, is_c
        self._taken: set[Node] = set()
        """The operations that the edits of a step above have done away with."""
        self._partial = {_name_of(node.operation[1][0]) for node in nodes if _is_update(node)} - {""}
        steps.spread_by_assignment(self._partial, list(_assignments(nodes)), self._is_partial)

    def step(self, node: Node) -> Step | None:
        file, (symbol, operands) = node.file, node.operation
        assert file
        if node in self._taken:
            return None
        if _is_update(node):
            return self._update(file, node)
        if symbol in ("+=", "-="):
            return self._atomic_object(file, node, operands[0], operands[1], symbol == "-=")
        if symbol in ("+", "-", "*", "/", "*=", "/=") and len(operands) == 2:
            return self._carry(file, node)
        return self._call(file, node) if node.kind == kinds.CALL_EXPR and has_own_text(node) else None

    def _is_partial(self, node: Node) -> bool:
        """Whether it may be a partial sum. A run tells which are."""
        node = node.core
        if node.kind in kinds.CASTS:
            return any(map(self._is_partial, node.expressions))
        symbol, operands = node.operation
        if symbol in ("+", "-", "*", "/") and len(operands) == 2:
            return self._carries(node)
        if node.sort not in _WIDTHS:
            return False
        if _name_of(node) in self._partial or _name_of(node) in _ALGORITHMS:
            return True
        is_math = node.kind == kinds.CALL_EXPR and library.operation_of(node.name) is not None
        return node.kind == kinds.CALL_EXPR and not is_math and not _in_loop(node)

    def _carries(self, node: Node) -> bool:
        symbol, (left, right) = node.operation
        if node.sort not in _WIDTHS:
            return False
        if symbol in ("+", "-") and _in_loop(node):  # elements of arrays are added in every stencil
            return any(
                item.core.kind != kinds.ARRAY_SUBSCRIPT_EXPR and self._is_partial(item) for item in (left, right)
            )
        if symbol == "+" and _is_stored(left) and _is_stored(right):
            return True
        return self._is_partial(left) or (symbol[0] != "/" and self._is_partial(right))

    def _update(self, file: FileLayout, node: Node) -> Step | None:
        symbol, (target, value) = node.operation
        placed = self._placer.place_assignment(file, node)
        between, term, operation = placed.operator, value, library.SYMBOLS.get(symbol[0], "add")
        edits: list[Edit] = []
        own = _own_operand(target, value) if symbol == "=" else None
        if own:
            chain = [above for above in _ancestors(own) if node in _ancestors(above)]
            self._taken.update(chain, own.descendants())
            sign, (first, second) = value.core.operation
            if own is first and value.begin == own.begin:
                between = placed.operator[0], self._placer.place_assignment(file, value.core).operator[1]
                term, operation = second, library.SYMBOLS[sign]
            elif target.sort is Sort.DEPENDENT or not has_own_text(own):
                return None
            else:
                edits.append(Replace((own.begin, own.end), "0"))
        how, kind = SUBTRACTS if operation == "sub" else 0, Kind.UPDATE
        if pragmas.follows_atomic(file, placed.span[0]):
            begin, end, words = [item for item in file.directives if item[0] < node.begin and "atomic" in item[2]][-1]
            if "capture" in words:
                return None
            how, kind = how | ATOMIC, Kind.ATOMIC
            edits.append(Replace((begin, end), ""))
        if not self._is_c:
            opening = f" ::ciel_sum::add<{how}>({NUMBER}, ("
        else:
            opening = f" {'CIEL_SUM_OF_STORED' if _is_stored(term) else 'CIEL_SUM_OF'}({NUMBER}, {how}, ("
        edits += [Wrap(placed.span, opening, "))"), Replace(between, "), (")]
        return replace(_step(file, placed.span, kind, operation, *edits), variable=_name_of(target))

    def _atomic_object(self, file: FileLayout, node: Node, target: Node, term: Node, subtracts: bool) -> Step | None:
        """An update of a std::atomic or an _Atomic, which hold nothing but their value."""
        found = _ATOMIC_TYPE.fullmatch(target.core.type.name)
        is_exchange = node.name.startswith("compare_exchange")
        if not found or not has_own_text(node) or not (node.is_discarded or is_exchange):
            return None
        if not node.begin <= target.begin < target.end <= term.begin < term.end <= node.end:
            return None
        how, width = ATOMIC | (SUBTRACTS if subtracts else 0), 4 if found[1] == "float" else 8
        edits: list[Edit] = [
            Wrap((node.begin, node.end), f" (ciel_sum_add({NUMBER}, {how}, (void *)&(", "), 0, 0), 1)"),
            Replace((target.end, term.begin), f"), {width}, ("),
            *([Replace((term.end, node.end), "")] if term.end < node.end else []),
        ]
        return _step(file, (node.begin, node.end), Kind.ATOMIC, "sub" if subtracts else "add", *edits)

    def _carry(self, file: FileLayout, node: Node) -> Step | None:
        symbol, (left, right) = node.operation
        sorts = {left.sort, right.sort}
        if not self._carries(node) or not sorts <= {*_WIDTHS, *INTEGRAL} or pragmas.follows_atomic(file, node.begin):
            return None
        for above in _ancestors(node):
            is_constant = above.kind == kinds.VAR_DECL and (
                above.has(Trait.GLOBAL_STORAGE) or "constexpr" in above.text
            )
            if is_constant or above.kind == kinds.ARRAY_SUBSCRIPT_EXPR:
                return None
        placed, width = self._placer.place_assignment(file, node), max(_WIDTHS.get(sort, 0) for sort in sorts)
        call, cast = f"ciel_sum_carry({NUMBER}, '{symbol[0]}', {width}, ", f"({_TYPES[width]})("
        if len(symbol) == 1:
            edits = Wrap(placed.span, f" ({cast}{call}{cast}", "))))"), Replace(placed.operator, f"), {cast}")
        elif left.has_effects:
            return None
        else:
            opening = f"= {call}{lexer.one_line(file.text[slice(*placed.operands[0])])}, {cast}"
            edits = Wrap(placed.span, "", "))"), Replace(placed.operator, opening)
        return _step(file, placed.span, Kind.CARRY, library.SYMBOLS[symbol[0]], *edits)

    def _call(self, file: FileLayout, node: Node) -> Step | None:
        name, span = node.name, (node.begin, node.end)
        callee, arguments = node.children[0].core if node.children else node, node.children[1:]
        if not arguments:
            return None
        opening = file.text.find("(", callee.end, node.end)
        if name.lower() in MPI_REDUCTIONS and opening > 0:
            return _ranks(file, node, opening)
        if name in _KERNEL_ATOMICS and len(arguments) == 2 and node.is_discarded and opening > 0:
            sort = arguments[0].type.pointee.sort if arguments[0].type.is_pointer else arguments[0].sort
            widths = (4, 8) if sort is Sort.DEPENDENT else (_WIDTHS[sort],) if sort in _WIDTHS else ()
            edit = Replace((node.begin, opening + 1), f" ::ciel_sum::atomic_add({NUMBER}, ")
            return replace(_step(file, span, Kind.KERNEL_ATOMIC, name, edit), widths=widths) if widths else None
        if _ALGORITHMS.get(name) == len(arguments) and opening > 0 and arguments[-1].sort in (*_WIDTHS, Sort.DEPENDENT):
            if "execution" in arguments[0].type.spelling or not (library_call(node) or node.text.startswith("std::")):
                return None
            own = "inner_product" if name == "inner_product" else "accumulate"
            edit = Replace((node.begin, opening + 1), f" ::ciel_sum::{own}({NUMBER}, ")
            return _step(file, span, Kind.UPDATE, name, edit)
        if callee.kind != kinds.MEMBER_REF_EXPR or not callee.children:
            return None
        if name in ("fetch_add", "fetch_sub"):
            return self._atomic_object(file, node, callee.children[0], arguments[0], name == "fetch_sub")
        if name.startswith("compare_exchange") and len(arguments) > 1:  # `compare_exchange_weak(old, old + x)`
            sign, operands = arguments[1].core.operation
            if sign in ("+", "-") and operands[0].core.text == arguments[0].core.text and len(operands) == 2:
                self._taken.add(arguments[1].core)
                return self._atomic_object(file, node, callee.children[0], operands[1], sign == "-")
        return None


def _ranks(file: FileLayout, node: Node, opening: int) -> Step | None:
    name = node.name
    texts = [lexer.one_line(file.text[begin:end]) for begin, end in steps.split_arguments(file.text, opening)]
    needed = MPI_REDUCTIONS[name.lower()]
    if len(texts) != len(node.children) - 1 or len(texts) < needed:
        return None
    datatype, operation = texts[3:5]
    if re.fullmatch(r"MPI_(?!DOUBLE$|FLOAT$)\w+", datatype) or re.fullmatch(r"MPI_(?!SUM$)\w+", operation):
        return None
    shared = ", ".join(["ciel_type", "ciel_operation", *texts[5 : needed - 1], "ciel_group"])
    routine = f"{name}({', '.join(['ciel_values', 'ciel_totals', 'ciel_length', shared, *texts[needed:]])})"
    blocking = f"MPI_{name[4:].removeprefix('I').capitalize()}(ciel_out, ciel_in, ciel_part, {shared})"
    given = ", ".join(f"({text})" for text in (*texts[:5], texts[needed - 1]))
    span = node.begin, node.end
    return _step(
        file, span, Kind.RANKS, name, Replace(span, f" CIEL_SUM_OF_RANKS({NUMBER}, {routine}, {blocking}, {given})")
    )


def _assignments(nodes: list[Node]) -> Iterator[tuple[str, Node]]:
    """Each value that is stored or returned, with the name by which it is read again."""
    for node in nodes:
        if node.kind == kinds.VAR_DECL and node.expressions:
            yield node.name, node.expressions[-1]
        elif node.kind == kinds.RETURN_STMT and node.expressions:
            function = next(above for above in _ancestors(node) if above.kind in (*kinds.FUNCTIONS, kinds.LAMBDA_EXPR))
            yield function.name, node.expressions[0]
        elif node.operation[0] == "=":
            yield _name_of(node.operation[1][0]), node.operation[1][1]
