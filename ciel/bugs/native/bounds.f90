module ciel_bounds
  implicit none
  private
  public :: ciel_index
  interface
    pure integer(8) function bounded(number, index, low, high) bind(c, name="ciel_bounded")
      integer(4), value :: number
      integer(8), value :: index, low, high
    end function
  end interface
contains
  elemental integer(8) function ciel_index(number, index, low, high)
    integer(4), intent(in) :: number
    integer(8), intent(in) :: index, low, high
    ciel_index = bounded(number, index, low, high)
  end function
end module
