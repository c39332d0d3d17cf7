! A least-squares fit through the normal equations.
! good: REFERENCE gfortran -O2 -llapack -lblas
! bad: gfortran -O2 -llapack -lblas
module fitting
    implicit none
    integer, parameter :: dp = kind(1d0)
contains
    subroutine fit(m, n, a, y, c)
        integer, intent(in) :: m, n
        real(dp), intent(in) :: a(m, *), y(:)
        real(dp), intent(out) :: c(n)
        real(dp), allocatable :: g(:, :)
        real(dp), external :: ddot
        integer :: j, info, pivots(n)
        allocate (g(n, n))
        call dgemm('T', 'N', n, n, m, 1.0_dp, a, m, a, m, 0.0_dp, g, n) ! library
        do j = 1, n
            c(j) = ddot(m, a(1, j), 1, y, 1) ! library
        end do
        if (n > 0) call dgesv(n, 1, g, n, pivots, c, n, info) ! library
    end subroutine
end module

program main
    use fitting
    implicit none
    real(dp) :: a(90, 8), y(90), c(8), dnrm2
    integer :: i, j
    do i = 1, 90
        y(i) = 1 / (1 + 0.1_dp * i)
        do j = 1, 8
            a(i, j) = 1 / (1.5_dp + abs(i - 11 * j))
        end do
    end do
    if (dnrm2(8, a(3, :), 1) > 100) stop 1
    call fit(90, 8, a, y, c)
    print '(4es26.17)', c
end program
