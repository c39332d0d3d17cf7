"""An instrumented NVIDIA kernel needs more registers, and may then no longer fit the block that launches it."""

from ciel.sides.built import BuiltSide

MOST_REGISTERS = 64
"""With at most this many, any kernel fits a block of 1024 threads."""


def fewer_registers(side: BuiltSide) -> list[str]:
    """The flags that keep its kernels to `MOST_REGISTERS`."""
    return [*side.build.compiler.family.ptxas_prefix, f"-maxrregcount={MOST_REGISTERS}"]
