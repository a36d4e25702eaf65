! Tests the module abut_walls. The C tests hold the wall rule against a brute force.
program walls
  use abut_walls
  use support
  implicit none
  integer, parameter :: dp = c_double
  real(dp), parameter :: corners(3, 4) = reshape([0, 0, 0, 2, 0, 0, 2, 2, 0, 0, 2, 0], [3, 4])
  integer, parameter :: halves(3, 2) = reshape([1, 2, 3, 1, 3, 4], [3, 2])
  real(dp), parameter :: origin(3) = 0, along_x(3) = [1, 0, 0], along_z(3) = [0, 0, 1]
  type(abut_wall_set) :: set
  type(abut_wall_list) :: list

  call create_test_grid()
  call every_kind_of_wall()
  call poses_boxes_and_masks()
  call events_and_history()
  call bad_input()
  call list%destroy()
  call set%destroy()
  call grid%destroy()

contains

  logical function close_to(values, expected)
    real(dp), intent(in) :: values(:), expected(:)
    close_to = all(abs(values - expected) < 1e-12_dp)
  end function

  subroutine every_kind_of_wall()
    real(dp), parameter :: x(3, 4) = reshape([0.5, 1., -0.375, 30., 0., 0., -4.75, 5., 5., 9., 9.75, 9.], &
                                             [3, 4])
    real(dp), parameter :: radii(4) = 0.5

    call set%create(grid, [abut_mesh(corners, halves), abut_plane(-5 * along_x, along_x), &
                           abut_cylinder([9._dp, 9._dp, 0._dp], along_z, 1._dp)], error)
    call list%create(grid, error, sorted=.true., fields=ABUT_FIELD_BARYCENTRIC)
    call set%search(grid, list, x, radii, error)
    call succeeded()
    call check(list%count == 3, "the number of contacts")
    call check(all(list%i == [1, 3, 4]) .and. all(list%wall == [1, 2, 3]), "particles and walls")
    call check(all(list%triangle == [2, ABUT_NO_TRIANGLE, ABUT_NO_TRIANGLE]), "triangles")
    call check(close_to(list%overlap, [0.125_dp, 0.25_dp, 0.25_dp]), "overlaps")
    call check(close_to(list%normal(:, 1), -along_z), "a normal")
    call check(close_to(list%point(:, 3), [9._dp, 10._dp, 9._dp]), "a point")
    call check(close_to(list%barycentric(:, 1), [0.5_dp, 0.25_dp, 0.25_dp]), "weights")
    call check(.not. associated(list%shift), "a field that was not asked for")

    call list%create(grid, error, near=.true.)
    call set%search(grid, list, real(x(:, :1), c_float), [0.75_c_float], error)
    call check(list%count == 2, "both triangles are near")
  end subroutine

  subroutine poses_boxes_and_masks()
    real(dp), parameter :: upright(3, 4, 1) = reshape([0, 0, -1, 0, 1, 0, 1, 0, 0, 7, 0, 0], [3, 4, 1])
    real(dp), parameter :: box(3, 3) = reshape([10, 0, 0, 0, 10, 0, 0, 0, 10], [3, 3])

    call set%create(grid, [abut_mesh(corners(:, reshape(halves, [6])))], error, categories=[2])
    call list%create(grid, error, fields=ABUT_FIELD_SHIFT + ABUT_FIELD_LOCAL_POINT)
    call set%search(grid, list, spread([17.25_dp, 1._dp, -0.5_dp], 2, 3), spread(0.5_dp, 1, 3), &
                    error, poses=upright, box=box, masks=[1, 2, 2], owned=2)
    call succeeded()
    call check(list%count == 1, "masks and ghosts")
    call check(list%i(1) == 2 .and. all(list%shift(:, 1) == [1, 0, 0]), "the image")
    call check(close_to(list%normal(:, 1), along_x), "the rotation")
    call check(close_to(list%local_point(:, 1), [0.5_dp, 1._dp, 0._dp]), "the local point")
  end subroutine

  ! Particle 10 crosses the seam while it changes index. Particle 20 leaves, and particle 30 lands.
  subroutine events_and_history()
    real(dp), parameter :: before(3, 3) = reshape([1.5, 0.5, 0.4, 1., 1., 0.4, 1., 1., 0.7], [3, 3])
    real(dp), parameter :: after(3, 3) = reshape([1., 1., 0.4, 1., 1., 0.7, 0.5, 1.5, 0.4], [3, 3])
    real(dp), parameter :: radii(3) = 0.5
    type(abut_saved_wall_contact), allocatable :: contacts(:)
    real(dp), allocatable :: history(:, :)
    integer :: length

    length = merge(0, 2, on_cuda)
    call set%create(grid, [abut_mesh(corners, halves)], error)
    call list%create(grid, error, sorted=.true., fields=ABUT_FIELD_TOUCHING, history=length)
    call set%search(grid, list, before, radii, error, margin=0.5_dp, ids=[10_c_int64_t, 20_c_int64_t, &
                                                                          30_c_int64_t])
    call succeeded()
    call check(all(list%begun == [1, 2]) .and. list%count == 3, "the first contacts")
    if (length > 0) list%history(:, 1) = [3, 4]
    call list%save(contacts, history, error)
    call check(all(contacts%wall == [1, 1, ABUT_NO_WALL]), "the checkpoint")

    call list%create(grid, error, sorted=.true., fields=ABUT_FIELD_TOUCHING, history=length)
    call list%restore(contacts(2:1:-1), history(:, 2:1:-1), error)
    call succeeded()
    call set%search(grid, list, after, radii, error, ids=[30_c_int64_t, 20_c_int64_t, 10_c_int64_t])
    call check(all(shape(list%begun_ids) == [2, 1]) .and. size(list%ended) == 1, "two events")
    call check(all(list%begun_ids(:, 1) == [30, 1]) .and. all(list%ended_ids(:, 1) == [20, 1]), "ids")
    if (length > 0) call check(close_to(pack(list%history, .true.), [real(dp) :: 0, 0, 3, 4]), "history")
  end subroutine

  subroutine bad_input()
    real(dp) :: poses(3, 4, 2)

    call set%create(grid, [abut_plane(origin, along_z), abut_mesh(corners, halves + 1)], error)
    call refused("wall 2: triangle 2 names vertex 5")
    call set%create(grid, [abut_mesh(transpose(corners), halves)], error)
    call refused("vertices must have the shape")
    call set%create(grid, [abut_plane(origin, along_z)], error, masks=[1, 2])
    call refused("one entry a wall")
    call set%create(grid, [abut_plane(origin, along_z)], error)
    call list%destroy()
    poses = 1
    call set%search(grid, list, corners, corners(1, :), error, poses=poses)
    call refused("(3, 4, walls)")
    call set%search(grid, list, corners, corners(1, :), error, poses=poses(:, :, :1))
    call refused("rigid")
    call set%search(grid, list, corners(:2, :), corners(1, :), error)
    call refused("2D")
    call set%search(grid, list, corners, corners(1, :), error)
    call check(list%count == 2, "the walls stay usable")
  end subroutine

  subroutine refused(words)
    character(*), intent(in) :: words
    call check(error%status /= ABUT_OK, words)
    call check(index(abut_message(error), words) > 0, abut_message(error))
  end subroutine
end program
