/* The runtime of a program with wider types. CIEL_WIDE_ROUNDING is `up` or `down` for a run that rounds every operation
   that way and reads its input as written. Without it, input is what the narrow types would store. */
#define _GNU_SOURCE
#include <fenv.h>
#include <float.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "wide_types.h"

__attribute__((weak)) char ciel_is_widened;
static int mode = FE_TONEAREST;

__attribute__((constructor(101))) static void start(void)
{
    const char *rounding = getenv("CIEL_WIDE_ROUNDING");
    if (rounding) fesetround(mode = strcmp(rounding, "up") ? FE_DOWNWARD : FE_UPWARD);
}

/* Libraries are tested when rounding to nearest, and digits are to be printed so. */
#define TO_NEAREST(statement) do { fesetround(FE_TONEAREST); statement; fesetround(mode); } while (0)

#include "wide_math.c"
#include "wide_text.c"
