! This module finds the contacts of spheres with meshes, planes and cylinders. It also exports all
! of the module `abut`.
module abut_walls
  use abut
  use abut_arguments, only: bit_if, describe_particles, is_on_device, non_null, packed_arrays, refuse
  implicit none
  private :: bit_if, describe_particles, is_on_device, non_null, packed_arrays, refuse
  private :: create_set, destroy_set, create_list, destroy_list, forget_arrays, associate_arrays
  private :: search_float32, search_float64, search_any, associate_events, save_list, restore_list
  private :: history_of, address_of_bits

  ! A surface describes one wall. abut_mesh, abut_plane and abut_cylinder make one.
  type :: abut_surface
    type(abut_wall), private :: wall
    real(c_double), allocatable, private :: vertices(:, :)
    integer(c_int32_t), allocatable, private :: triangles(:, :)
  end type

  type :: abut_wall_set
    type(c_ptr) :: handle = c_null_ptr
    integer :: count = 0
  contains
    procedure :: create => create_set
    procedure :: destroy => destroy_set
    procedure, private :: search_float32, search_float64
    generic :: search => search_float32, search_float64
  end type

  ! A list holds the outputs of a search until the next search into it. Arrays that were not
  ! asked for are not associated.
  type :: abut_wall_list
    type(c_ptr) :: handle = c_null_ptr, tracker = c_null_ptr
    integer(c_int64_t) :: count = 0
    integer(c_int32_t), pointer, contiguous :: i(:) => null(), wall(:) => null()
    integer(c_int32_t), pointer, contiguous :: triangle(:) => null(), shift(:, :) => null()
    real(c_double), pointer, contiguous :: point(:, :) => null(), normal(:, :) => null()
    real(c_double), pointer, contiguous :: overlap(:) => null()
    real(c_double), pointer, contiguous :: barycentric(:, :) => null(), local_point(:, :) => null()
    logical(c_bool), pointer, contiguous :: touching(:) => null()
    ! The caller writes the history, which has a column for each contact.
    real(c_double), pointer, contiguous :: history(:, :) => null()
    ! Each column of ids holds a particle's id and a wall.
    integer(c_int64_t), pointer, contiguous :: begun(:) => null(), begun_ids(:, :) => null()
    integer(c_int64_t), pointer, contiguous :: ended(:) => null(), ended_ids(:, :) => null()
    integer(c_int32_t), private :: fields = 0
    integer(c_int64_t), private :: history_length = 0
  contains
    procedure :: create => create_list
    procedure :: destroy => destroy_list
    procedure :: save => save_list
    procedure :: restore => restore_list
  end type

contains

  ! `vertices` is (3, n), and each column of `triangles` names three of them, counting from 1. With
  ! no `triangles`, each three vertices in turn are a triangle.
  type(abut_surface) function abut_mesh(vertices, triangles) result(surface)
    real(c_double), intent(in) :: vertices(:, :)
    integer(c_int32_t), intent(in), optional :: triangles(:, :)

    allocate (surface%vertices, source=vertices)
    if (present(triangles)) allocate (surface%triangles, source=triangles)
  end function

  type(abut_surface) function abut_plane(point, normal) result(surface)
    real(c_double), intent(in) :: point(3), normal(3)

    surface%wall = abut_wall(kind=ABUT_WALL_PLANE, point=point, direction=normal)
  end function

  type(abut_surface) function abut_cylinder(point, axis, radius) result(surface)
    real(c_double), intent(in) :: point(3), axis(3), radius

    surface%wall = abut_wall(kind=ABUT_WALL_CYLINDER, point=point, direction=axis, radius=radius)
  end function

  ! Prepares the walls for the grid's back end. `categories` and `masks` have an entry a wall.
  subroutine create_set(set, grid, surfaces, error, categories, masks, feature_angle)
    class(abut_wall_set), intent(inout) :: set
    type(abut_grid), intent(in) :: grid
    type(abut_surface), intent(in), target :: surfaces(:)
    type(abut_error), intent(out) :: error
    integer(c_int32_t), intent(in), optional, contiguous, target :: categories(:), masks(:)
    real(c_double), intent(in), optional :: feature_angle
    type(abut_wall), allocatable, target :: walls(:)
    type(abut_walls_options) :: options
    integer :: w

    call set%destroy()
    allocate (walls(size(surfaces)))
    do w = 1, size(surfaces)
      walls(w) = described(surfaces(w))
    end do
    options%count = size(walls)
    if (size(walls) > 0) options%walls = c_loc(walls)
    options%categories = address_of_bits(categories, size(walls), "a wall", error)
    options%masks = address_of_bits(masks, size(walls), "a wall", error)
    if (present(feature_angle)) options%feature_angle = feature_angle
    if (error%status /= ABUT_OK) return
    if (abut_walls_create(grid%handle, options, set%handle, error) /= ABUT_OK) return
    set%count = size(walls)

  contains

    type(abut_wall) function described(surface)
      type(abut_surface), intent(in), target :: surface

      described = surface%wall
      if (.not. allocated(surface%vertices)) return
      if (size(surface%vertices, 1) /= 3) call refuse(error, "vertices must have the shape (3, n)")
      if (allocated(surface%triangles)) then
        if (size(surface%triangles, 1) /= 3) &
          call refuse(error, "triangles must have the shape (3, n)")
        if (size(surface%triangles) == 0) return
        described%triangles = c_loc(surface%triangles)
        described%triangle_count = size(surface%triangles, 2)
      end if
      described%vertex_count = size(surface%vertices, 2)
      if (size(surface%vertices) > 0) described%vertices = c_loc(surface%vertices)
    end function
  end subroutine

  subroutine destroy_set(set)
    class(abut_wall_set), intent(inout) :: set

    call abut_walls_destroy(set%handle)
    set%handle = c_null_ptr
    set%count = 0
  end subroutine

  ! Makes a list of contacts, or with `near`, of every element within reach. `fields` is a sum of
  ! ABUT_FIELD_*. With `history`, which may be 0, the list has events, and keeps that many numbers
  ! for each contact. With ABUT_FIELD_TOUCHING only the entries that touch count as contacts.
  subroutine create_list(list, grid, error, near, sorted, fields, history)
    class(abut_wall_list), intent(inout) :: list
    type(abut_grid), intent(in) :: grid
    type(abut_error), intent(out) :: error
    logical, intent(in), optional :: near, sorted
    integer(c_int32_t), intent(in), optional :: fields, history
    type(abut_result_options) :: options
    type(abut_tracker_options) :: tracking

    call list%destroy()
    options = abut_result_options(layout=ABUT_LAYOUT_WALL_CONTACTS, &
                                  flags=bit_if(sorted, .false., ABUT_LIST_SORTED))
    if (bit_if(near, .false., 1) /= 0) options%layout = ABUT_LAYOUT_NEAR_WALLS
    if (present(fields)) options%fields = fields
    list%fields = options%fields
    if (present(history)) then
      if (history > 0) then
        if (is_on_device(grid%handle)) call refuse(error, "history needs a CPU grid")
      end if
      if (error%status /= ABUT_OK) return
      tracking = abut_tracker_options(flags=ABUT_TRACK_WALLS, &
                                      row_bytes=history * c_sizeof(0.0_c_double))
      if (iand(list%fields, ABUT_FIELD_TOUCHING) /= 0) &
        tracking%flags = tracking%flags + ABUT_TRACK_TOUCHING
      if (abut_tracker_create(grid%handle, tracking, list%tracker, error) /= ABUT_OK) return
      list%history_length = history
    end if
    if (abut_result_create(grid%handle, options, list%handle, error) /= ABUT_OK) return
  end subroutine

  subroutine destroy_list(list)
    class(abut_wall_list), intent(inout) :: list

    call forget_arrays(list)
    call abut_result_destroy(list%handle)
    call abut_tracker_destroy(list%tracker)
    list%handle = c_null_ptr
    list%tracker = c_null_ptr
    list%history_length = 0
  end subroutine

  ! x is (3, n). poses(:, :3, w) is the rotation of wall w, and poses(:, 4, w) its translation.
  ! `categories` and `masks` are the particles'. The other arguments are as in a build.
  subroutine search_float64(set, grid, list, x, radii, error, poses, margin, box, periodic, ids, &
                            owned, categories, masks)
    class(abut_wall_set), intent(in) :: set
    type(abut_grid), intent(inout) :: grid
    type(abut_wall_list), intent(inout) :: list
    real(c_double), intent(in), contiguous, target :: x(:, :), radii(:)
    type(abut_error), intent(out) :: error
    real(c_double), intent(in), optional :: poses(:, :, :), margin, box(:, :)
    logical, intent(in), optional :: periodic(:)
    integer(c_int64_t), intent(in), optional :: ids(:)
    integer(c_int32_t), intent(in), optional :: owned, categories(:), masks(:)

    call search_any(set, grid, list, ABUT_FLOAT64, x, radii, error, poses, margin, box, periodic, &
                    ids, owned, categories, masks)
  end subroutine

  subroutine search_float32(set, grid, list, x, radii, error, poses, margin, box, periodic, ids, &
                            owned, categories, masks)
    class(abut_wall_set), intent(in) :: set
    type(abut_grid), intent(inout) :: grid
    type(abut_wall_list), intent(inout) :: list
    real(c_float), intent(in), contiguous, target :: x(:, :), radii(:)
    type(abut_error), intent(out) :: error
    real(c_double), intent(in), optional :: poses(:, :, :), margin, box(:, :)
    logical, intent(in), optional :: periodic(:)
    integer(c_int64_t), intent(in), optional :: ids(:)
    integer(c_int32_t), intent(in), optional :: owned, categories(:), masks(:)

    call search_any(set, grid, list, ABUT_FLOAT32, x, radii, error, poses, margin, box, periodic, &
                    ids, owned, categories, masks)
  end subroutine

  subroutine search_any(set, grid, list, real_type, x, radii, error, poses, margin, box, periodic, &
                        ids, owned, categories, masks)
    class(abut_wall_set), intent(in) :: set
    type(abut_grid), intent(inout) :: grid
    type(abut_wall_list), intent(inout) :: list
    integer(c_int32_t), intent(in) :: real_type
    type(*), intent(in), target :: x(:, :), radii(:)
    type(abut_error), intent(inout) :: error
    real(c_double), intent(in), optional :: poses(:, :, :), margin, box(:, :)
    logical, intent(in), optional :: periodic(:)
    integer(c_int64_t), intent(in), optional :: ids(:)
    integer(c_int32_t), intent(in), optional :: owned, categories(:), masks(:)
    type(abut_particles) :: particles
    type(abut_wall_search) :: search
    type(packed_arrays), target :: packed
    real(c_double), allocatable, target :: poses_by_row(:, :, :)

    if (.not. c_associated(list%handle)) call list%create(grid, error)
    if (.not. c_associated(set%handle)) call refuse(error, "the set of walls has not been created")
    call forget_arrays(list)
    call describe_particles(particles, packed, real_type, x, error, radii, box, periodic, ids, owned)
    if (present(categories)) packed%categories = categories
    if (present(masks)) packed%masks = masks
    particles%categories = address_of_bits(packed%categories, size(x, 2), "a particle", error)
    particles%masks = address_of_bits(packed%masks, size(x, 2), "a particle", error)
    search = abut_wall_search(walls=set%handle, result=list%handle, tracker=list%tracker)
    if (present(margin)) search%margin = margin
    if (present(poses)) then
      if (any(shape(poses) /= [3, 4, set%count])) &
        call refuse(error, "poses must have the shape (3, 4, walls)")
      if (error%status == ABUT_OK .and. set%count > 0) then
        allocate (poses_by_row, source=reshape(poses, [4, 3, set%count], order=[2, 1, 3]))
        search%poses = c_loc(poses_by_row)
      end if
    end if
    if (error%status /= ABUT_OK) return
    if (abut_search_walls(grid%handle, particles, search, error) /= ABUT_OK) return
    call associate_arrays(list, error)
    if (c_associated(list%tracker) .and. error%status == ABUT_OK) call associate_events(list, error)
  end subroutine

  ! Gives a checkpoint: what the list remembers of each slot, and its column of history.
  subroutine save_list(list, contacts, history, error)
    class(abut_wall_list), intent(inout) :: list
    type(abut_saved_wall_contact), allocatable, target, intent(out) :: contacts(:)
    real(c_double), allocatable, intent(out) :: history(:, :)
    type(abut_error), intent(out) :: error
    real(c_double), pointer, contiguous :: columns(:, :)
    integer(c_int64_t) :: slots, saved

    if (abut_tracker_save_walls(list%tracker, ABUT_MEMORY_HOST, c_null_ptr, 0_c_int64_t, slots, &
                                error) /= ABUT_OK) return
    allocate (contacts(slots), history(list%history_length, slots))
    if (slots == 0) return
    columns => history_of(list, slots)
    history(:, :) = columns
    if (abut_tracker_save_walls(list%tracker, ABUT_MEMORY_HOST, c_loc(contacts), slots, saved, &
                                error) /= ABUT_OK) return
  end subroutine

  ! Replaces the remembered contacts with those of a checkpoint, or with any selection of them.
  subroutine restore_list(list, contacts, history, error)
    class(abut_wall_list), intent(inout) :: list
    type(abut_saved_wall_contact), intent(in), contiguous, target :: contacts(:)
    real(c_double), intent(in) :: history(:, :)
    type(abut_error), intent(out) :: error
    real(c_double), pointer, contiguous :: columns(:, :)
    type(c_ptr) :: address
    integer(c_int64_t) :: slots

    slots = size(contacts, kind=c_int64_t)
    if (any(shape(history, c_int64_t) /= [list%history_length, slots])) &
      call refuse(error, "history must have the list's length, and a column a contact")
    if (error%status /= ABUT_OK) return
    call forget_arrays(list)
    address = c_null_ptr
    if (slots > 0) address = c_loc(contacts)
    if (abut_tracker_restore_walls(list%tracker, ABUT_MEMORY_HOST, address, slots, error) &
        /= ABUT_OK) return
    columns => history_of(list, slots)
    columns(:, :) = history
  end subroutine

  ! Returns the tracker's own columns of history.
  function history_of(list, slots) result(columns)
    class(abut_wall_list), intent(in) :: list
    integer(c_int64_t), intent(in) :: slots
    real(c_double), pointer, contiguous :: columns(:, :)
    type(abut_events) :: events

    if (abut_tracker_view(list%tracker, events) /= ABUT_OK) events%history = c_null_ptr
    call c_f_pointer(non_null(events%history), columns, [list%history_length, slots])
  end function

  type(c_ptr) function address_of_bits(bits, count, each, error)
    integer(c_int32_t), intent(in), optional, target :: bits(:)
    integer, intent(in) :: count
    character(*), intent(in) :: each
    type(abut_error), intent(inout) :: error

    address_of_bits = c_null_ptr
    if (.not. present(bits)) return
    if (size(bits) /= count) call refuse(error, "categories and masks must have one entry " // each)
    if (size(bits) > 0) address_of_bits = c_loc(bits)
  end function

  subroutine forget_arrays(list)
    class(abut_wall_list), intent(inout) :: list

    list%count = 0
    nullify (list%i, list%wall, list%triangle, list%point, list%normal, list%overlap, list%shift)
    nullify (list%barycentric, list%local_point, list%touching, list%history)
    nullify (list%begun, list%begun_ids, list%ended, list%ended_ids)
  end subroutine

  subroutine associate_arrays(list, error)
    type(abut_wall_list), intent(inout) :: list
    type(abut_error), intent(inout) :: error
    type(abut_pairs) :: found

    if (abut_result_fetch(list%handle, found, error) /= ABUT_OK) return
    list%count = found%count
    associate (numbers => [found%count], vectors => [3_c_int64_t, found%count])
      call c_f_pointer(non_null(found%i), list%i, numbers)
      call c_f_pointer(non_null(found%wall), list%wall, numbers)
      call c_f_pointer(non_null(found%triangle), list%triangle, numbers)
      call c_f_pointer(non_null(found%point), list%point, vectors)
      call c_f_pointer(non_null(found%normal), list%normal, vectors)
      call c_f_pointer(non_null(found%overlap), list%overlap, numbers)
      if (iand(list%fields, ABUT_FIELD_SHIFT) /= 0) &
        call c_f_pointer(non_null(found%shift), list%shift, vectors)
      if (iand(list%fields, ABUT_FIELD_TOUCHING) /= 0) &
        call c_f_pointer(non_null(found%touching), list%touching, numbers)
      if (iand(list%fields, ABUT_FIELD_BARYCENTRIC) /= 0) &
        call c_f_pointer(non_null(found%barycentric), list%barycentric, vectors)
      if (iand(list%fields, ABUT_FIELD_LOCAL_POINT) /= 0) &
        call c_f_pointer(non_null(found%local_point), list%local_point, vectors)
    end associate
  end subroutine

  subroutine associate_events(list, error)
    type(abut_wall_list), intent(inout) :: list
    type(abut_error), intent(inout) :: error
    type(abut_events) :: events

    if (abut_tracker_fetch(list%tracker, events, error) /= ABUT_OK) return
    call c_f_pointer(non_null(events%begun), list%begun, [events%begun_count])
    call c_f_pointer(non_null(events%begun_ids), list%begun_ids, [2_c_int64_t, events%begun_count])
    call c_f_pointer(non_null(events%ended), list%ended, [events%ended_count])
    call c_f_pointer(non_null(events%ended_ids), list%ended_ids, [2_c_int64_t, events%ended_count])
    if (list%history_length > 0) list%history => history_of(list, list%count)
  end subroutine
end module
