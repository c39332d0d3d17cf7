import ciel


def test_digits_names_a_read_past_the_end_of_an_array(write):
    text = """
        #include <stdio.h>
        #include <stdlib.h>
        int main(int argc, char **argv) {
            double *x = calloc(5, sizeof *x), total = 0;
            for (int i = 0; i < 4 + argc; i++) x[i] = 1.0 / (i + 3);
            for (int i = 0; i <= 4 + argc; i++) total += x[i];
            printf("%.6f\\n", total);
        }
    """
    (warning,) = ciel.digits("gcc -O1", ["sum.c"], folder=write("sum.c", text), precise=False).warnings
    assert warning.startswith("sum.c:6 reads 8 bytes outside a block on the heap")
