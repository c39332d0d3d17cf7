/* Heat spreads along a rod that starts with one hot stretch. */
#include <stdio.h>
#include <stdlib.h>

#include "heat.h"

enum { CELLS = 1000 };

int main(int argc, char **argv)
{
    static double now[CELLS], next[CELLS];
    if (argc != 2) {
        fprintf(stderr, "usage: %s steps\n", argv[0]);
        return 2;
    }
    for (int i = 0; i < CELLS; i++)
        now[i] = i > 400 && i < 450 ? 351.7 : 293.15;
    for (int step = atoi(argv[1]); step > 0; step -= 2) {
        conduct(now, next, CELLS, 0.3);
        conduct(next, now, CELLS, 0.3);
    }
    printf("middle %.17g\n", now[CELLS / 2]);
    printf("total %.17g\n", total_heat(now, CELLS));
    return 0;
}
