// Each rank takes the norm of its part with the BLAS.
// good: REFERENCE mpicc -O2 -lblas
// bad: mpicc -O2 -lblas
// run: mpirun --allow-run-as-root --oversubscribe -np 2
#include <cblas.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    int rank;
    double part[900], own, all[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 900; i++) part[i] = 1.0 / (i + 1.25 + rank);
    own = cblas_ddot(900, part, 1, part, 1); // library
    MPI_Gather(&own, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    if (!rank) printf("%.17g %.17g\n", all[0], all[1]);
    MPI_Finalize();
}
