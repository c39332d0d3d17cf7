"""Which of PyTorch's operators are watched, and which of its arguments each reads and writes."""

import functools
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from .operators import Operator
from .torch_native import Signature

torch: Any = sys.modules["torch"]

NAMESPACES = ("aten", "prims", "c10d", "_c10d_functional")
_UNDECLARED_VIEWS = ("aten::_unsafe_view", "aten::unsafe_split", "aten::unsafe_split_with_sizes", "aten::record_stream")
_OVERWRITING = ("copy_", "fill_", "zero_", "normal_", "uniform_", "bernoulli_", "random_", "exponential_")
_UNFILLED = ("empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided")
_INVERSE_DEVIATION = {"layer_norm": 2, "batch_norm": 2, "group_norm": 2, "rms_norm": 1}


def watched_names() -> Iterator[str]:
    """Any other operator passes by: a view, one that is made of others, or one that an extension adds later."""
    for name in torch._C._dispatch_get_all_op_names():
        if name.partition("::")[0] in NAMESPACES and not _is_composite(name):
            packet, _, overload = name.partition(".")
            arguments = torch._C._get_schema(packet, overload).arguments
            is_view = any(item.alias_info and not item.alias_info.is_write for item in arguments)
            if not is_view and packet not in _UNDECLARED_VIEWS:
                yield name


def described(qualified: str, signature: Signature) -> Operator:
    """Fills in `signature`, but for `is_product`."""
    namespace, _, rest = qualified.partition("::")
    packet, _, overload = rest.partition(".")
    op = getattr(getattr(getattr(torch.ops, namespace), packet), overload or "default")
    arguments, name = op._schema.arguments, op._schema.name.removeprefix("aten::")
    operator = Operator(name, is_elementwise=torch.Tag.pointwise in op.tags or name.startswith("_foreach_"))
    at = {item.name: index for index, item in enumerate(arguments)}
    is_forward = "backward" not in name
    # Batch normalisation changes its statistics without saying so.
    signature.written = _mask(
        (item.alias_info and item.alias_info.is_write) or (is_forward and item.name.startswith("running_"))
        for item in arguments
    )
    skips_self = name.replace("_foreach_", "") in _OVERWRITING or name.endswith("_like") or name.startswith("new_")
    signature.unread = _mask(item.is_out or (skips_self and item.name == "self") for item in arguments)
    signature.made = _mask(not item.alias_info for item in op._schema.returns)
    signature.beta = at.get("beta", -1) if "alpha" in at and at.get("self") == 0 else -1
    signature.non_blocking = at.get("non_blocking", -1)
    signature.deviation = next((index for end, index in _INVERSE_DEVIATION.items() if end in name and is_forward), -1)
    signature.is_idle = torch.Tag.inplace_view in op.tags
    # A collective writes later, in a stream of its own.
    signature.is_opaque = "c10d" in namespace
    signature.is_unfilled = name in _UNFILLED
    signature.is_wanted = operator.unscales or operator.rescales
    signature.passes_to_integers = operator.passes_to_integers
    signature.reads = operator.reads
    signature.saves_privately = (
        is_forward and len(op._schema.returns) > 1 and ("attention" in name or "ctc_loss" in name)
    )
    return operator


def _mask(bits: Iterable[object]) -> int:
    return sum(1 << index for index, bit in enumerate(bits) if bit)


def _is_composite(name: str) -> bool:
    has_kernel = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, name)
    return has_kernel("CompositeImplicitAutograd") and not any(map(has_kernel, ("CPU", "CUDA")))
