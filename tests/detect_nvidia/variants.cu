// As many forms of floating-point instruction as PTX can ask for. These kernels are only disassembled.
typedef unsigned short half;
typedef unsigned pair;
typedef long long wide;

#define ONE(text, R, r, T, t) { R y; asm volatile(text " %0, %1;" : "=" r(y) : t(((T *)p)[n++ + i])); ((R *)p)[n + i] = y; }
#define TWO(text, R, r, T, t, second) \
    { R y; asm volatile(text " %0, %1, %2;" : "=" r(y) : t(((T *)p)[n++ + i]), t((T)(second))); ((R *)p)[n + i] = y; }
#define THREE(text, T, t, b, c) \
    { T y; asm volatile(text " %0, %1, %2, %3;" : "=" t(y) : t(((T *)p)[n++ + i]), t((T)(b)), t((T)(c))); ((T *)p)[n + i] = y; }
#define LOADED(T) ((T *)p)[99 + i]
#define FORMS(text, T, t) TWO(text, T, t, T, t, LOADED(T)) TWO(text, T, t, T, t, u) TWO(text, T, t, T, t, 77)
#define ARITHMETIC(type, T, t) \
    extern "C" __global__ void arithmetic_##type(char *p, T u) { \
        int n = 0, i = threadIdx.x; \
        FORMS("add.rn." #type, T, t) FORMS("mul.rn." #type, T, t) FORMS("max." #type, T, t) \
        TWO("set.lt.u32." #type, pair, "r", T, t, LOADED(T)) TWO("set.geu.u32." #type, pair, "r", T, t, u) \
        THREE("fma.rn." #type, T, t, LOADED(T), u) THREE("fma.rn." #type, T, t, u, LOADED(T)) \
        THREE("fma.rn." #type, T, t, LOADED(T), 77) THREE("fma.rn." #type, T, t, 77, LOADED(T)) \
    }
ARITHMETIC(f32, float, "f")
ARITHMETIC(f64, double, "d")
ARITHMETIC(f16, half, "h")
ARITHMETIC(f16x2, pair, "r")
ARITHMETIC(bf16, half, "h")
ARITHMETIC(bf16x2, pair, "r")

extern "C" __global__ void others(char *p, float u) {
    int n = 0, i = threadIdx.x;
#define APPROXIMATE(name) ONE(#name ".approx.ftz.f32", float, "f", float, "f")
    APPROXIMATE(sin) APPROXIMATE(cos) APPROXIMATE(ex2) APPROXIMATE(lg2) APPROXIMATE(rcp) APPROXIMATE(rsqrt) APPROXIMATE(sqrt)
    ONE("tanh.approx.f32", float, "f", float, "f") ONE("rcp.approx.ftz.f64", double, "d", double, "d")
    ONE("ex2.approx.f16x2", pair, "r", pair, "r") ONE("tanh.approx.bf16x2", pair, "r", pair, "r")
    ONE("cvt.rn.f32.f64", float, "f", double, "d") ONE("cvt.f64.f32", double, "d", float, "f")
    ONE("cvt.rm.f16.f32", half, "h", float, "f") ONE("cvt.rn.bf16.f64", half, "h", double, "d")
    ONE("cvt.rn.bf16.f16", half, "h", half, "h") ONE("cvt.f32.f16", float, "f", half, "h")
    ONE("cvt.rzi.s64.f64", wide, "l", double, "d") ONE("cvt.rni.s32.f16", int, "r", half, "h")
    ONE("cvt.rn.f16.s64", half, "h", wide, "l") ONE("cvt.rn.f16.s32", half, "h", int, "r")
    ONE("cvt.rmi.f64.f64", double, "d", double, "d") ONE("cvt.rmi.ftz.f32.f32", float, "f", float, "f")
    TWO("cvt.rn.f16x2.f32", pair, "r", float, "f", LOADED(float)) TWO("cvt.rn.relu.bf16x2.f32", pair, "r", float, "f", u)
    TWO("mul.sat.f32", float, "f", float, "f", u) TWO("add.ftz.f16x2", pair, "r", pair, "r", LOADED(pair))
    THREE("fma.rn.relu.f16", half, "h", LOADED(half), 77) TWO("set.lt.f32.f32", float, "f", float, "f", u)
    asm volatile("{ .reg .pred p; setp.lt.bf16 p, %0, %1; @p trap; }" ::"h"(LOADED(half)), "h"(*(half *)p));
}

extern "C" __global__ void products(pair *r, float *f, double *d) {
#define FOUR(t, x, n) t(x[n]), t(x[n + 1]), t(x[n + 2]), t(x[n + 3])
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : FOUR("+f", f, 0) : FOUR("r", r, 0), "r"(r[4]), "r"(r[5]));
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                 : FOUR("+f", f, 0) : "r"(r[0]), "r"(r[1]), "r"(r[2]));
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3}, {%4}, {%0,%1};"
                 : "+r"(r[8]), "+r"(r[9]) : "r"(r[0]), "r"(r[1]), "r"(r[2]));
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : FOUR("+d", d, 0) : FOUR("d", d, 4), "d"(d[8]), "d"(d[9]));
}

extern "C" __global__ void without_checks(char *p) {
    pair *r = (pair *)p;
    asm volatile("mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3}, {%4,%5}, {%0,%1}, %6, 0;"
                 : "+r"(r[8]), "+r"(r[9]) : FOUR("r", r, 0), "r"(r[4]));
}

extern "C" __global__ void bulk_reductions(char *p, int near) {
    asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.noftz.bf16 [%0], [%1], 64;" ::"l"(p), "r"(near));
    asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%0], [%1], 64;" ::"l"(p), "r"(near));
    asm volatile("cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group [%0, {0}], [%1];" ::"l"(p), "r"(near));
}

extern "C" __global__ void clamps(float *p, float most, float least, int is_on) {
    float bound = is_on ? least : __int_as_float(0x7fffffff);
    p[threadIdx.x] = fmaxf(fminf(p[threadIdx.x], most), bound);
}

extern "C" __global__ void integer_division(int *p) { p[0] = p[1] / p[2]; }
extern "C" __global__ __launch_bounds__(1024) void full_block(float *p) {
    float x[52];
    for (int k = 0; k < 52; k++) x[k] = ((volatile float *)p)[k * 1024 + threadIdx.x];
    for (int k = 0; k < 52; k++) ((volatile float *)p)[k * 1024 + threadIdx.x] = x[51 - k] * x[k];
}
