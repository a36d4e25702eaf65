! This program compares the module with brute force. The argument is the back end: cpu or cuda.
program lists
  use abut
  use support
  implicit none
  integer, parameter :: n = 150
  real(c_double), parameter :: box(3, 3) = reshape([4, 0, 0, 1, 5, 0, -1, 1, 3], [3, 3])
  real(c_double), target :: x(3, n)
  real(c_double) :: radii(n)
  type(abut_list) :: list

  call start()
  call test_sorted_pairs([.true., .true., .true.])
  call test_sorted_pairs([.false., .true., .false.])
  call test_neighbours_and_counts()
  call test_sections_in_two_dimensions()
  call test_padded_rows_by_type(.false.)
  call test_padded_rows_by_type(.true.)
  call test_tags_through_the_c_api()
  call test_nothing()
  call test_errors()
  call test_events_through_the_c_api()
  call list%destroy()
  call grid%destroy()

contains

  subroutine start()
    call create_test_grid()
    call random_number(x)
    call random_number(radii)
    x = real(matmul(box, x), c_float) ! Both precisions then hold the same values.
    radii = real(0.1 + 0.4 * radii, c_float)
  end subroutine

  subroutine test_sorted_pairs(periodic)
    logical, intent(in) :: periodic(3)
    integer :: i, j, a, b, c, m, far(3)
    real(c_double) :: d(3)

    call grid%build(x, error, radii=radii, margin=0.125d0, box=box, periodic=periodic)
    call succeeded()
    call grid%pairs(list, error, sorted=.true., fields=ABUT_FIELD_SHIFT + ABUT_FIELD_VECTOR + &
                    ABUT_FIELD_DISTANCE + ABUT_FIELD_OVERLAP)
    call succeeded()
    far = merge(1, 0, periodic)
    m = 0
    do i = 1, n
      do j = i + 1, n
        do a = -far(1), far(1)
          do b = -far(2), far(2)
            do c = -far(3), far(3)
              d = x(:, j) - x(:, i) + matmul(box, real([a, b, c], c_double))
              if (norm2(d) >= radii(i) + radii(j) + 0.125d0) cycle
              m = m + 1
              call check_entry(m, i, j, [a, b, c], d)
            end do
          end do
        end do
      end do
    end do
    call check(m == list%count .and. m > n, "the number of pairs")
  end subroutine

  subroutine check_entry(m, i, j, shift, d)
    integer, intent(in) :: m, i, j, shift(3)
    real(c_double), intent(in) :: d(3)

    call check(m <= list%count, "a pair is missing")
    call check(list%i(m) == i .and. list%j(m) == j .and. all(list%shift(:, m) == shift), "a pair")
    call check(norm2(list%vector(:, m) - d) < 1d-12, "a vector")
    call check(abs(list%distance(m) - norm2(d)) < 1d-12, "a distance")
    call check(abs(list%overlap(m) - (radii(i) + radii(j) - norm2(d))) < 1d-12, "an overlap")
  end subroutine

  function near(points, i, cutoff) result(found)
    real(c_double), intent(in) :: points(:, :), cutoff
    integer, intent(in) :: i
    integer, allocatable :: found(:)
    integer :: j

    found = [(j, j=1, size(points, 2))]
    found = pack(found, [(j /= i .and. norm2(points(:, j) - points(:, i)) < cutoff, &
                          j=1, size(points, 2))])
  end function

  subroutine check_rows(points, cutoff)
    real(c_double), intent(in) :: points(:, :), cutoff
    integer :: i

    call grid%neighbours(list, error, sorted=.true.)
    call succeeded()
    call check(list%offsets(1) == 1 .and. .not. associated(list%i), "the form of CSR")
    do i = 1, size(points, 2)
      associate (row => list%j(list%offsets(i):list%offsets(i + 1) - 1))
        call check(size(row) == size(near(points, i, cutoff)), "the length of a row")
        call check(all(row == near(points, i, cutoff)), "a row")
      end associate
    end do
  end subroutine

  subroutine test_neighbours_and_counts()
    integer :: i

    call grid%build(real(x, c_float), error, cutoff=0.9d0)
    call succeeded()
    call check_rows(x, 0.9d0)
    call grid%counts(list, error)
    call succeeded()
    call check(all(list%counts == [(size(near(x, i, 0.9d0)), i=1, n)]), "the counts")
    call check(list%count == sum(list%counts) .and. .not. associated(list%j), "the form of counts")
    call grid%pairs(list, error, fields=ABUT_FIELD_INVOLVED)
    call succeeded()
    call check(associated(list%counts), "the counts that the involved particles imply")
  end subroutine

  subroutine test_sections_in_two_dimensions()
    call grid%build(x(1:3:2, n:1:-2), error, radii=spread(0.25d0, 1, n / 2))
    call succeeded()
    call check_rows(x(1:3:2, n:1:-2), 0.5d0)
  end subroutine

  subroutine test_nothing()
    call grid%build(x(:, :0), error, cutoff=1d0)
    call succeeded()
    call grid%pairs(list, error, fields=ABUT_FIELD_SHIFT)
    call succeeded()
    call check(list%count == 0 .and. size(list%i) == 0 .and. size(list%shift) == 0, "no particles")
  end subroutine

  subroutine test_errors()
    call grid%build(x, error, radii=radii(2:))
    call check(abut_message(error) == "radii must have one entry a particle", "short radii")
    call grid%build(transpose(x), error, cutoff=1d0)
    call check(error%status == ABUT_ERROR_ARGUMENT, "x(n, 3)")
    call grid%build(x, error, cutoff=1d0, periodic=[.true., .true., .true.])
    call check(error%status == ABUT_ERROR_ARGUMENT, "periodic axes with no box")
    call grid%build(x, error, radii=[radii(:6), -1d0, radii(8:)])
    call check(error%status == ABUT_ERROR_DATA .and. error%index == 7, "an index counts from 1")
    call check(index(abut_message(error), "radius") > 0, "the library's message")
    call grid%pairs(list, error)
    call check(error%status /= ABUT_OK .and. .not. associated(list%j), "nothing stale")
  end subroutine

  subroutine test_padded_rows_by_type(column_major)
    logical, intent(in) :: column_major
    integer, parameter :: owned = 100
    real(c_double), parameter :: cutoffs(2, 2) = reshape([1.25d0, 0.75d0, 0.75d0, 0d0], [2, 2])
    integer(c_int32_t) :: types(n), width, p, q
    integer(c_int32_t) :: row(n)
    logical :: near(n)

    types = [(1 + mod(p, 2), p=1, n)]
    call grid%build(x, error, types=types, cutoffs=cutoffs, owned=owned)
    call succeeded()
    call grid%padded(list, 1, error)
    call check(error%status == ABUT_ERROR_CAPACITY, "a width that is too small")
    width = int(error%needed)
    call grid%padded(list, width, error, filler=-7, column_major=column_major)
    call succeeded()
    call check(size(list%lengths) == owned .and. maxval(list%lengths) == width, "the rows")
    do p = 1, owned
      near = [(q /= p .and. norm2(x(:, q) - x(:, p)) < cutoffs(types(p), types(q)), q=1, n)]
      if (column_major) row(:width) = list%rows(p, :)
      if (.not. column_major) row(:width) = list%rows(:, p)
      call check(list%lengths(p) == count(near), "a padded row's length")
      call check(all(near(row(:count(near)))), "its entries")
      call check(all(row(count(near) + 1:width) == -7), "its filler")
    end do
  end subroutine

  subroutine test_tags_through_the_c_api()
    real(c_double), target :: line(2, 3) = reshape([0d0, 0d0, 0.25d0, 0d0, 0.5d0, 0d0], [2, 3])
    integer(c_int64_t), target :: ids(3) = [30, 20, 10], offsets(4) = [1, 3, 3, 3]
    integer(c_int64_t), target :: excluded(2) = [20, 10]
    integer(c_int8_t), target :: tags(2) = [0_c_int8_t, 2_c_int8_t]
    type(abut_particles) :: particles

    particles = abut_particles(count=3, dimensions=2, x=c_loc(line), ids=c_loc(ids), &
                               exclusion_offsets=c_loc(offsets), exclusion_count=2, &
                               excluded_ids=c_loc(excluded), exclusion_tags=c_loc(tags))
    call check(abut_build(grid%handle, particles, abut_reach(cutoff=1d0)) == ABUT_OK, "a build")
    call grid%pairs(list, error, sorted=.true., fields=ABUT_FIELD_TAG + ABUT_FIELD_DISTANCE32)
    call succeeded()
    call check(list%count == 2, "one pair is dropped")
    call check(all(list%tag == [2, 0]), "and one is tagged")
    call check(all(abs(list%distance32 - [0.5, 0.25]) <= 0), "float32 distances")
  end subroutine

  subroutine test_events_through_the_c_api()
    type(c_ptr) :: tracker
    type(abut_events) :: events
    integer(c_int64_t), pointer :: ids(:, :)

    call check(abut_tracker_create(grid%handle, tracker=tracker) == ABUT_OK, "a tracker")
    call grid%build(reshape([0d0, 0d0, 9d0, 0d0, 0.5d0, 0d0], [2, 3]), error, cutoff=1d0, &
                    ids=[30_c_int64_t, 20_c_int64_t, 10_c_int64_t])
    call grid%pairs(list, error)
    call succeeded()
    call check(abut_track(grid%handle, list%handle, tracker) == ABUT_OK, "tracking")
    call check(abut_tracker_fetch(tracker, events) == ABUT_OK, "fetching events")
    call c_f_pointer(events%begun_ids, ids, [2_c_int64_t, events%begun_count])
    call check(events%begun_count == 1 .and. all(ids(:, 1) == [30, 10]), "a contact began")
    call abut_tracker_destroy(tracker)
  end subroutine
end program
