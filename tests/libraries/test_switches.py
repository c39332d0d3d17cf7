"""Which of a library's macros are worth trying as a remedy."""

from ciel.libraries.headers import _switches_in


def test_only_a_macro_that_is_tested_beside_an_instruction_set_counts(tmp_path):
    traits, packets = tmp_path / "traits.h", tmp_path / "packets.h"
    traits.write_text("#ifndef LIB_TT_DISABLE_INTRINSICS\n#define LIB_IS_POD(T) __is_pod(T)\n#endif\n")
    packets.write_bytes(b"// caf\xe9\r\n#if defined(__AVX__) && !defined(LIB_DONT_VECTORIZE)\r\n#endif\r\n")
    assert (_switches_in(str(traits)), _switches_in(str(packets))) == ([], ["LIB_DONT_VECTORIZE"])
