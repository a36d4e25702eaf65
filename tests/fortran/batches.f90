! This program compares batches with brute force and known answers. The argument is the back end.
program batches
  use abut
  use support
  implicit none
  ! The third system is narrower than the cutoff, and the fourth is large enough to be sorted.
  integer, parameter :: sizes(6) = [20, 0, 2, 300, 15, 0], n = sum(sizes)
  real(c_double), parameter :: sides(6) = [2.5d0, 1d0, 0.75d0, 6d0, 2d0, 1d0]
  real(c_double), parameter :: cell(3, 3) = reshape([8, 0, 0, 1, 9, 0, -1, 1, 7], [3, 3]) / 8d0
  real(c_double), target :: x(3, n), boxes(3, 3, 6)
  integer(c_int64_t), target :: systems(n)
  logical :: axes(3, 6)
  integer :: types(n)
  type(abut_list) :: list

  call start()
  call test_every_layout()
  call test_shared_arguments()
  call test_types_and_radii()
  call test_sections_in_two_dimensions()
  call test_queries()
  call test_filters_through_the_c_api()
  call test_empty_systems()
  call test_periodic_and_open_systems()
  call test_an_open_axis()
  call test_bad_arguments()
  call test_bad_data()
  call list%destroy()
  call grid%destroy()

contains

  subroutine start()
    integer :: s, p

    call create_test_grid()
    call random_number(x)
    systems = [((s, p=1, sizes(s)), s=1, 6)]
    types = [(1 + mod(p, 2), p=1, n)]
    boxes = reshape([(sides(s) * cell, s=1, 6)], shape(boxes))
    do p = 1, n ! Both precisions then hold the same values.
      x(:, p) = real(matmul(boxes(:, :, systems(p)), x(:, p)), c_float)
    end do
    axes = .true.
    axes(:, 1) = [.false., .true., .false.]
    axes(:, 5) = .false.
  end subroutine

  ! Returns (i, j, shift) for each entry of the full list, in ascending order, by trying every pair
  ! and image. `reach` has an element for each pair. Queries are `points` in the systems `of`.
  function brute_force(positions, vectors, periodic, reach, points, of) result(entries)
    real(c_double), intent(in) :: positions(3, n), vectors(3, 3, 6), reach(:, :)
    logical, intent(in) :: periodic(3, 6)
    real(c_double), intent(in), optional :: points(:, :)
    integer(c_int64_t), intent(in), optional :: of(:)
    integer, allocatable :: entries(:, :)
    integer :: i, j, image, m, shift(3)
    integer(c_int64_t) :: s
    real(c_double) :: from(3)

    allocate (entries(5, 20000))
    m = 0
    do i = 1, size(reach, 1)
      from = positions(:, i)
      s = systems(i)
      if (present(points)) from = points(:, i)
      if (present(of)) s = of(i)
      do j = 1, n
        if (systems(j) /= s) cycle
        do image = 0, 7**3 - 1
          shift = [image / 49, mod(image / 7, 7), mod(image, 7)] - 3
          if (any(shift /= 0 .and. .not. periodic(:, s))) cycle
          if (i == j .and. all(shift == 0) .and. .not. present(points)) cycle
          if (sum((positions(:, j) - from + matmul(vectors(:, :, s), shift))**2) >= reach(i, j)**2) &
            cycle
          m = m + 1
          entries(:, m) = [i, j, shift]
        end do
      end do
    end do
    entries = entries(:, :m)
    call check(m > size(reach, 1), "the scene has pairs")
  end function

  function uniform(cutoff, rows) result(reach)
    real(c_double), intent(in) :: cutoff
    integer, intent(in) :: rows
    real(c_double) :: reach(rows, n)

    reach = cutoff
  end function

  ! `of` holds the system of each row.
  subroutine check_system_offsets(rows, of)
    integer, intent(in) :: rows(:)
    integer(c_int64_t), intent(in) :: of(:)
    integer :: s

    call check(size(list%system_offsets) == 7, "the number of system offsets")
    call check(all(list%system_offsets == [(1 + count(of(rows) < s), s=1, 7)]), "the system offsets")
  end subroutine

  subroutine check_pairs(entries, of, options)
    integer, intent(in) :: entries(:, :)
    integer(c_int64_t), intent(in) :: of(:)
    type(abut_search_options), intent(in), optional :: options

    call succeeded()
    call grid%pairs(list, error, full=.true., sorted=.true., fields=ABUT_FIELD_SHIFT, options=options)
    call succeeded()
    call check(list%count == size(entries, 2), "the number of pairs")
    call check(all(list%i == entries(1, :)) .and. all(list%j == entries(2, :)), "the pairs")
    call check(all(list%shift == entries(3:, :)), "the shifts")
    call check_system_offsets(entries(1, :), of)
  end subroutine

  subroutine test_every_layout()
    integer, allocatable :: entries(:, :)
    integer :: lengths(n), p

    allocate (entries, source=brute_force(x, boxes, axes, uniform(1d0, n)))
    lengths = [(count(entries(1, :) == p), p=1, n)]
    call check(any(entries(1, :) == entries(2, :)), "a particle pairs with its own image")
    call grid%build(x, error, cutoff=1d0, systems=systems, boxes=boxes, periodic_axes=axes)
    call check_pairs(entries, systems)

    call grid%pairs(list, error)
    call succeeded()
    call check(2 * list%count == size(entries, 2), "a half list")
    call check(all(systems(list%i(2:)) >= systems(list%i(:list%count - 1))), "its order of systems")
    call check_system_offsets(list%i, systems)

    call grid%neighbours(list, error, sorted=.true.)
    call succeeded()
    call check(all(list%offsets(2:) - list%offsets(:n) == lengths), "the rows of CSR")
    call check(all(list%j == entries(2, :)), "the entries of CSR")
    call check_system_offsets(entries(1, :), systems)

    call grid%padded(list, maxval(lengths), error, sorted=.true.)
    call succeeded()
    call check(all(list%lengths == lengths), "the lengths of padded rows")
    call check(all(pack(list%rows, list%rows > 0) == entries(2, :)), "padded rows")
    call check(.not. associated(list%system_offsets), "padded rows have no system offsets")

    call grid%counts(list, error)
    call succeeded()
    call check(all(list%counts == lengths), "the counts")
  end subroutine

  subroutine test_shared_arguments()
    logical, parameter :: slab(3) = [.true., .true., .false.]

    call grid%build(real(x, c_float), error, cutoff=1d0, systems=systems, boxes=boxes)
    call check_pairs(brute_force(x, boxes, axes .or. .true., uniform(1d0, n)), systems)
    call grid%build(x, error, cutoff=1d0, systems=systems, boxes=boxes, periodic=slab)
    call check_pairs(brute_force(x, boxes, spread(slab, 2, 6), uniform(1d0, n)), systems)
    call grid%build(x, error, cutoff=1d0, systems=systems, box=4 * cell, periodic_axes=axes)
    call check_pairs(brute_force(x, spread(4 * cell, 3, 6), axes, uniform(1d0, n)), systems)
  end subroutine

  subroutine test_types_and_radii()
    real(c_double), parameter :: cutoffs(2, 2) = reshape([1.25d0, 0.75d0, 0.75d0, 0d0], [2, 2])
    real(c_double) :: radii(n)

    call grid%build(x, error, types=types, cutoffs=cutoffs, systems=systems, boxes=boxes, &
                    periodic_axes=axes)
    call check_pairs(brute_force(x, boxes, axes, cutoffs(types, types)), systems)
    radii = 0.125d0 + 0.25d0 * types
    call grid%build(x, error, radii=radii, systems=systems, boxes=boxes, periodic_axes=axes)
    call check_pairs(brute_force(x, boxes, axes, spread(radii, 1, n) + spread(radii, 2, n)), systems)
  end subroutine

  subroutine test_sections_in_two_dimensions()
    real(c_double) :: flat(3, n)
    integer(c_int64_t) :: table(2, n)
    logical :: flat_axes(3, 6)

    flat = x
    flat(3, :) = 0
    flat_axes = axes
    flat_axes(3, :) = .false.
    table = reshape([(-systems), systems], [2, n], order=[2, 1])
    call grid%build(x(:2, :), error, cutoff=0.5d0, systems=table(2, :), boxes=boxes(:2, :2, :), &
                    periodic_axes=axes(:2, :))
    call check_pairs(brute_force(flat, boxes, flat_axes, uniform(0.5d0, n)), systems)
  end subroutine

  subroutine test_queries()
    integer(c_int64_t), target :: of(7) = [1, 1, 2, 3, 4, 4, 6]
    real(c_double), target :: points(3, 7)
    type(abut_particles), target :: queries

    call random_number(points)
    queries = abut_particles(count=7, x=c_loc(points), systems=c_loc(of))
    call grid%build(x, error, cutoff=1d0, systems=systems, boxes=boxes, periodic_axes=axes)
    call check_pairs(brute_force(x, boxes, axes, uniform(1d0, 7), points, of), of, &
                     abut_search_options(queries=c_loc(queries)))
  end subroutine

  subroutine test_filters_through_the_c_api()
    integer(c_int64_t), target :: bodies(n)
    type(abut_particles) :: particles

    bodies = types
    particles = abut_particles(count=n, x=c_loc(x), bodies=c_loc(bodies), systems=c_loc(systems), &
                               system_count=6, boxes=c_loc(boxes), periodic=ABUT_PERIODIC_XYZ)
    call grid%build(x, error, cutoff=1d0)
    call check(abut_build(grid%handle, particles, abut_reach(cutoff=1d0)) == ABUT_OK, "a build")
    call grid%pairs(list, error)
    call succeeded()
    call check(.not. associated(list%system_offsets), "offsets of an unknown number of systems")
    grid%system_count = particles%system_count
    call check_pairs(brute_force(x, boxes, axes .or. .true., &
                                 merge(0d0, 1d0, spread(types, 1, n) == spread(types, 2, n))), systems)
  end subroutine

  subroutine test_empty_systems()
    integer(c_int64_t), parameter :: occupied(4) = [1, 1, 3, 3]
    integer(c_int64_t), target :: each(4) = [1, 2, 3, 4]
    real(c_double), target :: origins(3, 4) = 0
    type(abut_particles), target :: queries

    call grid%build(on_x([0., 0.5, 0., 0.25]), error, cutoff=1d0, systems=occupied, system_count=4)
    call succeeded()
    call grid%pairs(list, error)
    call succeeded()
    call check(list%count == 2 .and. all(list%i == [1, 3]) .and. all(list%j == [2, 4]), "two pairs")
    call check(all(list%system_offsets == [1, 2, 2, 3, 3]), "the offsets of empty systems")
    queries = abut_particles(count=4, x=c_loc(origins), systems=c_loc(each))
    call grid%counts(list, error, abut_search_options(queries=c_loc(queries)))
    call succeeded()
    call check(all(list%counts == [2, 0, 2, 0]), "a query in each system")

    call grid%build(origins, error, cutoff=1d0, systems=occupied)
    call grid%pairs(list, error)
    call check(size(list%system_offsets) == 4, "the highest system is the last by default")
    call grid%build(x(:, :0), error, cutoff=1d0, systems=systems(:0), boxes=boxes)
    call check_pairs(reshape([integer ::], [5, 0]), systems)
    call grid%build(x, error, cutoff=1d0)
    call grid%pairs(list, error)
    call succeeded()
    call check(grid%system_count == 0 .and. .not. associated(list%system_offsets), "no batch")
  end subroutine

  subroutine check_only_pair(shift)
    integer, intent(in) :: shift(3)

    call succeeded()
    call grid%pairs(list, error, fields=ABUT_FIELD_SHIFT)
    call succeeded()
    call check(list%count == 1, "only one pair")
    call check(list%i(1) == 1 .and. list%j(1) == 2 .and. all(list%shift(:, 1) == shift), "that pair")
  end subroutine

  subroutine test_periodic_and_open_systems()
    real(c_double) :: cubes(3, 3, 3)

    cubes = spread(cuboid(4, 4, 4), 3, 3)
    cubes(:, :, 3) = cuboid(8, 8, 8)
    call grid%build(on_x([0.25, 3.75, 0.25, 3.75, 0.25, 3.75]), error, cutoff=1d0, &
                    systems=[integer(c_int64_t) :: 1, 1, 2, 2, 3, 3], boxes=cubes, &
                    periodic_axes=spread([.true., .false., .true.], 1, 3))
    call check_only_pair([-1, 0, 0])
  end subroutine

  subroutine test_an_open_axis()
    call grid%build(cshift(on_x([-0.25, 0.25, 0.25, 4.5]), 1), error, cutoff=1d0, &
                    systems=[integer(c_int64_t) :: 1, 1, 2, 2], box=cuboid(4, 4, 4), &
                    periodic=[.true., .true., .false.])
    call check_only_pair([0, 0, 0])
  end subroutine

  subroutine refused(words)
    character(*), intent(in) :: words

    call failed(ABUT_ERROR_ARGUMENT, -1, words)
  end subroutine

  subroutine test_bad_arguments()
    call grid%build(x, error, cutoff=1d0, systems=systems, boxes=boxes, periodic_axes=axes)
    call grid%build(x, error, cutoff=1d0, systems=systems(2:))
    call refused("systems must have one entry a particle")
    call grid%build(x, error, cutoff=1d0, boxes=boxes)
    call refused("need systems")
    call grid%build(x, error, cutoff=1d0, systems=systems, system_count=0)
    call refused("at least one system")
    call grid%build(x, error, cutoff=1d0, systems=systems, system_count=7, boxes=boxes)
    call refused("boxes must have the shape")
    call grid%build(x, error, cutoff=1d0, systems=systems, boxes=boxes(:2, :2, :))
    call refused("boxes must have the shape")
    call grid%build(x, error, cutoff=1d0, systems=systems, boxes=boxes, periodic_axes=axes(:, 2:))
    call refused("periodic_axes must have the shape")
    call grid%build(x, error, cutoff=1d0, systems=systems, periodic_axes=axes)
    call refused("periodic_axes needs box or boxes")
    call grid%build(x, error, cutoff=1d0, systems=systems, box=cell, boxes=boxes)
    call refused("box or boxes, not both")
    call grid%build(x, error, cutoff=1d0, systems=systems, box=cell, periodic=axes(:, 1), &
                    periodic_axes=axes)
    call refused("periodic or periodic_axes, not both")
    call grid%build(x, error, cutoff=-1d0, systems=systems, system_count=9)
    call refused("cutoff")
    call grid%reorder(x, error)
    call refused("batch")

    error = abut_error() ! A refusal leaves the earlier build, with its number of systems.
    call check_pairs(brute_force(x, boxes, axes, uniform(1d0, n)), systems)
  end subroutine

  subroutine test_bad_data()
    use, intrinsic :: ieee_arithmetic, only: ieee_quiet_nan, ieee_value
    real(c_double) :: bad_x(3, n), bad_boxes(3, 3, 6)

    call grid%build(on_x([0., 0.5, 8., 0.75]), error, cutoff=1d0, &
                    systems=[integer(c_int64_t) :: 1, 2, 1, 2])
    call failed(ABUT_ERROR_DATA, 3, "sort a batch by system")
    call grid%build(x, error, cutoff=1d0, systems=systems - 1)
    call failed(ABUT_ERROR_DATA, 1, "its system is not one of the batch's")
    call grid%build(x, error, cutoff=1d0, systems=systems, boxes=boxes(:, :, :3))
    call failed(ABUT_ERROR_DATA, 23, "its system is not one of the batch's")
    bad_x = x
    bad_x(2, 22) = ieee_value(0d0, ieee_quiet_nan)
    call grid%build(bad_x, error, cutoff=1d0, systems=systems, boxes=boxes)
    call failed(ABUT_ERROR_DATA, 22, "particle 22, in system 3")
    bad_boxes = boxes
    bad_boxes(:, 2, 4) = 0
    call grid%build(x, error, cutoff=1d0, systems=systems, boxes=bad_boxes)
    call failed(ABUT_ERROR_DATA, 4, "system 4: the periodic box is flat")
    call grid%pairs(list, error)
    call check(error%status /= ABUT_OK .and. .not. associated(list%system_offsets), "nothing stale")
  end subroutine
end program
