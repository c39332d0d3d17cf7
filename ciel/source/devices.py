"""Tells the code of a CUDA or HIP file that may run on a GPU from the code that only runs on the host."""

import re

from ciel.source import kinds
from ciel.source.nodes import Node

_PLAIN_LAMBDA = re.compile(r"\[[^]]*\]\s*[({]")


def is_for_device(node: Node) -> bool:
    """Of a function, a variable or a lambda. The tree does not show a lambda's attributes, so there anything after the
    captures counts, as in `[=] __device__ (int i)` or `KOKKOS_LAMBDA(int i)`."""
    if node.kind == kinds.LAMBDA_EXPR:
        return not _PLAIN_LAMBDA.match(node.text)
    return any(child.kind in kinds.DEVICE_ATTRIBUTES for child in node.children)
