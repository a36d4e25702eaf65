! The modules that users see share these routines, which check and convert their arguments.
module abut_arguments
  use abut_c
  implicit none

contains

  ! Points `particles` at the caller's arrays, which must be contiguous targets, and at `vectors`,
  ! which it fills from the box.
  subroutine describe_particles(particles, vectors, real_type, x, error, radii, box, periodic, &
                                ids, owned)
    type(abut_particles), intent(out) :: particles
    real(c_double), intent(out), target :: vectors(3, 3)
    integer(c_int32_t), intent(in) :: real_type
    type(*), intent(in), target :: x(:, :)
    type(abut_error), intent(inout) :: error
    type(*), intent(in), optional, target :: radii(:)
    real(c_double), intent(in), optional :: box(:, :)
    logical, intent(in), optional :: periodic(:)
    integer(c_int64_t), intent(in), optional, target :: ids(:)
    integer(c_int32_t), intent(in), optional :: owned
    integer :: axes, k

    axes = size(x, 1)
    if (axes /= 2 .and. axes /= 3) call refuse(error, "x must have the shape (3, n) or (2, n)")
    particles = abut_particles(count=size(x, 2, c_int64_t), type=real_type, dimensions=axes)
    if (particles%count > 0) particles%x = c_loc(x)
    if (present(radii)) then
      if (size(radii) /= size(x, 2)) call refuse(error, "radii must have one entry a particle")
      if (size(radii) > 0) particles%radii = c_loc(radii)
    end if
    if (present(ids)) then
      if (size(ids) /= size(x, 2)) call refuse(error, "ids must have one entry a particle")
      if (size(ids) > 0) particles%ids = c_loc(ids)
    end if
    if (present(owned)) then
      if (owned < 0 .or. owned > size(x, 2)) call refuse(error, "owned must be from 0 to n")
      particles%ghost_count = particles%count - owned
    end if
    if (present(box)) then
      if (any(shape(box) /= axes)) call refuse(error, "box must have a row and a column an axis")
    end if
    if (present(periodic)) then
      if (size(periodic) /= axes) call refuse(error, "periodic must have one entry an axis")
    end if
    vectors = 0
    if (error%status /= ABUT_OK) return

    if (present(box)) then
      vectors(:axes, :axes) = box
      particles%box = c_loc(vectors)
      particles%periodic = 2**axes - 1
    end if
    if (present(periodic)) particles%periodic = sum([(2**(k - 1), k=1, axes)], mask=periodic)
  end subroutine

  logical function is_on_device(grid)
    type(c_ptr), intent(in) :: grid
    type(abut_grid_info) :: info

    is_on_device = .false.
    if (abut_grid_get_info(grid, info) == ABUT_OK) is_on_device = info%device >= 0
  end function

  ! An empty array may have no address, but must still be associated if it was asked for.
  type(c_ptr) function non_null(address)
    type(c_ptr), intent(in) :: address
    real(c_double), target, save :: placeholder

    non_null = address
    if (.not. c_associated(non_null)) non_null = c_loc(placeholder)
  end function

  integer(c_int32_t) function bit_if(wanted, otherwise, bit)
    logical, intent(in), optional :: wanted
    logical, intent(in) :: otherwise
    integer(c_int32_t), intent(in) :: bit

    bit_if = merge(bit, 0, otherwise)
    if (present(wanted)) bit_if = merge(bit, 0, wanted)
  end function

  ! Records an argument error, unless `error` already holds one.
  subroutine refuse(error, why)
    type(abut_error), intent(inout) :: error
    character(*), intent(in) :: why

    if (error%status /= ABUT_OK) return
    error = abut_error(status=ABUT_ERROR_ARGUMENT, index=-1)
    error%message(:len(why)) = transfer(why, error%message)
  end subroutine
end module
