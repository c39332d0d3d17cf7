! Dummy arguments of two kinds, in a combined construct that is a procedure's first statement, and in a region.
module sums
contains
  subroutine add_up(mass, charge, heat, n)
    implicit none
    real(8) :: mass, heat
    real :: charge
    integer :: i, k, n
    !$omp parallel do reduction(+: mass, n, charge) schedule(static)
    do i = 1, 9000
      mass = mass + 1d0 / i  ! blamed
      charge = charge - 1.0 / i  ! blamed
      do 10 k = 1, 2
10    n = n + 1
    end do
    !$omp end parallel do
    !$omp parallel default(none) shared(heat)
    !$omp do reduction(+: heat) schedule(static)
    do i = 1, 7000
      heat = heat + 0.3d0 / i  ! blamed
    end do
    !$omp end parallel
  end subroutine
end module

use sums
real(8) :: mass = 0, heat = 0
real :: charge = 0
integer :: n = 0
call add_up(mass, charge, heat, n)
print *, n, mass, charge, heat
end
