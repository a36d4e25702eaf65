! This module visits neighbours with no list, a block of rows at a time. It also exports all of the
! module `abut`.
module abut_visits
  use abut
  use abut_arguments, only: refuse
  implicit none
  private :: fill_rows, resize, refuse

  ! A block holds the rows of `count` consecutive particles in cell order. Row r belongs to particle
  ! i(r), and its entries are offsets(r) to offsets(r + 1) - 1. The arrays may be longer than that.
  type, abstract :: abut_rows
    integer :: count = 0
    integer(c_int32_t), allocatable :: i(:), j(:), sorted_index(:)
    integer(c_int64_t), allocatable :: offsets(:)
  contains
    procedure :: fill => fill_rows
  end type

  type, extends(abut_rows) :: abut_rows32
    real(c_float), allocatable :: dx(:), dy(:), dz(:), distance_squared(:)
  end type

  type, extends(abut_rows) :: abut_rows64
    real(c_double), allocatable :: dx(:), dy(:), dz(:), distance_squared(:)
  end type

contains

  ! Fills the block with the rows from the sorted index `first` to `last`, or to the last active
  ! particle. The arrays grow until all those fit, so a block that is used again seldom allocates.
  subroutine fill_rows(rows, grid, first, last, error, queries)
    class(abut_rows), intent(inout), target :: rows
    type(abut_grid), intent(in) :: grid
    integer, intent(in) :: first, last
    type(abut_error), intent(out) :: error
    type(abut_grid), intent(in), optional :: queries
    type(abut_row_block) :: block
    type(c_ptr) :: query_handle
    integer(c_int32_t) :: wanted, filled, more, status
    integer(c_int64_t), target :: spare_offsets(2)

    rows%count = 0
    query_handle = c_null_ptr
    if (present(queries)) query_handle = queries%handle
    if (present(queries) .and. .not. c_associated(query_handle)) then
      call refuse(error, "the grid of queries has not been created")
      return
    end if
    wanted = max(last - first + 1, 0)
    block%capacity = 1024
    if (allocated(rows%j)) block%capacity = size(rows%j, kind=c_int64_t)
    do
      call resize(rows, wanted, block)
      status = abut_visit_rows(grid%handle, query_handle, first, wanted, block, filled, error)
      if (status == ABUT_OK .and. filled < wanted) then
        ! The block is full unless the particles have ended, which asking for one more row shows.
        status = abut_visit_rows(grid%handle, query_handle, first + filled, 1, &
                                 abut_row_block(offsets=c_loc(spare_offsets)), more, error)
      end if
      if (status /= ABUT_ERROR_CAPACITY) exit
      block%capacity = 2 * max(block%capacity, error%needed)
      error = abut_error()
    end do
    if (status == ABUT_OK) rows%count = filled
  end subroutine

  ! Makes room for `count` rows and for block%capacity entries, and points the block at the arrays.
  subroutine resize(rows, count, block)
    class(abut_rows), intent(inout), target :: rows
    integer(c_int32_t), intent(in) :: count
    type(abut_row_block), intent(inout) :: block
    logical :: grows

    if (allocated(rows%i)) then
      if (size(rows%i) <= count) deallocate (rows%i, rows%offsets)
    end if
    if (.not. allocated(rows%i)) allocate (rows%i(count + 1), rows%offsets(count + 1))
    grows = allocated(rows%j)
    if (grows) grows = size(rows%j, kind=c_int64_t) < block%capacity
    if (grows) deallocate (rows%j, rows%sorted_index)
    associate (n => block%capacity)
      if (.not. allocated(rows%j)) allocate (rows%j(n), rows%sorted_index(n))
      select type (rows)
      class is (abut_rows32)
        if (grows) deallocate (rows%dx, rows%dy, rows%dz, rows%distance_squared)
        if (.not. allocated(rows%dx)) &
          allocate (rows%dx(n), rows%dy(n), rows%dz(n), rows%distance_squared(n))
        block = abut_row_block(type=ABUT_FLOAT32, capacity=n, dx=c_loc(rows%dx), &
                               dy=c_loc(rows%dy), dz=c_loc(rows%dz), &
                               distance_squared=c_loc(rows%distance_squared))
      class is (abut_rows64)
        if (grows) deallocate (rows%dx, rows%dy, rows%dz, rows%distance_squared)
        if (.not. allocated(rows%dx)) &
          allocate (rows%dx(n), rows%dy(n), rows%dz(n), rows%distance_squared(n))
        block = abut_row_block(type=ABUT_FLOAT64, capacity=n, dx=c_loc(rows%dx), &
                               dy=c_loc(rows%dy), dz=c_loc(rows%dz), &
                               distance_squared=c_loc(rows%distance_squared))
      end select
    end associate
    block%i = c_loc(rows%i)
    block%offsets = c_loc(rows%offsets)
    block%j = c_loc(rows%j)
    block%sorted_index = c_loc(rows%sorted_index)
  end subroutine
end module
