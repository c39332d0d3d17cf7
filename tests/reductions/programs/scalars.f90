! A clause with two kinds and an integer, in a procedure of a module whose first statement is the directive.
module sums
contains
  subroutine add_up(mass, charge, n)
    implicit none
    real(8) :: mass
    real :: charge
    integer :: i, n
    !$omp parallel do reduction(+: mass, n, charge) schedule(static)
    do i = 1, 9000
      mass = mass + 1d0 / i  ! blamed
      charge = charge - 1.0 / i  ! blamed
      n = n + 1
    end do
  end subroutine
end module

use sums
real(8) :: mass = 0
real :: charge = 0
integer :: n = 0
call add_up(mass, charge, n)
print *, n, mass, charge
end
