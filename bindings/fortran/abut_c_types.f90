! Declares the constants and structs of abut/abut.h, which documents them. Each struct starts with
! its size and its defaults. tests/fortran/layout.py compares them all with C's.
module abut_c_types
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int32_t), parameter :: ABUT_OK = 0, ABUT_ERROR_ARGUMENT = 1, ABUT_ERROR_DATA = 2, &
    ABUT_ERROR_LIMIT = 3, ABUT_ERROR_CAPACITY = 4, ABUT_ERROR_MAX_PAIRS = 5, &
    ABUT_ERROR_MEMORY = 6, ABUT_ERROR_UNAVAILABLE = 7, ABUT_ERROR_CAPTURE = 8, &
    ABUT_ERROR_DEVICE = 9, ABUT_ERROR_VERSION = 10, ABUT_ERROR_CANCELLED = 11
  integer(c_int32_t), parameter :: ABUT_BACKEND_AUTO = 0, ABUT_BACKEND_CPU = 1, &
    ABUT_BACKEND_CUDA = 2
  integer(c_int32_t), parameter :: ABUT_ISA_AUTO = 0, ABUT_ISA_PORTABLE = 1, ABUT_ISA_AVX2 = 2, &
    ABUT_ISA_AVX512 = 3
  integer(c_int32_t), parameter :: ABUT_SORT_AUTO = 0, ABUT_SORT_RADIX = 1, &
    ABUT_SORT_COUNTING = 2
  integer(c_int32_t), parameter :: ABUT_ALLOCATOR_STREAM_ORDERED = 1
  integer(c_int32_t), parameter :: ABUT_GRID_DEVICE = 1, ABUT_GRID_TIMED = 2, ABUT_GRID_VISITS = 4, &
    ABUT_GRID_CUDA_AWARE_MPI = 8
  integer(c_int32_t), parameter :: ABUT_FLOAT64 = 0, ABUT_FLOAT32 = 1
  integer(c_int32_t), parameter :: ABUT_MEMORY_HOST = 0, ABUT_MEMORY_DEVICE = 1
  integer(c_int32_t), parameter :: ABUT_PERIODIC_X = 1, ABUT_PERIODIC_Y = 2, &
    ABUT_PERIODIC_Z = 4, ABUT_PERIODIC_XYZ = 7
  integer(c_int32_t), parameter :: ABUT_ROLE_OWNED = 0, ABUT_ROLE_GHOST = 1, &
    ABUT_ROLE_INACTIVE = 2
  integer(c_int32_t), parameter :: ABUT_REACH_AUTO = 0, ABUT_REACH_CUTOFF = 1, &
    ABUT_REACH_CONTACT = 2, ABUT_REACH_LARGEST = 3, ABUT_REACH_GATHER = 4, ABUT_REACH_TYPES = 5, &
    ABUT_REACH_NEAREST = 6
  integer(c_int32_t), parameter :: ABUT_LAYOUT_PAIRS = 0, ABUT_LAYOUT_CSR = 1, &
    ABUT_LAYOUT_COUNTS = 2, ABUT_LAYOUT_PADDED = 3, ABUT_LAYOUT_WALL_CONTACTS = 4, &
    ABUT_LAYOUT_NEAR_WALLS = 5
  integer(c_int32_t), parameter :: ABUT_LIST_FULL = 1, ABUT_LIST_SORTED = 2, &
    ABUT_LIST_COLUMN_MAJOR = 4, ABUT_LIST_TAGS_IN_J = 8
  integer(c_int32_t), parameter :: ABUT_FIELD_COUNTS = 1, ABUT_FIELD_SHIFT = 2, &
    ABUT_FIELD_VECTOR = 4, ABUT_FIELD_DISTANCE = 8, ABUT_FIELD_OVERLAP = 16, &
    ABUT_FIELD_TOUCHING = 32, ABUT_FIELD_INVOLVED = 64, ABUT_FIELD_VECTOR32 = 128, &
    ABUT_FIELD_DISTANCE32 = 256, ABUT_FIELD_OVERLAP32 = 512, ABUT_FIELD_TAG = 1024, &
    ABUT_FIELD_BARYCENTRIC = 2048, ABUT_FIELD_LOCAL_POINT = 4096
  integer(c_int32_t), parameter :: ABUT_GHOSTS_ALWAYS = 0, ABUT_GHOSTS_ONCE = 1
  integer(c_int32_t), parameter :: ABUT_RESERVE_REFRESH = 1, ABUT_RESERVE_UPDATE = 2
  integer(c_int32_t), parameter :: ABUT_TRACK_TOUCHING = 1, ABUT_TRACK_UPDATES = 2, &
    ABUT_TRACK_REPORTED = 4, ABUT_TRACK_WALLS = 8
  integer(c_int32_t), parameter :: ABUT_NO_SLOT = -1
  integer(c_int32_t), parameter :: ABUT_TICKET_OVERLAP = 1
  integer(c_int32_t), parameter :: ABUT_WALL_MESH = 0, ABUT_WALL_PLANE = 1, ABUT_WALL_CYLINDER = 2
  integer(c_int32_t), parameter :: ABUT_NO_TRIANGLE = -1, ABUT_NO_WALL = -1

  type, bind(c) :: abut_error
    integer(c_int32_t) :: status = 0, unused = 0
    integer(c_int64_t) :: index = 0, needed = 0, needed_particles = 0
    character(kind=c_char) :: message(224) = c_null_char
  end type

  type, bind(c) :: abut_system_info
    integer(c_int64_t) :: size = 24
    integer(c_int32_t) :: has_cuda = 0, isa = 0, threads = 0, unused = 0
  end type

  type, bind(c) :: abut_device_info
    integer(c_int64_t) :: size = 280
    integer(c_int64_t) :: memory_bytes = 0
    integer(c_int32_t) :: major = 0, minor = 0
    character(kind=c_char) :: name(256) = c_null_char
  end type

  type, bind(c) :: abut_allocator
    integer(c_int64_t) :: size = 40
    type(c_funptr) :: allocate = c_null_funptr, release = c_null_funptr
    type(c_ptr) :: user = c_null_ptr
    integer(c_int32_t) :: flags = 0, unused = 0
  end type

  type, bind(c) :: abut_grid_options
    integer(c_int64_t) :: size = 96
    integer(c_int32_t) :: backend = 0, flags = 0, index_base = 0, threads = 0, isa = 0, &
      sort = 0, device = 0, unused = 0
    type(c_ptr) :: stream = c_null_ptr
    real(c_double) :: cell_size = 0
    integer(c_int64_t) :: table_size = 0
    type(c_ptr) :: host_allocator = c_null_ptr, device_allocator = c_null_ptr, &
      pinned_allocator = c_null_ptr, cancel = c_null_ptr
  end type

  type, bind(c) :: abut_grid_info
    integer(c_int64_t) :: size = 32
    integer(c_int32_t) :: backend = 0, device = 0, threads = 0, isa = 0, sort = 0, unused = 0
  end type

  type, bind(c) :: abut_particles
    integer(c_int64_t) :: size = 232
    integer(c_int64_t) :: count = 0
    integer(c_int32_t) :: type = 0, memory = 0, dimensions = 0, periodic = 0
    type(c_ptr) :: x = c_null_ptr, y = c_null_ptr, z = c_null_ptr
    integer(c_int64_t) :: stride = 0
    type(c_ptr) :: radii = c_null_ptr
    integer(c_int64_t) :: radius_stride = 0
    type(c_ptr) :: box = c_null_ptr
    integer(c_int32_t) :: box_memory = 0, unused = 0
    type(c_ptr) :: live_count = c_null_ptr, ids = c_null_ptr, roles = c_null_ptr, &
      categories = c_null_ptr, masks = c_null_ptr, bodies = c_null_ptr, &
      exclusion_offsets = c_null_ptr, exclusions = c_null_ptr
    integer(c_int64_t) :: exclusion_count = 0
    type(c_ptr) :: excluded_ids = c_null_ptr, exclusion_tags = c_null_ptr, types = c_null_ptr
    integer(c_int64_t) :: ghost_count = 0
    type(c_ptr) :: systems = c_null_ptr
    integer(c_int64_t) :: system_count = 0
    type(c_ptr) :: boxes = c_null_ptr, periodic_axes = c_null_ptr
  end type

  type, bind(c) :: abut_row_block
    integer(c_int64_t) :: size = 88
    integer(c_int32_t) :: type = 0, unused = 0
    integer(c_int64_t) :: capacity = 0
    type(c_ptr) :: i = c_null_ptr, offsets = c_null_ptr, j = c_null_ptr, &
      sorted_index = c_null_ptr, dx = c_null_ptr, dy = c_null_ptr, dz = c_null_ptr, &
      distance_squared = c_null_ptr
  end type

  type, bind(c) :: abut_reach
    integer(c_int64_t) :: size = 48
    integer(c_int32_t) :: kind = 0, unused = 0
    real(c_double) :: cutoff = 0, margin = 0
    type(c_ptr) :: cutoffs = c_null_ptr
    integer(c_int64_t) :: type_count = 0
  end type

  type, bind(c) :: abut_result_options
    integer(c_int64_t) :: size = 32
    integer(c_int32_t) :: layout = 0, flags = 0, fields = 0, unused = 0, width = 0, filler = 0
  end type

  type, bind(c) :: abut_search_options
    integer(c_int64_t) :: size = 48
    type(c_ptr) :: reach = c_null_ptr, queries = c_null_ptr
    integer(c_int64_t) :: max_pairs = 0
    integer(c_int32_t) :: ghosts = 0, unused = 0
    type(c_ptr) :: walls = c_null_ptr
  end type

  type, bind(c) :: abut_summary
    integer(c_int64_t) :: size = 56
    integer(c_int64_t) :: count = 0, involved_count = 0, needed = 0
    integer(c_int32_t) :: status = 0, first_failure = 0, rebuild_due = 0, unused = 0
    integer(c_int64_t) :: rebuilds = 0
  end type

  type, bind(c) :: abut_pairs
    integer(c_int64_t) :: size = 240
    integer(c_int64_t) :: count = 0, involved_count = 0, rows = 0
    integer(c_int32_t) :: rebuild_due = 0, memory = 0
    type(c_ptr) :: summary = c_null_ptr, i = c_null_ptr, j = c_null_ptr, offsets = c_null_ptr, &
      counts = c_null_ptr, shift = c_null_ptr, vector = c_null_ptr, distance = c_null_ptr, &
      overlap = c_null_ptr, touching = c_null_ptr, involved = c_null_ptr, &
      involved_counts = c_null_ptr
    integer(c_int64_t) :: rebuilds = 0
    type(c_ptr) :: lengths = c_null_ptr, vector32 = c_null_ptr, distance32 = c_null_ptr, &
      overlap32 = c_null_ptr, tag = c_null_ptr
    type(c_ptr) :: wall = c_null_ptr, triangle = c_null_ptr, point = c_null_ptr, &
      normal = c_null_ptr, barycentric = c_null_ptr, local_point = c_null_ptr
    type(c_ptr) :: system_offsets = c_null_ptr
  end type

  type, bind(c) :: abut_buffers
    integer(c_int64_t) :: size = 208
    integer(c_int64_t) :: capacity = 0
    integer(c_int32_t) :: flags = 0, unused = 0
    type(c_ptr) :: i = c_null_ptr, j = c_null_ptr, offsets = c_null_ptr, counts = c_null_ptr, &
      shift = c_null_ptr, vector = c_null_ptr, distance = c_null_ptr, overlap = c_null_ptr, &
      touching = c_null_ptr, involved = c_null_ptr, involved_counts = c_null_ptr, &
      lengths = c_null_ptr, vector32 = c_null_ptr, distance32 = c_null_ptr, &
      overlap32 = c_null_ptr, tag = c_null_ptr
    type(c_ptr) :: wall = c_null_ptr, triangle = c_null_ptr, point = c_null_ptr, &
      normal = c_null_ptr, barycentric = c_null_ptr, local_point = c_null_ptr
    type(c_ptr) :: system_offsets = c_null_ptr
  end type

  type, bind(c) :: abut_tracker_options
    integer(c_int64_t) :: size = 32
    integer(c_int32_t) :: flags = 0, unused = 0
    integer(c_int64_t) :: row_bytes = 0
    integer(c_int32_t) :: signed_count = 0, type = 0
  end type

  type, bind(c) :: abut_event_summary
    integer(c_int64_t) :: size = 48
    integer(c_int64_t) :: count = 0, begun_count = 0, ended_count = 0, needed = 0
    integer(c_int32_t) :: status = 0, first_failure = 0
  end type

  type, bind(c) :: abut_events
    integer(c_int64_t) :: size = 112
    integer(c_int64_t) :: count = 0, begun_count = 0, ended_count = 0
    integer(c_int32_t) :: memory = 0, unused = 0
    type(c_ptr) :: summary = c_null_ptr, previous = c_null_ptr, sign = c_null_ptr, &
      begun = c_null_ptr, begun_ids = c_null_ptr, ended = c_null_ptr, ended_ids = c_null_ptr, &
      history = c_null_ptr, contacts = c_null_ptr
  end type

  type, bind(c) :: abut_history
    integer(c_int64_t) :: size = 40
    type(c_ptr) :: previous = c_null_ptr, current = c_null_ptr
    integer(c_int64_t) :: row_bytes = 0
    integer(c_int32_t) :: signed_count = 0, type = 0
  end type

  type, bind(c) :: abut_event_buffers
    integer(c_int64_t) :: size = 16
    integer(c_int64_t) :: capacity = 0
  end type

  type, bind(c) :: abut_particle_array
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: element_bytes = 0
  end type

  type, bind(c) :: abut_wall
    integer(c_int64_t) :: size = 104
    integer(c_int32_t) :: kind = 0, type = 0
    type(c_ptr) :: vertices = c_null_ptr
    integer(c_int64_t) :: vertex_count = 0
    type(c_ptr) :: triangles = c_null_ptr
    integer(c_int64_t) :: triangle_count = 0
    real(c_double) :: point(3) = 0, direction(3) = 0, radius = 0
  end type

  type, bind(c) :: abut_walls_options
    integer(c_int64_t) :: size = 48
    type(c_ptr) :: walls = c_null_ptr
    integer(c_int64_t) :: count = 0
    type(c_ptr) :: categories = c_null_ptr, masks = c_null_ptr
    real(c_double) :: feature_angle = 0
  end type

  type, bind(c) :: abut_wall_search
    integer(c_int64_t) :: size = 56
    type(c_ptr) :: walls = c_null_ptr, poses = c_null_ptr
    integer(c_int32_t) :: pose_memory = 0, unused = 0
    real(c_double) :: margin = 0
    type(c_ptr) :: result = c_null_ptr, tracker = c_null_ptr
  end type

  type, bind(c) :: abut_saved_wall_contact
    integer(c_int64_t) :: id = 0, wall = 0
    real(c_double) :: normal(3) = 0
  end type

  type, bind(c) :: abut_ticket_options
    integer(c_int64_t) :: size = 24
    integer(c_int32_t) :: flags = 0, unused = 0
    type(c_ptr) :: stream = c_null_ptr
  end type

  type, bind(c) :: abut_cells
    integer(c_int64_t) :: size = 40
    integer(c_int64_t) :: count = 0, table_size = 0
    type(c_ptr) :: order = c_null_ptr, starts = c_null_ptr
  end type

  type, bind(c) :: abut_statistic
    type(c_ptr) :: name = c_null_ptr
    real(c_double) :: value = 0
  end type
end module
