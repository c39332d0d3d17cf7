#define SQUARE(x) ((x) * (x))
module shapes
  use, intrinsic :: iso_fortran_env, only: wp => real64
  implicit none
  private
  public :: wp, point, operator(+), length, exp
  type :: point
    real(wp) :: x = 1.0_wp / 3, y(2) = 0
  contains
    procedure :: scaled
  end type
  interface operator(+)
    module procedure added
  end interface
  interface
    pure module function length(p)
      type(point), intent(in) :: p
      real(wp) :: length
    end function
  end interface
contains
  elemental type(point) function added(p, q)
    type(point), intent(in) :: p, q
    added%x = p%x + q%x; added%y = p%y + q%y
  end function
  real(wp) function scaled(self, by) result(r)
    class(point), intent(in) :: self
    real, intent(in) :: by
    r = self%x * by - self%y(1 + 1)
  end function
  pure real(wp) function exp(x)
    real(wp), intent(in) :: x
    exp = 1 + x
  end function
end module

submodule (shapes) lengths
contains
  module procedure length
    length = sqrt(SQUARE(p%x) + sum(p%y**2))
  end procedure
end submodule

program modern
  use shapes
  use ieee_arithmetic, only: ieee_is_nan
  implicit none
  type(point) :: p, q
  real(wp) :: a, b, m(3, 4), v(4), total
  real :: s
  complex(wp) :: z, w
  integer :: i, j
  character(8) :: name = "it's ! ;"
  a = 1.7_wp; b = -0.3_wp; s = 0.1; total = 0
  m = reshape([(i / 8.0_wp, i = 1, 12)], [3, 4])
  v = [(a * i - b, i = 1, 4)]
  p%y = v(:2); q = p + p
  print *, q%scaled(s * 2), length(q), exp(a), name < 'x'
  print *, a**3, a**(-2), b**2, s**5, 2**a, a**2**2, -a**2, a / (-b) * a, mod(a, b), sign(a, b), dim(a, b)
  print *, max(a, b, 2 * a, 0.5_wp), min(s, 0.2), abs(b), aint(a), anint(a), nint(a * 9), floor(b), ceiling(a), int(a * 3)
  print *, sum(m), sum(m * 3, dim=1), sum(m, 2, m > 0.5), product(v), maxval(m, mask=m < 1), minval(v), norm2(m(:2, 1) * 0)
  print *, dot_product(v, v), matmul(m, m(1, :)), matmul(m(:, 1), m), matmul(m, transpose(m)), ieee_is_nan(a)
  z = cmplx(a, b, wp); w = z * (0.5_wp, 2.0_wp) + 1
  print *, w - z, -z, z * a, z == w, real(w) * aimag(w), w / 4
  s = a * b; i = a * 10
  print *, s, i, real(a), real(s, wp), dble(s) * s, s + a, "a long &
     &string", a + & ! a comment
     ! and another
     b
  where (v > 3 * a) v = v / 3
  forall (i = 1:3, v(i) > a) m(i, 1) = v(i) * b
  outer: do j = 1, 4
    do concurrent (i = 1:3)
      m(i, j) = m(i, j) - a
    end do
    !$omp atomic write
    total = a
    if (m(1, j) < b) then
      cycle outer
    else if (m(1, j) .ge. a) then
      exit
    end if
  end do outer
  do while (total < 9); total = total * a; end do
  associate (first => m(1, 1), twice => 2 * a)
    block
      real(wp) :: local
      local = first * twice
      select case (int(local))
      case (1 + 1)
      case default
        write (*, *) local / 3, (v(i) * 2, i = 1, 2)
      end select
    end block
  end associate
  print *, m, v, total
end program
