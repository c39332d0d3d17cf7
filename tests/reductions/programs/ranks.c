/* Each rank scales its sum before MPI_Reduce, and a profile is reduced in place, in floats, with a request. */
#include <mpi.h>
#include <stdio.h>

#define CHECK(call) do { if ((call) != MPI_SUCCESS) MPI_Abort(MPI_COMM_WORLD, 1); } while (0)
enum { N = 30000, CELLS = 200 };

int main(int argc, char **argv)
{
    int rank, size;
    double sum = 0, pi = -1, slowest, began;
    float profile[CELLS] = {0};
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    began = rank;
    for (int i = rank; i < N; i += size) {
        double x = (i + 0.5) / N;
        sum += 4 / (1 + x * x); /* blamed */
        profile[i * 7919 / 13 % CELLS] -= (float)x; /* blamed */
    }
    double mine = sum / N;
    CHECK(MPI_Reduce(&mine, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD));
    MPI_Iallreduce(MPI_IN_PLACE, profile, CELLS, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Reduce(&began, &slowest, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("pi on %d ranks is %.17g\n", size, pi);
    for (int cell = 0; rank == 0 && cell < CELLS; cell += 20) printf("%.9g\n", profile[cell]);
    return MPI_Finalize();
}
