/* `ciel doctor` builds this as it would a rewritten source, and reads it as it would a user's. */
static double third(double x) { return x / 3; }

int main(void)
{
#ifdef CIEL_H
    return CIEL_CALL(op2_d, div)(CIEL_SITE(1, div), 1.0, 3.0) != third(1);
#endif
}
