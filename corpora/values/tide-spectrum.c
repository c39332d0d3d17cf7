// The strength of one tidal line. One side's plan may use SIMD.
// good: gcc -O2 '-DPLANNING=FFTW_ESTIMATE|FFTW_NO_SIMD' -lfftw3
// bad: gcc -O2 -DPLANNING=FFTW_ESTIMATE -lfftw3
#include <fftw3.h>
#include <stdio.h>

int main(void) {
    int n = 360;
    fftw_complex *in = fftw_alloc_complex(n), *out = fftw_alloc_complex(n);
    fftw_plan plan = fftw_plan_dft_1d(n, in, out, FFTW_FORWARD, PLANNING); // preprocessor
    for (int i = 0; i < n; i++) in[i][0] = (i % 25) / 7.0 + i * 0.001, in[i][1] = 0;
    fftw_execute(plan);
    for (int k = 13; k < 17; k++) printf("%d %.17g\n", k, out[k][0]);
    fftw_destroy_plan(plan);
    fftw_free(in), fftw_free(out);
}
