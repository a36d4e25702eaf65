! The modules that users see share these routines, which check and convert their arguments.
module abut_arguments
  use abut_c
  implicit none

  ! This holds a call's optional arrays as the library reads them. A `contiguous` argument would not
  ! do, since gfortran 12 tries to pack even an absent array for one.
  type :: packed_arrays
    real(c_double) :: box(3, 3) = 0
    real(c_double), allocatable :: boxes(:, :, :), cutoffs(:, :)
    integer(c_int64_t), allocatable :: ids(:), systems(:)
    integer(c_int32_t), allocatable :: types(:), categories(:), masks(:), periodic_axes(:)
  end type

contains

  ! Points `particles` at `x` and `radii`, which must be contiguous targets, and at the copies of the
  ! other arrays that it makes in `packed`.
  subroutine describe_particles(particles, packed, real_type, x, error, radii, box, periodic, &
                                ids, owned)
    type(abut_particles), intent(out) :: particles
    type(packed_arrays), intent(inout), target :: packed
    integer(c_int32_t), intent(in) :: real_type
    type(*), intent(in), target :: x(:, :)
    type(abut_error), intent(inout) :: error
    type(*), intent(in), optional, target :: radii(:)
    real(c_double), intent(in), optional :: box(:, :)
    logical, intent(in), optional :: periodic(:)
    integer(c_int64_t), intent(in), optional :: ids(:)
    integer(c_int32_t), intent(in), optional :: owned
    integer :: axes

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
      packed%ids = ids
      if (size(ids) > 0) particles%ids = c_loc(packed%ids)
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
    if (error%status /= ABUT_OK) return

    if (present(box)) then
      packed%box(:axes, :axes) = box
      particles%box = c_loc(packed%box)
      particles%periodic = 2**axes - 1
    end if
    if (present(periodic)) particles%periodic = periodic_bits(periodic)
  end subroutine

  ! Makes a batch of `particles`. It points them at the copies of its arrays that it makes in
  ! `packed`.
  subroutine describe_batch(particles, packed, systems, error, system_count, boxes, periodic_axes)
    type(abut_particles), intent(inout) :: particles
    type(packed_arrays), intent(inout), target :: packed
    integer(c_int64_t), intent(in) :: systems(:)
    type(abut_error), intent(inout) :: error
    integer(c_int32_t), intent(in), optional :: system_count
    real(c_double), intent(in), optional :: boxes(:, :, :)
    logical, intent(in), optional :: periodic_axes(:, :)
    integer(c_int64_t) :: total, axes, s

    axes = particles%dimensions
    total = count_systems(systems, system_count, boxes, periodic_axes)
    if (size(systems) /= particles%count) call refuse(error, "systems must have one entry a particle")
    if (total < 1) call refuse(error, "a batch must have at least one system")
    if (present(boxes)) then
      if (any(shape(boxes) /= [axes, axes, total])) &
        call refuse(error, "boxes must have the shape (axes, axes, system_count)")
    end if
    if (present(periodic_axes)) then
      if (any(shape(periodic_axes) /= [axes, total])) &
        call refuse(error, "periodic_axes must have the shape (axes, system_count)")
      if (.not. (present(boxes) .or. c_associated(particles%box))) &
        call refuse(error, "periodic_axes needs box or boxes")
    end if
    if (error%status /= ABUT_OK) return

    particles%system_count = total
    packed%systems = systems
    if (size(systems) > 0) particles%systems = c_loc(packed%systems)
    if (present(boxes)) then
      allocate (packed%boxes(3, 3, total), source=0.0_c_double)
      packed%boxes(:axes, :axes, :) = boxes
      particles%boxes = c_loc(packed%boxes)
    end if
    if (present(periodic_axes)) then
      packed%periodic_axes = [(periodic_bits(periodic_axes(:, s)), s=1, total)]
      particles%periodic_axes = c_loc(packed%periodic_axes)
    end if
  end subroutine

  ! Returns the number of systems, from the first of the optional arguments that is present, or else
  ! from the highest of `systems`.
  integer(c_int64_t) function count_systems(systems, system_count, boxes, periodic_axes)
    integer(c_int64_t), intent(in) :: systems(:)
    integer(c_int32_t), intent(in), optional :: system_count
    real(c_double), intent(in), optional :: boxes(:, :, :)
    logical, intent(in), optional :: periodic_axes(:, :)

    if (present(system_count)) then
      count_systems = system_count
    else if (present(boxes)) then
      count_systems = size(boxes, 3)
    else if (present(periodic_axes)) then
      count_systems = size(periodic_axes, 2)
    else
      count_systems = max(maxval(systems), 1_c_int64_t)
    end if
  end function

  ! Returns the sum of ABUT_PERIODIC_* for a flag on each axis.
  integer(c_int32_t) function periodic_bits(periodic)
    logical, intent(in) :: periodic(:)
    integer :: k

    periodic_bits = sum([(2**(k - 1), k=1, size(periodic))], mask=periodic)
  end function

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
