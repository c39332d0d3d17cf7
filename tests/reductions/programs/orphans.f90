! Loops whose parallel region is in the caller; and arrays, in a region and in a loop with other clauses.
module sums
contains
  subroutine add_up(mass, flux, n)
    implicit none
    real(8) :: mass, flux(0:1, 2:2)
    integer :: i, n
    !$omp do reduction(+: mass, n) schedule(static)
    do i = 1, 9000
      mass = mass + 1d0 / i  ! blamed
      n = n + 1
    end do
    !$omp do reduction(+: flux) schedule(static)
    do 10 i = 1, 7000
      flux(mod(i, 2), 2) = flux(mod(i, 2), 2) + 0.3d0 / i  ! blamed
10  continue
    !$omp end do nowait
  end subroutine
end module

use sums
real(8) :: mass = 0, flux(2) = 0
real :: bins(3) = 0, rest(2) = 0
integer :: n = 0, i, last
!$omp parallel default(none) shared(mass, flux, n) reduction(+: rest)
call add_up(mass, flux, n)
!$omp do schedule(static)
do i = 1, 8000
  rest = rest + [0.7, 1.1] / i  ! blamed
end do
!$omp end parallel
!$omp parallel do default(none) lastprivate(last), reduction(+: bins, n) schedule(static)
do i = 1, 6000
  last = mod(i, 3) + 1
  bins(last) = bins(last) + 1.0 / i  ! blamed
  n = n + 1
end do
print *, n, last, mass, flux
print *, bins, rest
end
