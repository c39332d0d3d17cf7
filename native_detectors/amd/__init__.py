"""Hardware traps in AMD kernels. This back end has not yet run on AMD hardware.

`assembly` edits a unit's assembly, with the instructions that `gcn` supplies. `debugger` runs a program to its first
trap, and `search` masks that place and repeats.
"""

from pathlib import Path

NATIVE = Path(__file__).with_name("native")
