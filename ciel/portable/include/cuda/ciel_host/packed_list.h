/* The intrinsics that work on the halves or bytes of a word. Shared with runtime/.

   X(name, parts, is_signed, value) defines one by its value for one part `a`, or two parts `a` and `b`. */
#define CIEL_BOTH_WIDTHS(X, name, ...) X(name##2, 2, __VA_ARGS__) X(name##4, 4, __VA_ARGS__)
#define CIEL_BOTH_SIGNS(X, name, value) CIEL_BOTH_WIDTHS(X, name##s, 1, value) CIEL_BOTH_WIDTHS(X, name##u, 0, value)
#define CIEL_PACKED_ORDER(X, name, test) \
    CIEL_BOTH_SIGNS(X, __vset##name, test) CIEL_BOTH_SIGNS(X, __vcmp##name, -(test))

#define CIEL_PACKED_UNARY(X) \
    CIEL_BOTH_WIDTHS(X, __vabs, 1, abs(a)) CIEL_BOTH_WIDTHS(X, __vabsss, 1, SATURATED(abs(a))) \
    CIEL_BOTH_WIDTHS(X, __vneg, 1, -a) CIEL_BOTH_WIDTHS(X, __vnegss, 1, SATURATED(-a))
#define CIEL_PACKED_BINARY(X) \
    CIEL_BOTH_WIDTHS(X, __vadd, 0, a + b) CIEL_BOTH_WIDTHS(X, __vsub, 0, a - b) \
    CIEL_BOTH_WIDTHS(X, __vaddss, 1, SATURATED(a + b)) CIEL_BOTH_WIDTHS(X, __vaddus, 0, SATURATED(a + b)) \
    CIEL_BOTH_WIDTHS(X, __vsubss, 1, SATURATED(a - b)) CIEL_BOTH_WIDTHS(X, __vsubus, 0, SATURATED(a - b)) \
    CIEL_BOTH_SIGNS(X, __vavg, (a + b + (a + b >= 0)) >> 1) CIEL_BOTH_WIDTHS(X, __vhaddu, 0, (a + b) >> 1) \
    CIEL_BOTH_SIGNS(X, __vabsdiff, abs(a - b)) \
    CIEL_BOTH_SIGNS(X, __vmax, a > b ? a : b) CIEL_BOTH_SIGNS(X, __vmin, a < b ? a : b) \
    CIEL_BOTH_WIDTHS(X, __vseteq, 0, a == b) CIEL_BOTH_WIDTHS(X, __vcmpeq, 0, -(a == b)) \
    CIEL_BOTH_WIDTHS(X, __vsetne, 0, a != b) CIEL_BOTH_WIDTHS(X, __vcmpne, 0, -(a != b)) \
    CIEL_PACKED_ORDER(X, lt, a < b) CIEL_PACKED_ORDER(X, le, a <= b) \
    CIEL_PACKED_ORDER(X, gt, a > b) CIEL_PACKED_ORDER(X, ge, a >= b)
/* These give the sum of the parts' values. */
#define CIEL_PACKED_SUMS(X) \
    CIEL_BOTH_SIGNS(X, __vsad, abs(a - b)) X(ciel_dot_signed, 4, 1, a * b) X(ciel_dot_unsigned, 4, 0, a * b)
