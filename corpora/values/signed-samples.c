// Eight-bit audio in plain chars, which are unsigned on ARM.
// good: gcc -O2
// bad: gcc -O2 -funsigned-char
#include <math.h>
#include <stdio.h>

int main(int argc, char *argv[]) {
    char title[16] = "level";
    char samples[64]; // type-width
    double power = 0;
    for (int i = 0; i < 64; i++) samples[i] = (int)(100 * sin(0.3 * i * argc));
    for (int i = 0; i < 64; i++) power += samples[i] * samples[i] / 16384.0;
    printf("%s %.4f dB\n", title, 10 * log10(power / 64));
}
