/* A header library in C. */
#pragma once

static inline float ease_mix(float from, float to, float t) { return from + (to - from) * t; }
static inline float ease_curve(float t) { return ease_mix(0.1f, 0.9f, t * t); }

static inline void ease_blend(int count, float weight, const float *x, float *y)
{
    for (int i = 0; i < count; i++)
        y[i] += weight * x[i];
}
