! A clause with scalars, an array and an integer, over two lines; and an atomic that loses nothing.
program moments
  implicit none
  real(8) :: mass, first(3), hits, w
  integer :: i, n
  mass = 0; first = 0; hits = 0; n = 0
  !$omp parallel do private(w) schedule(static) reduction(+: mass, &
  !$omp& n, first)
  do i = 1, 9000
    w = mod(i * 7919, 1009) / 7d0
    mass = w / i + mass  ! blamed
    first = first + w * [1d0, 1d0 / i, -0.3d0]  ! blamed
    n = n + 1
    !$omp atomic
    hits = hits + 1
    !$omp end atomic
  end do
  where (first > 1d30) first = first + 1
  print *, n, hits, mass
  print *, first
end program
