/* Threads share the elements unevenly, and ranks must agree on when to stop. */
#include <math.h>
#include <stdio.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum { COUNT = 6000 };
static double field[COUNT];

int main(int count, char **words)
{
    int rank = 0, ranks = 1, steps = 0;
    double time = 0, part = 0, total;
#ifdef WITH_MPI
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
#endif
    do {
#pragma omp parallel for schedule(dynamic, 7)
        for (int i = rank; i < COUNT; i += ranks) {
            field[i] += sqrt(i + 0.5) / 3 + cos(time * i);
            if (rank == ranks - 1)
                field[i] = (field[i] + 1e8) - 1e8;
        }
#ifdef WITH_MPI
        MPI_Barrier(MPI_COMM_WORLD);
#endif
        time += 0.1;
        steps++;
    } while (time < 0.95);
    for (int i = 0; i < COUNT; i++)
        part += field[i];
    total = part;
#ifdef WITH_MPI
    MPI_Reduce(&part, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    if (!rank)
        printf("steps %d\ntotal %.16e\n", steps, total);
}
