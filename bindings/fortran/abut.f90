! This module takes x(3, n), and gives lists that count from 1, in host memory on every back end.
! It also exports the whole C API, which works on the `handle` of a grid or a list.
module abut
  use abut_c
  use abut_arguments
  use abut_lists
  implicit none
  private :: create_grid, destroy_grid, prepare_list, build_float32, build_float64, build_any
  private :: find_pairs, find_neighbours, find_counts, search, associate_arrays, bit_if, refuse
  private :: create_verlet_list, destroy_verlet_list, update_float32, update_float64, update_list
  private :: track, forget_arrays, reorder_float32, reorder_float64, reorder_int32, reorder_int64
  private :: reorder_any, find_padded, non_null, is_on_device, describe_particles
  private :: describe_batch, count_systems, periodic_bits, packed_arrays

  ! A Verlet list has a skin, and grid%update keeps it valid. Its arrays last until the next update.
  type, extends(abut_list) :: abut_verlet_list
    type(c_ptr) :: tracker = c_null_ptr
    integer(c_int64_t) :: rebuilds = 0
    ! The caller writes these two, which have a column and a flag for each entry.
    real(c_double), pointer, contiguous :: history(:, :) => null()
    logical(c_bool), pointer, contiguous :: contacts(:) => null()
    ! grid%track sets the events.
    integer(c_int64_t), pointer, contiguous :: begun(:) => null(), begun_ids(:, :) => null()
    integer(c_int64_t), pointer, contiguous :: ended(:) => null(), ended_ids(:, :) => null()
    type(abut_tracker_options), private :: tracking
  contains
    procedure :: create => create_verlet_list
    procedure :: destroy => destroy_verlet_list
  end type

  type :: abut_grid
    type(c_ptr) :: handle = c_null_ptr
    ! A build sets the number of systems, which is 0 with no batch. It sizes list%system_offsets, so
    ! a caller that builds a batch with abut_build must set it too.
    integer(c_int64_t) :: system_count = 0
  contains
    procedure :: create => create_grid
    procedure :: destroy => destroy_grid
    procedure, private :: build_float32, build_float64
    generic :: build => build_float32, build_float64
    procedure :: pairs => find_pairs
    procedure :: neighbours => find_neighbours
    procedure :: padded => find_padded
    procedure :: counts => find_counts
    procedure, private :: update_float32, update_float64
    generic :: update => update_float32, update_float64
    procedure :: track
    procedure, private :: reorder_float32, reorder_float64, reorder_int32, reorder_int64
    generic :: reorder => reorder_float32, reorder_float64, reorder_int32, reorder_int64
  end type

contains

  function abut_message(error) result(message)
    type(abut_error), intent(in) :: error
    character(:), allocatable :: message
    character(size(error%message)) :: padded

    padded = transfer(error%message, padded)
    message = padded(:index(padded, c_null_char) - 1)
  end function

  ! The index base is 1, whatever `options` says.
  subroutine create_grid(grid, error, options)
    class(abut_grid), intent(inout) :: grid
    type(abut_error), intent(out) :: error
    type(abut_grid_options), intent(in), optional :: options
    type(abut_grid_options) :: chosen

    call grid%destroy()
    if (present(options)) chosen = options
    chosen%index_base = 1
    if (abut_grid_create(chosen, grid%handle, error) /= ABUT_OK) return
  end subroutine

  subroutine destroy_grid(grid)
    class(abut_grid), intent(inout) :: grid

    call abut_grid_destroy(grid%handle)
    grid%handle = c_null_ptr
    grid%system_count = 0
  end subroutine

  ! x is (3, n) or (2, n). The columns of `box` are the box vectors, and with a box every axis is
  ! periodic unless `periodic` says otherwise. `reach` is one of ABUT_REACH_*. `types` count from
  ! 1, and index `cutoffs`. The particles after the first `owned` are ghosts, and have no rows.
  ! With ABUT_REACH_NEAREST the cutoff is optional, and grid%padded gives the nearest neighbours.
  ! `systems` makes a batch, and counts from 1. `boxes` and `periodic_axes` may then stand in place
  ! of `box` and `periodic`, with the system as their last index.
  subroutine build_float64(grid, x, error, cutoff, radii, margin, box, periodic, reach, ids, &
                           types, cutoffs, owned, systems, system_count, boxes, periodic_axes)
    class(abut_grid), intent(inout) :: grid
    real(c_double), intent(in), contiguous, target :: x(:, :)
    type(abut_error), intent(out) :: error
    real(c_double), intent(in), optional, contiguous, target :: radii(:)
    real(c_double), intent(in), optional :: cutoff, margin, box(:, :)
    logical, intent(in), optional :: periodic(:)
    integer(c_int32_t), intent(in), optional :: reach
    integer(c_int64_t), intent(in), optional :: ids(:)
    integer(c_int32_t), intent(in), optional :: types(:), owned
    real(c_double), intent(in), optional :: cutoffs(:, :)
    integer(c_int64_t), intent(in), optional :: systems(:)
    integer(c_int32_t), intent(in), optional :: system_count
    real(c_double), intent(in), optional :: boxes(:, :, :)
    logical, intent(in), optional :: periodic_axes(:, :)

    call build_any(grid, ABUT_FLOAT64, x, error, cutoff, radii, margin, box, periodic, reach, ids, &
                   types, cutoffs, owned, systems, system_count, boxes, periodic_axes)
  end subroutine

  ! The reach and the box stay in double precision, in which the pair rule takes them.
  subroutine build_float32(grid, x, error, cutoff, radii, margin, box, periodic, reach, ids, &
                           types, cutoffs, owned, systems, system_count, boxes, periodic_axes)
    class(abut_grid), intent(inout) :: grid
    real(c_float), intent(in), contiguous, target :: x(:, :)
    type(abut_error), intent(out) :: error
    real(c_float), intent(in), optional, contiguous, target :: radii(:)
    real(c_double), intent(in), optional :: cutoff, margin, box(:, :)
    logical, intent(in), optional :: periodic(:)
    integer(c_int32_t), intent(in), optional :: reach
    integer(c_int64_t), intent(in), optional :: ids(:)
    integer(c_int32_t), intent(in), optional :: types(:), owned
    real(c_double), intent(in), optional :: cutoffs(:, :)
    integer(c_int64_t), intent(in), optional :: systems(:)
    integer(c_int32_t), intent(in), optional :: system_count
    real(c_double), intent(in), optional :: boxes(:, :, :)
    logical, intent(in), optional :: periodic_axes(:, :)

    call build_any(grid, ABUT_FLOAT32, x, error, cutoff, radii, margin, box, periodic, reach, ids, &
                   types, cutoffs, owned, systems, system_count, boxes, periodic_axes)
  end subroutine

  ! Builds the grid, or updates `list` if that is given.
  subroutine build_any(grid, real_type, x, error, cutoff, radii, margin, box, periodic, reach, &
                       ids, types, cutoffs, owned, systems, system_count, boxes, periodic_axes, &
                       list)
    class(abut_grid), intent(inout) :: grid
    integer(c_int32_t), intent(in) :: real_type
    type(*), intent(in), target :: x(:, :)
    type(abut_error), intent(inout) :: error
    type(*), intent(in), optional, target :: radii(:)
    real(c_double), intent(in), optional :: cutoff, margin, box(:, :)
    logical, intent(in), optional :: periodic(:)
    integer(c_int32_t), intent(in), optional :: reach
    integer(c_int64_t), intent(in), optional :: ids(:)
    integer(c_int32_t), intent(in), optional :: types(:), owned
    real(c_double), intent(in), optional :: cutoffs(:, :)
    integer(c_int64_t), intent(in), optional :: systems(:)
    integer(c_int32_t), intent(in), optional :: system_count
    real(c_double), intent(in), optional :: boxes(:, :, :)
    logical, intent(in), optional :: periodic_axes(:, :)
    type(abut_verlet_list), intent(inout), optional :: list
    type(abut_particles) :: particles
    type(abut_reach) :: rule
    type(packed_arrays), target :: packed
    logical :: is_nearest

    is_nearest = .false.
    if (present(reach)) is_nearest = reach == ABUT_REACH_NEAREST
    if (.not. (present(cutoff) .or. present(radii) .or. present(cutoffs) .or. is_nearest)) &
      call refuse(error, "give a cutoff or radii")
    if (is_nearest .and. present(cutoff)) then ! The library would take 0 for no cutoff.
      if (cutoff <= 0) call refuse(error, "a cutoff of the nearest neighbours must be above 0")
    end if
    if (present(box) .and. present(boxes)) call refuse(error, "give box or boxes, not both")
    if (present(periodic) .and. present(periodic_axes)) &
      call refuse(error, "give periodic or periodic_axes, not both")
    if (present(types) .neqv. present(cutoffs)) call refuse(error, "types and cutoffs go together")
    if (present(cutoffs)) then
      if (size(cutoffs, 1) /= size(cutoffs, 2) .or. size(cutoffs) == 0) &
        call refuse(error, "cutoffs must have a row and a column a type")
    end if
    if (present(radii)) then ! gfortran 12 reads an absent type(*) array that is passed on.
      call describe_particles(particles, packed, real_type, x, error, radii, box, periodic, ids, owned)
    else
      call describe_particles(particles, packed, real_type, x, error, box=box, periodic=periodic, &
                              ids=ids, owned=owned)
    end if
    if (present(types)) then
      if (size(types) /= size(x, 2)) call refuse(error, "types must have one entry a particle")
      packed%types = types
      if (size(types) > 0) particles%types = c_loc(packed%types)
    end if
    if (present(systems)) then
      if (present(boxes) .and. .not. present(periodic)) particles%periodic = ABUT_PERIODIC_XYZ
      call describe_batch(particles, packed, systems, error, system_count, boxes, periodic_axes)
    else if (present(system_count) .or. present(boxes) .or. present(periodic_axes)) then
      call refuse(error, "system_count, boxes and periodic_axes need systems")
    end if
    if (error%status /= ABUT_OK) return

    if (present(cutoff)) rule = abut_reach(kind=ABUT_REACH_CUTOFF, cutoff=cutoff)
    if (present(cutoffs)) then
      packed%cutoffs = cutoffs
      rule%cutoffs = c_loc(packed%cutoffs)
      rule%type_count = size(cutoffs, 1)
    end if
    if (present(margin)) rule%margin = margin
    if (present(reach)) rule%kind = reach
    if (present(list)) then
      call update_list(grid, particles, rule, list, error)
    else
      if (abut_build(grid%handle, particles, rule, error) /= ABUT_OK) return
      grid%system_count = particles%system_count
    end if
  end subroutine

  ! Sets i and j: a half list unless `full`. `fields` is a sum of ABUT_FIELD_*.
  subroutine find_pairs(grid, list, error, full, sorted, fields, options)
    class(abut_grid), intent(inout) :: grid
    type(abut_list), intent(inout) :: list
    type(abut_error), intent(out) :: error
    logical, intent(in), optional :: full, sorted
    integer(c_int32_t), intent(in), optional :: fields
    type(abut_search_options), intent(in), optional :: options

    call search(grid, list, error, ABUT_LAYOUT_PAIRS, &
                bit_if(full, .false., ABUT_LIST_FULL) + bit_if(sorted, .false., ABUT_LIST_SORTED), &
                fields, options)
  end subroutine

  ! Sets offsets and j: a full list unless `full` is false.
  subroutine find_neighbours(grid, list, error, full, sorted, fields, options)
    class(abut_grid), intent(inout) :: grid
    type(abut_list), intent(inout) :: list
    type(abut_error), intent(out) :: error
    logical, intent(in), optional :: full, sorted
    integer(c_int32_t), intent(in), optional :: fields
    type(abut_search_options), intent(in), optional :: options

    call search(grid, list, error, ABUT_LAYOUT_CSR, &
                bit_if(full, .true., ABUT_LIST_FULL) + bit_if(sorted, .false., ABUT_LIST_SORTED), &
                fields, options)
  end subroutine

  ! Sets rows and lengths: a full list unless `full` is false. The filler is 0 by default. If a row
  ! does not fit, error%needed is the width that it takes. After a build with ABUT_REACH_NEAREST,
  ! each row holds its `width` nearest neighbours instead, nearest first.
  subroutine find_padded(grid, list, width, error, filler, column_major, full, sorted, fields, &
                         options)
    class(abut_grid), intent(inout) :: grid
    type(abut_list), intent(inout) :: list
    integer(c_int32_t), intent(in) :: width
    type(abut_error), intent(out) :: error
    integer(c_int32_t), intent(in), optional :: filler, fields
    logical, intent(in), optional :: column_major, full, sorted
    type(abut_search_options), intent(in), optional :: options

    call search(grid, list, error, ABUT_LAYOUT_PADDED, &
                bit_if(full, .true., ABUT_LIST_FULL) + bit_if(sorted, .false., ABUT_LIST_SORTED) + &
                bit_if(column_major, .false., ABUT_LIST_COLUMN_MAJOR), fields, options, width, filler)
  end subroutine

  ! Sets counts alone, and `count` to their sum.
  subroutine find_counts(grid, list, error, options)
    class(abut_grid), intent(inout) :: grid
    type(abut_list), intent(inout) :: list
    type(abut_error), intent(out) :: error
    type(abut_search_options), intent(in), optional :: options

    call search(grid, list, error, ABUT_LAYOUT_COUNTS, ABUT_LIST_FULL, ABUT_FIELD_COUNTS, options)
  end subroutine

  subroutine search(grid, list, error, layout, flags, fields, options, width, filler)
    class(abut_grid), intent(inout) :: grid
    type(abut_list), intent(inout) :: list
    type(abut_error), intent(inout) :: error
    integer(c_int32_t), intent(in) :: layout, flags
    integer(c_int32_t), intent(in), optional :: fields, width, filler
    type(abut_search_options), intent(in), optional :: options
    type(abut_result_options) :: wanted
    type(abut_pairs) :: found

    wanted = abut_result_options(layout=layout, flags=flags)
    if (present(fields)) wanted%fields = fields
    if (present(width)) wanted%width = width
    if (present(filler)) wanted%filler = filler
    if (prepare_list(list, grid%handle, wanted, error) /= ABUT_OK) return
    if (abut_search(grid%handle, options, list%handle, error) /= ABUT_OK) return
    if (abut_result_fetch(list%handle, found, error) /= ABUT_OK) return
    call associate_arrays(list, found)
    if (c_associated(found%system_offsets) .and. grid%system_count > 0) &
      call c_f_pointer(found%system_offsets, list%system_offsets, [grid%system_count + 1])
  end subroutine

  ! Makes a half list of pairs unless `layout` or `full` says otherwise. It keeps `history` numbers
  ! for each pair, of which the first `signed` change sign when i and j change places. `events` is
  ! ABUT_TRACK_TOUCHING or ABUT_TRACK_REPORTED. ABUT_LAYOUT_PADDED needs a `width`.
  subroutine create_verlet_list(list, grid, error, layout, full, sorted, fields, history, signed, &
                                events, width)
    class(abut_verlet_list), intent(inout) :: list
    type(abut_grid), intent(in) :: grid
    type(abut_error), intent(out) :: error
    integer(c_int32_t), intent(in), optional :: layout, fields, history, signed, events, width
    logical, intent(in), optional :: full, sorted
    type(abut_result_options) :: options

    call list%destroy()
    associate (tracking => list%tracking)
      options = abut_result_options(flags=bit_if(full, .false., ABUT_LIST_FULL) + &
                                    bit_if(sorted, .false., ABUT_LIST_SORTED))
      tracking = abut_tracker_options(flags=ABUT_TRACK_UPDATES)
      if (present(layout)) options%layout = layout
      if (present(width)) options%width = width
      if (present(fields)) options%fields = fields
      if (present(history)) tracking%row_bytes = history * c_sizeof(0.0_c_double)
      if (present(signed)) tracking%signed_count = signed
      if (present(events)) tracking%flags = ior(tracking%flags, events)
      if (iand(tracking%flags, ABUT_TRACK_TOUCHING) /= 0) &
        options%fields = ior(options%fields, ABUT_FIELD_TOUCHING)
      if (tracking%row_bytes > 0 .or. iand(tracking%flags, ABUT_TRACK_REPORTED) /= 0) then
        if (is_on_device(grid%handle)) call refuse(error, "history and reported contacts need a CPU grid")
        if (error%status /= ABUT_OK) return
      end if
      if (present(history) .or. present(signed) .or. present(events)) then
        if (abut_tracker_create(grid%handle, tracking, list%tracker, error) /= ABUT_OK) return
      end if
      if (prepare_list(list%abut_list, grid%handle, options, error) /= ABUT_OK) return
    end associate
  end subroutine

  subroutine destroy_verlet_list(list)
    class(abut_verlet_list), intent(inout) :: list

    call forget_arrays(list)
    call list%abut_list%destroy()
    call abut_tracker_destroy(list%tracker)
    list%tracker = c_null_ptr
    list%rebuilds = 0
  end subroutine

  subroutine forget_arrays(list)
    class(abut_verlet_list), intent(inout) :: list

    call associate_arrays(list, abut_pairs())
    nullify (list%history, list%contacts, list%begun, list%begun_ids, list%ended, list%ended_ids)
  end subroutine

  ! Rebuilds the list if a pair could be missing. The arguments are a build's, and the margin is the
  ! skin.
  subroutine update_float64(grid, list, x, error, cutoff, radii, margin, box, periodic, reach, &
                            ids, types, cutoffs, owned)
    class(abut_grid), intent(inout) :: grid
    type(abut_verlet_list), intent(inout) :: list
    real(c_double), intent(in), contiguous, target :: x(:, :)
    type(abut_error), intent(out) :: error
    real(c_double), intent(in), optional, contiguous, target :: radii(:)
    real(c_double), intent(in), optional :: cutoff, margin, box(:, :)
    logical, intent(in), optional :: periodic(:)
    integer(c_int32_t), intent(in), optional :: reach
    integer(c_int64_t), intent(in), optional :: ids(:)
    integer(c_int32_t), intent(in), optional :: types(:), owned
    real(c_double), intent(in), optional :: cutoffs(:, :)

    call forget_arrays(list)
    call build_any(grid, ABUT_FLOAT64, x, error, cutoff, radii, margin, box, periodic, reach, ids, &
                   types, cutoffs, owned, list=list)
  end subroutine

  subroutine update_float32(grid, list, x, error, cutoff, radii, margin, box, periodic, reach, &
                            ids, types, cutoffs, owned)
    class(abut_grid), intent(inout) :: grid
    type(abut_verlet_list), intent(inout) :: list
    real(c_float), intent(in), contiguous, target :: x(:, :)
    type(abut_error), intent(out) :: error
    real(c_float), intent(in), optional, contiguous, target :: radii(:)
    real(c_double), intent(in), optional :: cutoff, margin, box(:, :)
    logical, intent(in), optional :: periodic(:)
    integer(c_int32_t), intent(in), optional :: reach
    integer(c_int64_t), intent(in), optional :: ids(:)
    integer(c_int32_t), intent(in), optional :: types(:), owned
    real(c_double), intent(in), optional :: cutoffs(:, :)

    call forget_arrays(list)
    call build_any(grid, ABUT_FLOAT32, x, error, cutoff, radii, margin, box, periodic, reach, ids, &
                   types, cutoffs, owned, list=list)
  end subroutine

  subroutine update_list(grid, particles, rule, list, error)
    class(abut_grid), intent(inout) :: grid
    type(abut_particles), intent(in) :: particles
    type(abut_reach), intent(in) :: rule
    type(abut_verlet_list), intent(inout) :: list
    type(abut_error), intent(inout) :: error
    type(abut_pairs) :: found
    type(abut_events) :: events

    if (abut_update(grid%handle, particles, rule, result=list%handle, tracker=list%tracker, &
                    error=error) /= ABUT_OK) return
    if (abut_result_fetch(list%handle, found, error) /= ABUT_OK) return
    call associate_arrays(list, found)
    list%rebuilds = found%rebuilds
    if (.not. c_associated(list%tracker)) return
    if (abut_tracker_view(list%tracker, events, error) /= ABUT_OK) return
    if (list%tracking%row_bytes > 0) &
      call c_f_pointer(non_null(events%history), list%history, &
                       [list%tracking%row_bytes / c_sizeof(0.0_c_double), list%count])
    if (iand(list%tracking%flags, ABUT_TRACK_REPORTED) /= 0) &
      call c_f_pointer(non_null(events%contacts), list%contacts, [list%count])
  end subroutine

  ! Sets the list's events: the contacts that have begun and ended since the previous call.
  subroutine track(grid, list, error)
    class(abut_grid), intent(inout) :: grid
    type(abut_verlet_list), intent(inout) :: list
    type(abut_error), intent(out) :: error
    type(abut_events) :: events

    nullify (list%begun, list%begun_ids, list%ended, list%ended_ids)
    if (.not. c_associated(list%tracker)) call refuse(error, "create the list with `events`")
    if (error%status /= ABUT_OK) return
    if (abut_track(grid%handle, list%handle, list%tracker, error) /= ABUT_OK) return
    if (abut_tracker_fetch(list%tracker, events, error) /= ABUT_OK) return
    call c_f_pointer(non_null(events%begun), list%begun, [events%begun_count])
    call c_f_pointer(non_null(events%begun_ids), list%begun_ids, [2_c_int64_t, events%begun_count])
    call c_f_pointer(non_null(events%ended), list%ended, [events%ended_count])
    call c_f_pointer(non_null(events%ended_ids), list%ended_ids, [2_c_int64_t, events%ended_count])
  end subroutine

  ! Puts an array in the cell order of the latest build or update. Its last index is the particle.
  subroutine reorder_float64(grid, array, error)
    class(abut_grid), intent(inout) :: grid
    real(c_double), intent(inout), contiguous, target :: array(..)
    type(abut_error), intent(out) :: error

    call reorder_any(grid, array, storage_size(array) / 8, error)
  end subroutine

  subroutine reorder_float32(grid, array, error)
    class(abut_grid), intent(inout) :: grid
    real(c_float), intent(inout), contiguous, target :: array(..)
    type(abut_error), intent(out) :: error

    call reorder_any(grid, array, storage_size(array) / 8, error)
  end subroutine

  subroutine reorder_int32(grid, array, error)
    class(abut_grid), intent(inout) :: grid
    integer(c_int32_t), intent(inout), contiguous, target :: array(..)
    type(abut_error), intent(out) :: error

    call reorder_any(grid, array, storage_size(array) / 8, error)
  end subroutine

  subroutine reorder_int64(grid, array, error)
    class(abut_grid), intent(inout) :: grid
    integer(c_int64_t), intent(inout), contiguous, target :: array(..)
    type(abut_error), intent(out) :: error

    call reorder_any(grid, array, storage_size(array) / 8, error)
  end subroutine

  subroutine reorder_any(grid, array, number_bytes, error)
    class(abut_grid), intent(inout) :: grid
    type(*), intent(inout), contiguous, target :: array(..)
    integer, intent(in) :: number_bytes
    type(abut_error), intent(inout) :: error
    type(abut_cells) :: cells
    type(abut_particle_array) :: described
    integer(c_int64_t) :: particles

    if (abut_grid_cells(grid%handle, cells, error) /= ABUT_OK) return
    particles = -1
    if (rank(array) > 0) particles = size(array, rank(array), c_int64_t)
    if (is_on_device(grid%handle)) call refuse(error, "reordering host arrays needs a CPU grid")
    if (particles /= cells%count) call refuse(error, "the array's last index must be the particle")
    if (error%status /= ABUT_OK .or. size(array, kind=c_int64_t) == 0) return
    described%data = c_loc(array)
    described%element_bytes = size(array, kind=c_int64_t) / particles * number_bytes
    if (abut_reorder(grid%handle, [described], 1, error) /= ABUT_OK) return
  end subroutine
end module
