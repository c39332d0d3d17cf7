! Each compiler has a generator of its own.
! good: gfortran -O2
! bad: flang-22 -O2
program noise
  implicit none
  real(8) :: u(10)
  integer :: n
  integer, allocatable :: seed(:)
  call random_seed(size=n)
  allocate(seed(n)); seed = 12345
  call random_seed(put=seed)
  call random_number(u) ! library
  write(*,'(f12.8)') sum(u)
end
