! This program compares the k nearest with brute force and known answers. The argument is the back
! end.
program nearest_neighbours
  use abut
  use support
  implicit none
  ! The second system has fewer than k particles, and the fourth is large enough to be sorted.
  integer, parameter :: sizes(4) = [12, 3, 0, 300], n = sum(sizes), k = 7
  integer, parameter :: fields = ABUT_FIELD_SHIFT + ABUT_FIELD_DISTANCE
  real(c_double), parameter :: cell(3, 3) = reshape([4, 0, 0, 1, 5, 0, -1, 1, 3], [3, 3])
  real(c_double) :: x(3, n)
  integer(c_int64_t) :: systems(n)
  type(abut_list) :: list

  call start()
  call test_one_system([.false., .false., .false.], huge(0d0))
  call test_one_system([.true., .false., .true.], 0.75d0)
  call test_a_batch_and_its_queries()
  call test_beyond_half_the_box()
  call test_ties_go_to_the_lowest_shift()
  call test_a_twin_is_a_neighbour()
  call test_rounded_fractions_are_not_the_nearest_image()
  call test_refusals()
  call list%destroy()
  call grid%destroy()

contains

  subroutine start()
    integer :: s, p

    call create_test_grid()
    call random_number(x)
    x = real(matmul(cell, x), c_float) ! Both precisions then hold the same values.
    systems = [((s, p=1, sizes(s)), s=1, 4)]
  end subroutine

  ! Checks the list's row for a point, among the particles that are `eligible`, by computing the
  ! distance to every image. `self` is the point's own particle, or 0 for a query.
  subroutine check_row(row, point, self, eligible, box, periodic, cutoff)
    integer, intent(in) :: row, self
    real(c_double), intent(in) :: point(3), box(3, 3), cutoff
    logical, intent(in) :: eligible(n), periodic(3)
    real(c_double), allocatable :: squared(:, :)
    logical, allocatable :: remains(:, :)
    integer :: shifts(3, 125), image, j, place, slot, found(2)

    allocate (squared(125, n), remains(125, n))
    do image = 1, 125
      shifts(:, image) = [(image - 1) / 25, mod((image - 1) / 5, 5), mod(image - 1, 5)] - 2
      associate (translation => matmul(box, shifts(:, image)))
        squared(image, :) = [(sum((x(:, j) - point + translation)**2), j=1, n)]
      end associate
      remains(image, :) = eligible .and. sqrt(squared(image, :)) < cutoff .and. &
                          all(shifts(:, image) == 0 .or. periodic)
      if (self > 0 .and. all(shifts(:, image) == 0)) remains(image, self) = .false.
    end do
    call check(list%lengths(row) == min(k, count(remains)), "the length of a row")
    do place = 1, k
      slot = k * (row - 1) + place
      if (place > list%lengths(row)) then
        call check(list%rows(place, row) == 0 .and. list%distance(slot) > huge(0d0), "the padding")
        cycle
      end if
      found = minloc(squared, mask=remains) ! Of equal distances, this is the lowest (j, shift).
      remains(found(1), found(2)) = .false.
      call check(list%rows(place, row) == found(2), "a neighbour")
      call check(all(list%shift(:, slot) == shifts(:, found(1))), "its shift")
      call check(abs(list%distance(slot) - sqrt(squared(found(1), found(2)))) < 1d-12, "its distance")
    end do
  end subroutine

  subroutine search(width, options)
    integer, intent(in) :: width
    type(abut_search_options), intent(in), optional :: options

    call succeeded()
    call grid%padded(list, width, error, fields=fields, options=options)
    call succeeded()
  end subroutine

  subroutine test_one_system(periodic, cutoff)
    logical, intent(in) :: periodic(3)
    real(c_double), intent(in) :: cutoff
    integer :: p

    if (cutoff < huge(cutoff)) then
      call grid%build(x, error, reach=ABUT_REACH_NEAREST, cutoff=cutoff, box=cell, periodic=periodic)
    else
      call grid%build(real(x, c_float), error, reach=ABUT_REACH_NEAREST, box=cell, periodic=periodic)
    end if
    call search(k)
    call check(all(shape(list%rows) == [k, n]), "the shape of the rows")
    call check(any(list%lengths < k) .eqv. cutoff < huge(cutoff), "only a cutoff shortens a row")
    do p = 1, n
      call check_row(p, x(:, p), p, systems > 0, cell, periodic, cutoff)
    end do
  end subroutine

  subroutine test_a_batch_and_its_queries()
    integer(c_int64_t), target :: of(5) = [1, 2, 3, 4, 4]
    real(c_double), target :: points(3, 5)
    real(c_double) :: boxes(3, 3, 4)
    type(abut_particles), target :: queries
    logical :: axes(3, 4)
    integer :: p

    boxes = spread(cell, 3, 4)
    boxes(:, :, 1) = cuboid(5, 4, 3)
    axes = spread([.true., .false., .true., .true.], 1, 3)
    call grid%build(x, error, reach=ABUT_REACH_NEAREST, systems=systems, boxes=boxes, &
                    periodic_axes=axes)
    call search(k)
    do p = 1, n
      associate (s => systems(p))
        call check_row(p, x(:, p), p, systems == s, boxes(:, :, s), axes(:, s), huge(0d0))
      end associate
    end do

    call random_number(points)
    queries = abut_particles(count=5, x=c_loc(points), systems=c_loc(of))
    call search(k, abut_search_options(queries=c_loc(queries)))
    call check(all(list%lengths == [k, 3, 0, k, k]), "the lengths of the queries' rows")
    do p = 1, 5
      associate (s => of(p))
        call check_row(p, points(:, p), 0, systems == s, boxes(:, :, s), axes(:, s), huge(0d0))
      end associate
    end do
  end subroutine

  subroutine check_first_row(j, shifts, squared)
    integer, intent(in) :: j(:), shifts(:)
    real, intent(in) :: squared(:)

    call search(size(j))
    call check(all(list%rows(:, 1) == j), "the known neighbours")
    call check(all([list%shift(:, :size(j))] == shifts), "the known shifts")
    call check(all(abs(list%distance(:size(j))**2 - squared) < 1d-12), "the known distances")
  end subroutine

  subroutine test_beyond_half_the_box()
    call grid%build(on_x([0., 1.]), error, reach=ABUT_REACH_NEAREST, box=cuboid(4, 5, 6))
    call check_first_row([2, 2, 1, 1], [0, 0, 0, -1, 0, 0, -1, 0, 0, 1, 0, 0], [1., 9., 16., 16.])
  end subroutine

  subroutine test_ties_go_to_the_lowest_shift()
    call grid%build(spread([0d0, 1d0], 1, 3), error, reach=ABUT_REACH_NEAREST, box=cuboid(2, 2, 2))
    call check_first_row(spread(2, 1, 6), &
                         [-1, -1, -1, -1, -1, 0, -1, 0, -1, -1, 0, 0, 0, -1, -1, 0, -1, 0], &
                         spread(3., 1, 6))
  end subroutine

  subroutine test_a_twin_is_a_neighbour()
    real(c_double), target :: point(3) = [1, 0, 0]
    type(abut_particles), target :: query

    call grid%build(on_x([1., 1., 3., 9.5]), error, reach=ABUT_REACH_NEAREST, box=cuboid(10, 10, 10))
    call check_first_row([2, 4], [0, 0, 0, -1, 0, 0], [0., 2.25])
    query = abut_particles(count=1, x=c_loc(point))
    call search(2, abut_search_options(queries=c_loc(query)))
    call check(all(list%rows(:, 1) == [1, 2]), "a query finds both twins")
  end subroutine

  subroutine test_rounded_fractions_are_not_the_nearest_image()
    call grid%build(reshape([0d0, 0d0, 0d0, 4d0, 1.5d0, 0d0, 0d0, 0d0, 3d0], [3, 3]), error, &
                    reach=ABUT_REACH_NEAREST, &
                    box=reshape([real(c_double) :: 10, 0, 0, 5, 4, 0, 0, 0, 10], [3, 3]))
    call check_first_row([2], [0, -1, 0], [7.25])
  end subroutine

  subroutine test_refusals()
    type(abut_verlet_list) :: verlet

    call grid%build(x, error, reach=ABUT_REACH_NEAREST)
    call succeeded()
    call grid%pairs(list, error)
    call failed(ABUT_ERROR_ARGUMENT, -1, "ABUT_LAYOUT_PADDED")
    call grid%padded(list, 0, error)
    call failed(ABUT_ERROR_ARGUMENT, -1, "at least 1")
    call grid%padded(list, 1025, error)
    call failed(ABUT_ERROR_LIMIT, -1, "1024")
    call grid%build(x, error, reach=ABUT_REACH_NEAREST, cutoff=0d0)
    call failed(ABUT_ERROR_ARGUMENT, -1, "must be above 0")
    call verlet%create(grid, error)
    call grid%update(verlet, x, error, reach=ABUT_REACH_NEAREST)
    call failed(ABUT_ERROR_ARGUMENT, -1, "ABUT_REACH_NEAREST")
    call verlet%destroy()
  end subroutine
end program
