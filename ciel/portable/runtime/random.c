/* For cuRAND's generators: skipping ahead, by powers of the matrix of one step, and turning bits into normal
   numbers. */
#include "../include/libraries/ciel_libraries/random.h"

/* XORWOW's step is linear in its 160 bits. A matrix is kept as the image of each value of each group of four bits. */
enum { XORWOW_WORDS = 5, XORWOW_GROUPS = 40, XORWOW_POWERS = 67 + 64 };
typedef unsigned xorwow_matrix[XORWOW_GROUPS][16][XORWOW_WORDS];

static void xorwow_apply(xorwow_matrix matrix, unsigned *state)
{
    unsigned image[XORWOW_WORDS] = {0};
    for (int group = 0; group < XORWOW_GROUPS; group++) {
        const unsigned *part = matrix[group][state[group / 8] >> group % 8 * 4 & 15];
        image[0] ^= part[0], image[1] ^= part[1], image[2] ^= part[2], image[3] ^= part[3], image[4] ^= part[4];
    }
    memcpy(state, image, sizeof image);
}

static xorwow_matrix xorwow_powers[XORWOW_POWERS];

static void make_xorwow_powers(void)
{
    for (int power = 0; power < XORWOW_POWERS; power++)
        for (int group = 0; group < XORWOW_GROUPS; group++)
            for (unsigned bits = 1; bits < 16; bits++) {
                unsigned *image = xorwow_powers[power][group][bits];
                if (power) {
                    memcpy(image, xorwow_powers[power - 1][group][bits], XORWOW_WORDS * sizeof *image);
                    xorwow_apply(xorwow_powers[power - 1], image);
                } else {
                    image[group / 8] = bits << group % 8 * 4;
                    ciel_xorwow_step(image);
                }
            }
}

void ciel_xorwow_skip(unsigned *state, unsigned long long count, int doublings)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (count) pthread_once(&once, make_xorwow_powers);
    for (; count; count &= count - 1) xorwow_apply(xorwow_powers[doublings + __builtin_ctzll(count)], state);
}

/* MRG32k3a is two recurrences of order three, each modulo its own prime. */
enum { MRG_POWERS = 127 + 64 };
static const uint64_t mrg_moduli[2] = {CIEL_MRG_FIRST, CIEL_MRG_SECOND};
static uint64_t mrg_powers[MRG_POWERS][2][3][3];

static uint64_t mrg_dot(const uint64_t *row, uint64_t a, uint64_t b, uint64_t c, uint64_t modulus)
{
    return (row[0] * a % modulus + row[1] * b % modulus + row[2] * c % modulus) % modulus;
}

static void make_mrg_powers(void)
{
    for (int column = 0; column < 3; column++) {
        unsigned unit[2][3] = {{0}};
        unit[0][column] = unit[1][column] = 1;
        ciel_mrg_step(unit[0], unit[1]);
        for (int cell = 0; cell < 6; cell++) mrg_powers[0][cell / 3][cell % 3][column] = unit[cell / 3][cell % 3];
    }
    for (int power = 1; power < MRG_POWERS; power++)
        for (int cell = 0; cell < 18; cell++) {
            int half = cell / 9, row = cell / 3 % 3, column = cell % 3;
            uint64_t(*root)[3] = mrg_powers[power - 1][half];
            mrg_powers[power][half][row][column] =
                mrg_dot(root[row], root[0][column], root[1][column], root[2][column], mrg_moduli[half]);
        }
}

void ciel_mrg_skip(unsigned *first, unsigned *second, unsigned long long count, int doublings)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    /* cuRAND's manual says that such a number is cut to 51 bits. Its code runs off the end of a table. */
    if (doublings == CIEL_MRG_SUBSEQUENCE && count >> 51)
        fatal("cuRAND's MRG32k3a has no subsequence %llu. Use a number below 2^51.", count);
    pthread_once(&once, make_mrg_powers);
    for (; count; count &= count - 1)
        for (int half = 0; half < 2; half++) {
            unsigned *state = half ? second : first, a = state[0], b = state[1], c = state[2];
            uint64_t(*matrix)[3] = mrg_powers[doublings + __builtin_ctzll(count)][half];
            for (int row = 0; row < 3; row++) state[row] = mrg_dot(matrix[row], a, b, c, mrg_moduli[half]);
        }
}

/* Box and Muller's transform. A GPU's logarithm and sine have other last bits, for which `is_nudged` stands.
   For floats it uses the fast sine, whose error does not shrink with the result. */
float2 ciel_normal_pair(float uniform, float angle, int is_nudged)
{
    float nudge = is_nudged ? ciel_lean_direction() * 0x1p-21f : 0;
    float radius = sqrtf(-2 * logf(uniform)) * (1 + nudge), error = 2 * nudge;
    return make_float2((sinf(angle) + error) * radius, (cosf(angle) + error) * radius);
}

double2 ciel_normal_pair_double(double uniform, double half_turns, int is_nudged)
{
    double radius = sqrt(-2 * log(uniform)) * (is_nudged ? 1 + ciel_lean_direction() * 0x1p-51 : 1), sine, cosine;
    sincospi(half_turns, &sine, &cosine);
    return make_double2(sine * radius, cosine * radius);
}
