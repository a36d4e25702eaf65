! The test programs share a grid, an error and these checks. Their argument is the back end.
module support
  use abut
  implicit none
  type(abut_grid) :: grid
  type(abut_error) :: error
  logical :: on_cuda

contains

  ! Creates the grid, and seeds the random numbers. It skips the test if there is no such back end.
  subroutine create_test_grid()
    character(8) :: backend
    integer :: seeds, k

    call get_command_argument(1, backend)
    on_cuda = backend == "cuda"
    call grid%create(error, abut_grid_options( &
                     backend=merge(ABUT_BACKEND_CUDA, ABUT_BACKEND_CPU, on_cuda)))
    if (error%status == ABUT_ERROR_UNAVAILABLE) then
      print *, abut_message(error)
      stop 77
    end if
    call succeeded()
    call random_seed(size=seeds)
    call random_seed(put=[(k, k=1, seeds)])
  end subroutine

  subroutine check(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) error stop "failed: " // what
  end subroutine

  subroutine succeeded()
    call check(error%status == ABUT_OK, abut_message(error))
  end subroutine

  ! Checks that the latest call failed with this status and index, and with `words` in its message.
  subroutine failed(status, offender, words)
    integer, intent(in) :: status, offender
    character(*), intent(in) :: words

    call check(error%status == status .and. error%index == offender .and. &
               index(abut_message(error), words) > 0, words // ", not " // abut_message(error))
  end subroutine

  ! Returns points on the x axis.
  function on_x(coordinates) result(points)
    real, intent(in) :: coordinates(:)
    real(c_double) :: points(3, size(coordinates))

    points = 0
    points(1, :) = coordinates
  end function

  ! Returns a box with these lengths and right angles.
  function cuboid(a, b, c) result(box)
    integer, intent(in) :: a, b, c
    real(c_double) :: box(3, 3)

    box = reshape([a, 0, 0, 0, b, 0, 0, 0, c], [3, 3])
  end function
end module
