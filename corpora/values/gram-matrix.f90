! A function and a subroutine of the BLAS.
! good: REFERENCE gfortran -O2 -lblas
! bad: gfortran -O2 -lblas
program gram
  implicit none
  real(8) :: x(1000), y(1000), a(40,40), c(40,40), s
  real(8), external :: ddot
  integer :: i
  x = [(1d0/i, i=1,1000)]; y = [(1d0/(i+2), i=1,1000)]
  s = ddot(1000, x, 1, y, 1) ! library
  a = reshape([(1d0/i, i=1,1600)], [40,40])
  call dgemm('N','T',40,40,40,1d0,a,40,a,40,0d0,c,40) ! library
  print *, s, c(:,7)
end
