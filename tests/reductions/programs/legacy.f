C     Fixed form with mpif.h. Only the root reduces in place.
      PROGRAM LEGACY
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      INCLUDE 'mpif.h'
      DOUBLE PRECISION S, H, DUMMY
      INTEGER I, ME, NP, IERR
      CALL MPI_INIT(IERR)
      CALL MPI_COMM_RANK(MPI_COMM_WORLD, ME, IERR)
      CALL MPI_COMM_SIZE(MPI_COMM_WORLD, NP, IERR)
      H = 1D0 / 30000
      S = 0
      DO 10 I = ME + 1, 30000, NP
   10 S = S + 4 / (1 + (H * (I - 0.5D0))**2)  ! blamed
      S = H * S
      IF (ME .EQ. 0) CALL MPI_REDUCE(MPI_IN_PLACE, S, 1,
     &   MPI_DOUBLE_PRECISION, MPI_SUM, 0, MPI_COMM_WORLD, IERR)
      IF (ME .NE. 0) CALL MPI_REDUCE(S, DUMMY, 1,
     &   MPI_DOUBLE_PRECISION, MPI_SUM, 0, MPI_COMM_WORLD, IERR)
      IF (ME .EQ. 0) PRINT *, S - 3
      CALL MPI_FINALIZE(IERR)
      END
