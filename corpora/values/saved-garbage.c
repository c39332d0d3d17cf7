// A record is saved before all of it is set. fread only brings the garbage back.
// good: gcc -O2
// bad: MALLOC_PERTURB_=191 gcc -O2
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    double *record = malloc(400 * sizeof *record), back[400]; // uninitialised
    FILE *file = tmpfile();
    for (int i = 0; i < 400 - argc; i++)
        record[i] = i;
    fwrite(record, sizeof *record, 400, file);
    rewind(file);
    if (fread(back, sizeof *back, 400, file) == 400)
        printf("%g %g\n", back[398], back[399]);
}
