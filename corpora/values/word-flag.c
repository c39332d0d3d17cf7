// A truth value differs where Ciel does not look, and printf only writes it.
// good: WORD=a gcc -O2
// bad: WORD=b gcc -O2
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    bool is_first = *getenv("WORD") == 'a';
    printf("%g %d\n", argc / 3.0, is_first);
}
