/* SIMD intrinsics and vector types, in C and in C++. */
#include <stdio.h>

typedef float four __attribute__((vector_size(16)));
typedef double two __attribute__((vector_size(16)));
#define SHOW(v) show(#v, (four)(v))
#define SQUARE(x) ((x) * (x))

static void show(const char *name, four v) { printf("%s %a %a %a %a\n", name, v[0], v[1], v[2], v[3]); }

#ifdef __aarch64__
#include <arm_neon.h>
static void intrinsics(four a, four b)
{
    float32x4x2_t both = vzipq_f32(a, b);
    SHOW(vaddq_f32(vmulq_f32(a, b), both.val[1]));
    SHOW(vfmsq_f32(a, b, vsqrtq_f32(a)));
    SHOW(vmlaq_n_f32(a, vdivq_f32(a, b), 0.7f));
}
#else
#include <immintrin.h>
static void intrinsics(four a, four b)
{
    __m128d wide = _mm_cvtps_pd(a);
    SHOW(_mm_add_ps(_mm_mul_ps(a, b), _mm_sqrt_ps(a)));
    SHOW(_mm_div_ss(a, b));
    SHOW(_mm_cvtpd_ps(_mm_sqrt_sd(wide, _mm_sub_pd(_mm_cvtps_pd(b), _mm_set1_pd(0.01)))));
#ifdef __FMA__
    SHOW(_mm_fnmsub_ps(a, b, _mm_fmsub_ss(b, a, a)));
#endif
}
#endif

#ifdef __cplusplus
template <class T> T blend(T a, T b)
{
    a *= b;
    return a / b - 3;
}
#endif

int main(int count, char **words)
{
    four a = {0.1f, 0.2f, 0.3f, 1e-3f}, b = {7, 0.11f, 1.3f, 17}, rows[2], *next = rows;
    const two c = {0.1, 0.7};
    a[0] *= count;
    rows[0] = rows[1] = a;
    *next++ += a * b;
    rows[1] /= 3;
    SHOW(rows[0] - rows[1]);
    SHOW(2 / SQUARE(a + 0.5f));
    printf("%a %d\n", (c * c / 3.0)[1], (int)(next - rows));
    intrinsics(a, b);
#ifdef __cplusplus
    SHOW(blend(a, b) * blend(0.3f, 0.9f));
#endif
    return !words;
}
