// Readings that arrive as bytes. Plain char is unsigned on aarch64.
// good: gcc -O2
// bad: aarch64-linux-gnu-gcc -O2
#include <stdio.h>
#include <string.h>

struct packet {
    char name[8];
    char offset; // type-width
    float gain;
};

int main(int argc, char **argv)
{
    struct packet p;
    strcpy(p.name, "probe");
    p.offset = -5 * argc;
    p.gain = 0.25f;
    printf("%s %.4f\n", p.name, (100 + p.offset) * p.gain);
}
