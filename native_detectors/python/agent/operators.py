"""What an operator does with a NaN or an infinity, by its name in PyTorch or JAX.

An operator that is not named here is taken to compute with it, which can only add findings.
"""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SELECTING = _names("""
    where masked_fill nan_to_num nansum nanmedian masked_select masked_scatter index index_select index_put
    index_put_impl index_fill index_copy gather scatter take embedding tril triu nll_loss_forward nll_loss2d_forward
    threshold_backward slice_scatter select_scatter constant_pad_nd copy
    select_n slice dynamic_slice dynamic_update_slice pad
""")
_IGNORING_MINUS_INFINITY = _names("""
    exp exp2 sigmoid logistic logsumexp logaddexp logcumsumexp max amax maximum reduce_max argmax topk clamp clamp_min
    max_pool2d_with_indices max_pool2d_with_indices_backward lt le gt ge
""")
_TESTING = _names("isnan isinf isposinf isneginf is_finite eq ne")
_POLES = _names("log log2 log10 log1p reciprocal rsqrt atanh logit")
_DIVISORS = {"div": -1, "addcdiv": -1, "pow": 0, "integer_pow": 0}
_HIDING = _names("linalg renorm geqrf ormqr transformer")
"""Words in the names of operators that divide by a sum of their own, whose overflow then leaves a finite result. In any
other, an overflow that the results do not show was in an exponential, or in a lane that held no data."""
_PRODUCTS = _names("mm bmm addmm baddbmm mv addmv convolution convolution_backward cudnn_convolution")


class Operator:
    def __init__(self, name: str, *, is_elementwise: bool = False, is_graph: bool = False) -> None:
        self.name, self.is_elementwise = name, is_elementwise
        plain = "" if is_graph else name.removeprefix("_foreach_").strip("_")
        self.selects = plain in _SELECTING
        """A value that is not in its result was left out, and changed nothing."""
        self.ignores_minus_infinity = plain in _IGNORING_MINUS_INFINITY or "softmax" in plain or "attention" in plain
        """Such an operand is a mask."""
        self.tests = plain in _TESTING
        self.may_negate = plain in ("neg", "sub", "rsub", "mul")
        self.converts = plain == "to_copy"
        self.passes_to_integers = (self.converts or is_elementwise) and not self.selects
        self.takes_magnitude = plain == "abs"
        self.has_pole = plain in _POLES
        """Every infinity that it makes is a division by zero."""
        self.divisor = _DIVISORS.get(plain)
        self.is_product = plain in _PRODUCTS or "attention" in plain
        """Nothing that goes wrong inside a sum of products can vanish again, and attention answers for its result."""
        self.unscales = plain == "amp_foreach_non_finite_check_and_unscale"
        self.rescales = plain == "amp_update_scale"
        self.reads = plain == "local_scalar_dense"
        """It hands its operand to the program."""
        words = plain.split("_")
        is_function = _HIDING.isdisjoint(words) or "norm" in words
        self.activity = "graph" if is_graph else "math function" if is_function else "operator"
