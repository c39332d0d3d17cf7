! Fixed form, implicit types, and a loop that ends on a call.
! good: REFERENCE gfortran -O2 -std=legacy -lblas
! bad: gfortran -O2 -std=legacy -lblas
      PROGRAM TRACE
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      PARAMETER (N = 70)
      DIMENSION X(N), Y(N)
      DO 10 I = 1, N
      X(I) = 1D0 / (I + 0.3D0)
   10 Y(I) = 1D0 / (I + 4)
      DO 20 K = 1, 3
   20 CALL DSCAL(N, 2D0, X, 1)
      CALL SHOW(N, X, Y)
      END
      SUBROUTINE SHOW(N, X, Y)
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      DIMENSION X(*), Y(*)
      WRITE (6, '(D26.17)') DDOT(N, X, 1, Y, 1) ! library
      END
