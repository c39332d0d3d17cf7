! Draws lifetimes with the compiler's own generator.
! good: gfortran -O2
! bad: flang-22 -O2
program decay
    implicit none
    integer :: n, i
    integer, allocatable :: seed(:)
    real(8) :: u(50), total
    call random_seed(size=n)
    allocate (seed(n))
    seed = 42
    call random_seed(put=seed)
    total = 0
    do i = 1, 20
        call random_number(u) ! library
        total = total + sum(u * u)
    end do
    print '(f12.6)', total / 1000
end program
