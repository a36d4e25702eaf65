/* abut: which particles touch, or lie within a cutoff of each other.
 *
 * THE PAIR RULE. (i, j, S) is a pair when R > 0 and dx*dx + dy*dy + dz*dz < R*R, where
 *
 *     d = (x[j] - x[i]) + ((S[0]*a + S[1]*b) + S[2]*c)
 *
 * is evaluated in float64, from the caller's own values, in that order, with no fused
 * multiply-add. a, b and c are the box vectors, S is zero on open axes, and abut_reach gives R.
 * (i, i, 0) is never a pair. No option changes which pairs are found.
 *
 * HANDLES. A grid holds the particles and their hash; a result, the outputs of a search; a
 * tracker, the contacts of the previous step; a ticket, a host copy of a result or of events; and
 * walls, surfaces that particles may touch. The last four are created from a grid, serve any grid
 * with the same back end, device and index base, and may outlive it. One thread at a time may use a
 * handle, except that any thread may search walls, or poll a ticket or wait for it. Separate
 * handles work at once.
 *
 * STRUCTS. Set `size` to the struct's sizeof and leave the rest zero for the defaults:
 * `abut_reach reach = {.size = sizeof reach, .cutoff = 2.5};`. A null pointer to options means
 * all defaults. Members named `unused` are padding, and must be 0. Structs are read during the call
 * and never kept.
 *
 * GROWING OR RESERVED. By default a call allocates what it needs, blocks until its work is done
 * and returns its own failure. Calls on a reserved handle neither allocate nor synchronise: on
 * CUDA they enqueue on the grid's stream, return, and can be captured in a graph. What then goes
 * wrong on the device is reported through abut_summary, and by the calls that wait. Those, and
 * readbacks, use the stream of the capture, so launch a graph on that stream.
 *
 * ERRORS. A call that can fail returns a status, and describes a failure in `error` unless that
 * is null. The handles stay usable. The library never prints, aborts or exits, though the
 * OpenMP runtime does if the system denies it a thread. */
#ifndef ABUT_ABUT_H
#define ABUT_ABUT_H

#include <stdint.h>

#define ABUT_VERSION_MAJOR 1
#define ABUT_VERSION_MINOR 1
#define ABUT_VERSION_PATCH 0

#if defined(__GNUC__)
#define ABUT_API __attribute__((visibility("default")))
#else
#define ABUT_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct abut_grid abut_grid;
typedef struct abut_result abut_result;
typedef struct abut_tracker abut_tracker;
typedef struct abut_ticket abut_ticket;
typedef struct abut_walls abut_walls;

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef int32_t abut_status;
enum {
  ABUT_OK = 0,
  ABUT_ERROR_ARGUMENT = 1,    /* an invalid argument, or calls in an invalid order */
  ABUT_ERROR_DATA = 2,        /* a NaN, a negative radius, a flat box, a repeated id, ... */
  ABUT_ERROR_LIMIT = 3,       /* valid input beyond one of the documented limits */
  ABUT_ERROR_CAPACITY = 4,    /* too little was reserved; abut_error says how much is needed */
  ABUT_ERROR_MAX_PAIRS = 5,   /* the search stopped at abut_search_options.max_pairs */
  ABUT_ERROR_MEMORY = 6,      /* an allocation failed */
  ABUT_ERROR_UNAVAILABLE = 7, /* no such back end, device or instruction set here */
  ABUT_ERROR_CAPTURE = 8,     /* the call cannot be captured in a graph; nothing was enqueued */
  ABUT_ERROR_DEVICE = 9,      /* CUDA reported an error */
  ABUT_ERROR_VERSION = 10,    /* the caller's headers do not suit this library */
  ABUT_ERROR_CANCELLED = 11   /* the caller set the grid's cancel flag */
};

/* An error is written only when a call fails. It needs no initialising, and its layout never
 * changes. */
typedef struct abut_error {
  abut_status status;
  int32_t unused;
  int64_t index; /* the lowest offending index, or -1 */
  /* With ABUT_ERROR_CAPACITY one of these says what to make room for, and the other is 0. */
  int64_t needed;           /* entries in a list, slots in a tracker, or a padded list's width */
  int64_t needed_particles; /* particles, or queries */
  char message[224];        /* names the cause; null-terminated */
} abut_error;

/* Returns a static name for a status, such as "ABUT_ERROR_DATA". */
ABUT_API const char *abut_status_name(abut_status status);

/* ---- This library and this machine ----------------------------------------------------------- */

enum { ABUT_BACKEND_AUTO = 0, ABUT_BACKEND_CPU = 1, ABUT_BACKEND_CUDA = 2 };
enum { ABUT_ISA_AUTO = 0, ABUT_ISA_PORTABLE = 1, ABUT_ISA_AVX2 = 2, ABUT_ISA_AVX512 = 3 };

typedef struct abut_system_info {
  int64_t size;
  int32_t has_cuda; /* 1 if the library was built with the CUDA back end */
  int32_t isa;      /* the best ABUT_ISA_* here; on x86-64 all lower ones work too */
  int32_t threads;  /* what a CPU grid uses by default */
  int32_t unused;
} abut_system_info;

typedef struct abut_device_info {
  int64_t size;
  int64_t memory_bytes;
  int32_t major, minor; /* compute capability */
  char name[256];
} abut_device_info;

/* Returns the linked library's version as a static string, "major.minor.patch". */
ABUT_API const char *abut_version(void);

/* Describes the library and the processor, without initialising CUDA. */
ABUT_API abut_status abut_get_system_info(abut_system_info *info, abut_error *error);

/* Describes a CUDA device. Past the last one, or with no driver or no CUDA back end, it returns
 * ABUT_ERROR_UNAVAILABLE and says why. */
ABUT_API abut_status abut_get_device_info(int32_t device, abut_device_info *info,
                                          abut_error *error);

/* ---- Grids ----------------------------------------------------------------------------------- */

enum {
  /* The device allocator orders the reuse of memory after the work so far on the grid's stream, as
   * cudaFreeAsync and the allocators of CuPy and PyTorch do. The library then does not wait before
   * a release. The grid and its handles must all stay on that stream. */
  ABUT_ALLOCATOR_STREAM_ORDERED = 1
};

/* `allocate` returns null on failure; any alignment will do. Both functions may be called from
 * any thread that uses a handle, until the last handle made from the grid is destroyed. A ticket
 * that is destroyed from a callback is released after its last callback has returned.
 * Before it releases device or pinned memory to an allocator that is not stream-ordered, the
 * library waits for the whole device, which CUDA does not allow while a stream is being captured.
 */
typedef struct abut_allocator {
  int64_t size;
  void *(*allocate)(void *user, int64_t bytes);
  void (*release)(void *user, void *pointer, int64_t bytes);
  void *user;
  uint32_t flags; /* ABUT_ALLOCATOR_* */
  int32_t unused;
} abut_allocator;

/* These say how the CUDA back end puts particles in cell order. A build too large for COUNTING,
 * beyond ten million particles or so, uses RADIX instead. abut_grid_info says which ran. */
enum { ABUT_SORT_AUTO = 0, ABUT_SORT_RADIX = 1, ABUT_SORT_COUNTING = 2 };

enum {
  ABUT_GRID_DEVICE = 1,        /* use `device`, not the calling thread's current CUDA device */
  ABUT_GRID_TIMED = 2,         /* time each stage, for abut_grid_statistics */
  ABUT_GRID_VISITS = 4,        /* make each build ready for abut/visit.h, at 20 bytes a particle */
  ABUT_GRID_CUDA_AWARE_MPI = 8 /* for abut/mpi.h: MPI can read and write device memory */
};

typedef struct abut_grid_options {
  int64_t size;
  int32_t backend;    /* ABUT_BACKEND_*; only AUTO falls back from CUDA to the CPU */
  uint32_t flags;     /* ABUT_GRID_* */
  int32_t index_base; /* 0 or 1: the first index, offset and slot, in inputs and outputs alike */
  int32_t threads;    /* CPU: the most threads to use; 0 follows OpenMP */
  int32_t isa;        /* CPU: ABUT_ISA_* */
  int32_t sort;       /* CUDA: ABUT_SORT_* */
  int32_t device;     /* CUDA: with ABUT_GRID_DEVICE */
  int32_t unused;
  void *stream;       /* CUDA: a cudaStream_t; results and trackers wait on it later */
  double cell_size;   /* a hint: the least width of a cell */
  int64_t table_size; /* a hint: the number of buckets */
  const abut_allocator *host_allocator;
  const abut_allocator *device_allocator; /* CUDA: device memory */
  const abut_allocator *pinned_allocator; /* CUDA: page-locked memory that the device can address */
  /* CPU: a flag that outlives the grid, which another thread or a signal handler may set. While it
   * is not 0, abut_search and abut_grid_statistics stop early with ABUT_ERROR_CANCELLED. The
   * library only reads it, so the caller sets it back to 0. */
  const volatile int32_t *cancel;
} abut_grid_options;

/* This describes the back end and the settings that a grid chose. */
typedef struct abut_grid_info {
  int64_t size;
  int32_t backend; /* never AUTO */
  int32_t device;  /* -1 on the CPU */
  int32_t threads; /* 0 on CUDA */
  int32_t isa;     /* 0 on CUDA */
  int32_t sort;    /* of the latest build; 0 before one, and on the CPU */
  int32_t unused;
} abut_grid_info;

/* On failure `*grid` is null. The same holds for the other create calls. */
ABUT_API abut_status abut_grid_create(const abut_grid_options *options, abut_grid **grid,
                                      abut_error *error);

/* Waits for the device to finish with the grid. Null is allowed, as in all the destroy calls. */
ABUT_API void abut_grid_destroy(abut_grid *grid);

ABUT_API abut_status abut_grid_get_info(const abut_grid *grid, abut_grid_info *info,
                                        abut_error *error);

/* Later calls enqueue on `stream`. The caller orders it after the grid's earlier work. Does not
 * block, and means nothing on the CPU. */
ABUT_API abut_status abut_grid_set_stream(abut_grid *grid, void *stream, abut_error *error);

/* ---- Building -------------------------------------------------------------------------------- */

enum { ABUT_FLOAT64 = 0, ABUT_FLOAT32 = 1 };

enum {
  ABUT_MEMORY_HOST = 0,  /* read before the call returns; cannot be captured in a graph */
  ABUT_MEMORY_DEVICE = 1 /* device or pinned memory, read in stream order; CUDA only */
};

enum { ABUT_PERIODIC_X = 1, ABUT_PERIODIC_Y = 2, ABUT_PERIODIC_Z = 4, ABUT_PERIODIC_XYZ = 7 };

enum {
  ABUT_ROLE_OWNED = 0,
  ABUT_ROLE_GHOST = 1,   /* another rank's particle: two ghosts never pair */
  ABUT_ROLE_INACTIVE = 2 /* an empty slot: neither checked nor hashed */
};

/* The caller's particles. The library never writes to them. Only `count` and `x` are required. */
typedef struct abut_particles {
  int64_t size;
  int64_t count;      /* up to 2^31 - 1; the arrays may be null when it is 0 */
  int32_t type;       /* ABUT_FLOAT*: of the positions and the radii */
  int32_t memory;     /* ABUT_MEMORY_*: of all that is pointed to here, except `box` */
  int32_t dimensions; /* 2 or 3; 0 means 3 */
  uint32_t periodic;  /* ABUT_PERIODIC_*: which box vectors repeat */

  /* The first particle's coordinates. When y and z are null they follow x in memory. */
  const void *x, *y, *z;
  int64_t stride; /* bytes from one particle to the next, of either sign; 0 means packed */
  const void *radii;
  int64_t radius_stride;

  /* Nine numbers: the vectors a, b and c, in turn. Those of open axes are ignored, as are z
   * components in 2D. The box has no origin, since positions need not lie inside it. */
  const double *box;
  int32_t box_memory; /* ABUT_MEMORY_*; a graph keeps the values of a box in host memory */
  int32_t unused;

  /* If set, only the first *live_count particles exist. The arrays still hold `count`. */
  const int32_t *live_count;

  /* Ids are stable names for trackers and ABUT_GHOSTS_ONCE. By default an id is the particle's
   * index. */
  const int64_t *ids;

  /* Filters: packed arrays with one entry a particle. A pair must pass each that is given. */
  const uint8_t *roles; /* ABUT_ROLE_* */
  /* Each one's category must share a bit with the other's mask. Null means all bits set. */
  const uint32_t *categories, *masks;
  const int64_t *bodies; /* members of one body never pair; a negative id means no body */
  /* Particle i never pairs with exclusions[exclusion_offsets[i] .. exclusion_offsets[i + 1]), in
   * any image. Listing a bond at either end is enough. A query's list names the grid's particles.
   */
  const int64_t *exclusion_offsets; /* count + 1 entries */
  const int32_t *exclusions;
  int64_t exclusion_count; /* the length of `exclusions` */
  /* These may stand in place of `exclusions`. Each names an id, and so every particle and ghost
   * that has it. An id that no particle has excludes nothing. */
  const int64_t *excluded_ids;
  /* Each exclusion may have a tag from 0 to 3. One of 0 drops its pair, and any other keeps the
   * pair and marks it. A pair that is listed several times has the lowest of its tags. */
  const uint8_t *exclusion_tags;

  const int32_t *types; /* with ABUT_REACH_TYPES; they count from the index base */

  /* The last so many particles are ghosts, unless inactive, and a list has no rows for them. A pair
   * of an owned particle and such a ghost is always in the owned one's row. */
  int64_t ghost_count;

  /* A batch is many separate systems, of consecutive particles. Each particle's system counts from
   * the index base, and never descends. Queries then give only `systems`. */
  const int64_t *systems;
  int64_t system_count;          /* up to 2^24 - 1; a system may be empty */
  const double *boxes;           /* [system_count][9]; if null, every system has `box` */
  const uint32_t *periodic_axes; /* [system_count]; if null, every system has `periodic` */
} abut_particles;

enum {
  ABUT_REACH_AUTO = 0,    /* TYPES with `cutoffs`; else CONTACT if `cutoff` is 0; else CUTOFF */
  ABUT_REACH_CUTOFF = 1,  /* R = cutoff + margin */
  ABUT_REACH_CONTACT = 2, /* R = (r[i] + r[j]) + margin */
  ABUT_REACH_LARGEST = 3, /* R = max(r[i], r[j]) + margin */
  ABUT_REACH_GATHER = 4,  /* R = r[i] + margin; not for half lists */
  ABUT_REACH_TYPES = 5,   /* R = cutoffs[type of i][type of j] + margin, or 0 if that cutoff is */
  /* R = cutoff + margin, or with a cutoff of 0, the limit of 1e150. The list must be padded, and
   * each row holds only its `width` nearest entries, in ascending order of (d.d, j, S). */
  ABUT_REACH_NEAREST = 6
};

typedef struct abut_reach {
  int64_t size;
  int32_t kind; /* ABUT_REACH_* */
  int32_t unused;
  double cutoff; /* not negative; 0 with the other kinds */
  double margin; /* a skin; may be negative */
  /* This is a symmetric table of [type_count][type_count] cutoffs in host memory, for up to 256
   * types. A reserved grid keeps the table of its reserve, and refuses any other. */
  const double *cutoffs;
  int64_t type_count;
} abut_reach;

/* Copies and hashes the particles, and fixes the largest reach of later searches. The caller may
 * change its arrays once the call returns, or for device memory in stream order. A reserved CUDA
 * grid stages host memory in three buffers, so the fourth such build in flight waits for the first.
 * After a build fails on its data, searches fail in the same way until the next build. */
ABUT_API abut_status abut_build(abut_grid *grid, const abut_particles *particles,
                                const abut_reach *reach, abut_error *error);

/* Makes room for builds like this one, of up to particles->count particles, and makes the grid
 * reserved. Of the pointers in `particles` it only notes which are set. Blocks. It empties the
 * grid, and invalidates views of it and graphs captured with it. */
ABUT_API abut_status abut_grid_reserve(abut_grid *grid, const abut_particles *particles,
                                       const abut_reach *reach, abut_error *error);

/* ---- Searching ------------------------------------------------------------------------------- */

enum {
  ABUT_LAYOUT_PAIRS = 0,  /* i and j */
  ABUT_LAYOUT_CSR = 1,    /* offsets and j */
  ABUT_LAYOUT_COUNTS = 2, /* no list: counts, and how many entries a list would have */
  ABUT_LAYOUT_PADDED = 3, /* lengths, and j with a fixed number of slots for each row */
  /* These serve abut_search_walls. An entry is a contact, or else any element within reach. */
  ABUT_LAYOUT_WALL_CONTACTS = 4,
  ABUT_LAYOUT_NEAR_WALLS = 5
};

enum {
  /* Both (i, j, S) and (j, i, -S). Otherwise a pair list has i < j, or i == j and the first
   * non-zero of S positive, and CSR holds each pair in one of its two rows. */
  ABUT_LIST_FULL = 1,
  /* Ascending (i, j, S), half CSR in the lower row: the same bytes on every back end and run. */
  ABUT_LIST_SORTED = 2,
  /* Entry k of padded row i is in slot k * rows + i, and not in slot i * width + k. */
  ABUT_LIST_COLUMN_MAJOR = 4,
  /* Bits 30 and 31 of each j hold its pair's tag, as in LAMMPS. */
  ABUT_LIST_TAGS_IN_J = 8
};

/* Optional outputs; abut_pairs describes them. */
enum {
  ABUT_FIELD_COUNTS = 1,
  ABUT_FIELD_SHIFT = 2,
  ABUT_FIELD_VECTOR = 4,
  ABUT_FIELD_DISTANCE = 8,
  ABUT_FIELD_OVERLAP = 16,
  ABUT_FIELD_TOUCHING = 32,
  ABUT_FIELD_INVOLVED = 64, /* implies COUNTS */
  ABUT_FIELD_VECTOR32 = 128,
  ABUT_FIELD_DISTANCE32 = 256,
  ABUT_FIELD_OVERLAP32 = 512,
  ABUT_FIELD_TAG = 1024,
  ABUT_FIELD_BARYCENTRIC = 2048,
  ABUT_FIELD_LOCAL_POINT = 4096
};

typedef struct abut_result_options {
  int64_t size;
  int32_t layout;  /* ABUT_LAYOUT_* */
  uint32_t flags;  /* ABUT_LIST_* */
  uint32_t fields; /* ABUT_FIELD_* */
  int32_t unused;
  /* A padded row has `width` slots, and `filler` is the j of those that it does not need. Their
   * other fields are 0. A longer row fails the search with ABUT_ERROR_CAPACITY. */
  int32_t width, filler;
} abut_result_options;

enum {
  ABUT_GHOSTS_ALWAYS = 0, /* every pair of an owned particle and a ghost */
  /* Only on the rank that owns the lower id if the two ids have an odd sum, and otherwise the
   * higher. A ghost with the particle's own id pairs if the first non-zero of the vector to the
   * ghost is positive. Each rank must hold as ghosts all the other ranks' particles in its reach:
   * with a halo on one side only, a pair may be left to a rank that cannot see it. */
  ABUT_GHOSTS_ONCE = 1
};

typedef struct abut_search_options {
  int64_t size;
  /* Null means the build's. It may have a smaller cutoff or margin, and may be LARGEST or GATHER
   * on a grid built for any kind that uses radii. With queries it may be anything, but CONTACT and
   * LARGEST need such a grid, and a reach beyond the build's is slower. TYPES always needs the
   * build's table. */
  const abut_reach *reach;
  /* Queries are a second set of points, read as in a build, in the grid's box. With them i is a
   * query, j is one of the grid's particles, (i, i, 0) is a pair like any other, and lists are
   * full. */
  const abut_particles *queries;
  int64_t max_pairs; /* if not 0, stop early with ABUT_ERROR_MAX_PAIRS beyond this many entries */
  int32_t ghosts;    /* ABUT_GHOSTS_* */
  int32_t unused;
  /* abut_update makes this search of walls too, and abut_result_reserve needs it for a result of
   * walls. abut_search refuses it. */
  const struct abut_wall_search *walls;
} abut_search_options;

/* How a result's latest step went, in the back end's memory, where the caller's kernels can read
 * it. After a failure the count is 0, the counts are 0 and the rows are empty. */
typedef struct abut_summary {
  int64_t size;
  int64_t count;          /* entries in the list */
  int64_t involved_count; /* entries in `involved` */
  int64_t needed;         /* with ABUT_ERROR_CAPACITY, the exact number of entries, or the width */
  abut_status status;
  abut_status first_failure; /* in a reserved result, kept until abut_result_clear */
  int32_t rebuild_due;       /* set by abut_refresh, and cleared by a search */
  int32_t unused;
  int64_t rebuilds; /* that abut_update has made since the result was created or reserved */
} abut_summary;

/* The outputs of a search. Arrays that were not asked for are null. In a padded list, those marked
 * [count] have rows * width elements; after a failure their contents are not defined. */
typedef struct abut_pairs {
  int64_t size;
  int64_t count, involved_count; /* as in the summary; -1 from abut_result_view */
  int64_t rows; /* the `count` of the queries, or of the particles less their `ghost_count` */
  int32_t rebuild_due; /* as in the summary; -1 from abut_result_view */
  int32_t memory;      /* ABUT_MEMORY_*: of all that is pointed to here */
  const abut_summary *summary;

  const int32_t *i, *j;   /* [count]; CSR has no i */
  const int64_t *offsets; /* [rows + 1]: row i is j[offsets[i] .. offsets[i + 1]) */
  const int32_t *counts;  /* [rows]: the length of each row of the full list */

  const int32_t *shift;    /* [count][3]: S */
  const double *vector;    /* [count][3]: d */
  const double *distance;  /* [count] */
  const double *overlap;   /* [count]: R without the margin, less the distance */
  const uint8_t *touching; /* [count]: 1 if the pair rule holds without the margin */

  /* [involved_count]: the particles whose count is not 0, ascending, and those counts. */
  const int32_t *involved, *involved_counts;

  int64_t rebuilds; /* as in the summary; -1 from abut_result_view */

  const int32_t *lengths;                         /* [rows]: the entries in each padded row */
  const float *vector32, *distance32, *overlap32; /* their namesakes, rounded to float32 */
  const uint8_t *tag; /* [count]: the pair's tag, or 0 if no exclusion lists it */

  /* A list of walls has these in place of j. It always has `i` and `overlap` too, and its `shift`
   * is the image of the mesh. A particle's entries are consecutive, and its contacts are in the
   * order of their first feet. With ABUT_LIST_SORTED the particles ascend. */
  const int32_t *wall, *triangle; /* [count]; a plane or a cylinder has ABUT_NO_TRIANGLE */
  const double *point;            /* [count][3]: on the wall */
  const double *normal;           /* [count][3]: a unit vector, from the wall to the particle */
  const double *barycentric;      /* [count][3]: the weights of the triangle's vertices, or zeros */
  const double *local_point;      /* [count][3]: the point in the wall's own frame */

  /* [system_count + 1]: the first slot of each system of a batch, in a pair list or in CSR. */
  const int64_t *system_offsets;
} abut_pairs;

/* These make room for abut_refresh too, or for abut_update. On CUDA a reserved update rebuilds in
 * every step if the environment variable ABUT_NO_CONDITIONAL_NODES is set. */
enum { ABUT_RESERVE_REFRESH = 1, ABUT_RESERVE_UPDATE = 2 };

/* Room for a reserved result. Each array that is set is the caller's own: it lies in the back
 * end's memory, holds what abut_pairs describes for `capacity` entries and the reserved rows, and
 * outlives its use by the result. The library allocates the others. A padded list's `capacity` is
 * at least its rows times its width; 0 means that much for all the reserved particles. */
typedef struct abut_buffers {
  int64_t size;
  int64_t capacity;
  uint32_t flags; /* ABUT_RESERVE_* */
  int32_t unused;
  int32_t *i, *j;
  int64_t *offsets;
  int32_t *counts;
  int32_t *shift;
  double *vector, *distance, *overlap;
  uint8_t *touching;
  int32_t *involved, *involved_counts;
  int32_t *lengths;
  float *vector32, *distance32, *overlap32;
  uint8_t *tag;
  int32_t *wall, *triangle;
  double *point, *normal, *barycentric, *local_point;
  int64_t *system_offsets;
} abut_buffers;

ABUT_API abut_status abut_result_create(abut_grid *grid, const abut_result_options *options,
                                        abut_result **result, abut_error *error);
ABUT_API void abut_result_destroy(abut_result *result);

/* Finds the pairs of the grid's latest build, and replaces what `result` held. It works in the
 * grid's memory, so two searches of one grid must not run at once, in streams or in graphs. */
ABUT_API abut_status abut_search(abut_grid *grid, const abut_search_options *options,
                                 abut_result *result, abut_error *error);

/* Updates a Verlet list. It keeps each entry in its slot, and recomputes its shift, vector,
 * distance, overlap and touching flag from `particles`, which may have been wrapped. It sets
 * `rebuild_due` if a pair that is not listed could touch by now: through motion, growing radii or a
 * changed box, or because the count, an id, a role, a type, a category, a mask or a body differs
 * from the build's. Exclusions are not compared: rebuild when they change.
 *
 * `result` must hold a search of the grid's latest build, without queries. `particles` is read as
 * in a build, and must have the same arrays, type and periodic axes. */
ABUT_API abut_status abut_refresh(abut_grid *grid, const abut_particles *particles,
                                  abut_result *result, abut_error *error);

/* Makes room for searches with `options`, on a grid as large as this one is now built or reserved
 * for, and makes the result reserved. Blocks. It empties and clears the result, and invalidates
 * views of it and graphs captured with it. */
ABUT_API abut_status abut_result_reserve(abut_grid *grid, const abut_search_options *options,
                                         const abut_buffers *buffers, abut_result *result,
                                         abut_error *error);

/* Gives the outputs in the back end's memory, without blocking. The result owns them. They last
 * until the next search into it; in a reserved result the addresses then stay the same. */
ABUT_API abut_status abut_result_view(const abut_result *result, abut_pairs *pairs,
                                      abut_error *error);

/* As abut_result_view, but waits for the stream of the latest search and gives the counts too.
 * Returns that step's failure or else the first that has not been cleared; in both cases `pairs`
 * still describes the latest step. */
ABUT_API abut_status abut_result_wait(abut_result *result, abut_pairs *pairs, abut_error *error);

/* As abut_result_wait, but the outputs are in host memory on every back end. They last until the
 * next search, refresh or fetch. */
ABUT_API abut_status abut_result_fetch(abut_result *result, abut_pairs *pairs, abut_error *error);

/* Forgets the first failure, in stream order. Does not block. */
ABUT_API abut_status abut_result_clear(abut_result *result, abut_error *error);

/* ---- Contact events and history -------------------------------------------------------------- */

enum {
  ABUT_TRACK_TOUCHING = 1, /* only entries whose touching flag is set are contacts */
  /* The tracker serves abut_update, and holds the history rows itself. It has events only with
   * TOUCHING or REPORTED. */
  ABUT_TRACK_UPDATES = 2,
  ABUT_TRACK_REPORTED = 4, /* with UPDATES: the caller sets abut_events.contacts in each step */
  /* The tracker serves abut_search_walls, and holds the history rows itself. Its events name a
   * particle's id and a wall. */
  ABUT_TRACK_WALLS = 8
};

typedef struct abut_tracker_options {
  int64_t size;
  uint32_t flags; /* ABUT_TRACK_* */
  int32_t unused;
  /* With ABUT_TRACK_UPDATES or WALLS these describe a history row, as in abut_history. */
  int64_t row_bytes;
  int32_t signed_count, type;
} abut_tracker_options;

/* How a tracker's latest step went, in the back end's memory. After a failure the counts are 0. */
typedef struct abut_event_summary {
  int64_t size;
  int64_t count; /* slots in the current list */
  int64_t begun_count, ended_count;
  int64_t needed;
  abut_status status;
  abut_status first_failure; /* in a reserved tracker, kept until abut_tracker_clear */
} abut_event_summary;

enum { ABUT_NO_SLOT = -1 };

/* What changed in a step. A slot is a position in a result's list. */
typedef struct abut_events {
  int64_t size;
  int64_t count, begun_count, ended_count; /* as in the summary; -1 from abut_tracker_view */
  int32_t memory;                          /* ABUT_MEMORY_*: of all that is pointed to here */
  int32_t unused;
  const abut_event_summary *summary;

  const int64_t *previous; /* [count]: the contact's slot in the previous step, or ABUT_NO_SLOT */
  /* [count]: 1 if the contact points from i to j as it did, -1 if i and j have changed places, and
   * 0 if it is no contact or has begun. */
  const int8_t *sign;

  const int64_t *begun;     /* [begun_count]: current slots, ascending */
  const int64_t *begun_ids; /* [begun_count][2]: the ids of i and j */
  const int64_t *ended;     /* [ended_count]: previous slots, ascending */
  const int64_t *ended_ids; /* [ended_count][2]: the ids of i and j as they were */

  /* With ABUT_TRACK_UPDATES there is no `previous` or `sign`, and `ended` holds current slots,
   * after an ABUT_NO_SLOT for each contact that has left the list. The caller reads and writes the
   * two arrays below. They are never copied, so they are null in a ticket and in a fetch from CUDA.
   */
  void *history;     /* [count] rows; that of a pair that is new to the list is all zeros */
  uint8_t *contacts; /* [count], with ABUT_TRACK_REPORTED: 1 for a contact, and otherwise 0 */
} abut_events;

/* The caller's data for each contact: one row a slot, in the back end's memory. */
typedef struct abut_history {
  int64_t size;
  const void *previous; /* rows by the previous step's slots */
  void *current;        /* rows by the current slots, with room for the previous too; no overlap */
  int64_t row_bytes;
  /* Each row starts with this many numbers of `type` (ABUT_FLOAT*) that change sign when i and j
   * change places, such as a tangential spring. */
  int32_t signed_count;
  int32_t type;
} abut_history;

/* Room for a reserved tracker, which the library allocates. */
typedef struct abut_event_buffers {
  int64_t size;
  int64_t capacity; /* slots */
} abut_event_buffers;

ABUT_API abut_status abut_tracker_create(abut_grid *grid, const abut_tracker_options *options,
                                         abut_tracker **tracker, abut_error *error);
ABUT_API void abut_tracker_destroy(abut_tracker *tracker);

/* Compares `result` with the contacts of the previous call, by the ids of their particles, and
 * remembers it for the next. `result` must be a half list of the grid's latest build, without
 * queries. The ids of active particles must differ, and each periodic width of the box must be at
 * least twice the largest R, so that no two particles can touch twice. A step that fails, here or
 * in its build or search, leaves the remembered contacts as they were.
 *
 * With ABUT_TRACK_UPDATES it only makes the events, and follows the abut_update of the same three
 * handles, and the caller's kernel if that reports the contacts. */
ABUT_API abut_status abut_track(abut_grid *grid, const abut_result *result, abut_tracker *tracker,
                                abut_error *error);

/* Moves each row to its contact's slot in the latest step, and zeroes the rows that have no
 * previous slot. After a failed step it copies all the previous rows unchanged, so nothing is lost.
 * If abut_track refused to start, there is no step and this refuses too: keep the previous rows.
 * A reserve or a restore drops the latest step, and until the next it writes nothing. On CUDA it
 * runs in stream order and does not block. */
ABUT_API abut_status abut_carry(abut_tracker *tracker, const abut_history *history,
                                abut_error *error);

/* Makes room for tracking on a grid as large as this one is now built or reserved for, and makes
 * the tracker reserved. Blocks. It keeps the remembered contacts, drops the latest events, clears
 * the first failure, and invalidates views of the tracker and graphs captured with it. */
ABUT_API abut_status abut_tracker_reserve(abut_grid *grid, const abut_event_buffers *buffers,
                                          abut_tracker *tracker, abut_error *error);

/* These four are to a tracker what their namesakes are to a result. */
ABUT_API abut_status abut_tracker_view(const abut_tracker *tracker, abut_events *events,
                                       abut_error *error);
ABUT_API abut_status abut_tracker_wait(abut_tracker *tracker, abut_events *events,
                                       abut_error *error);
ABUT_API abut_status abut_tracker_fetch(abut_tracker *tracker, abut_events *events,
                                        abut_error *error);
ABUT_API abut_status abut_tracker_clear(abut_tracker *tracker, abut_error *error);

/* Copies out a tracker's whole state: for each slot, the ids of i and j, or two equal ids if the
 * slot holds no contact. `ids` is [capacity][2] in `memory`; when it is null, only `*count` is set.
 * Blocks. With ABUT_TRACK_UPDATES a slot also counts as a contact if its history row is not all
 * zeros, and events that are still to be made are not saved, so call abut_track first. */
ABUT_API abut_status abut_tracker_save(abut_tracker *tracker, int32_t memory, int64_t *ids,
                                       int64_t capacity, int64_t *count, abut_error *error);

/* Replaces the state with `count` slots, as abut_tracker_save wrote them or in any other order or
 * selection. No contact may appear twice. Blocks. It may drop the latest events even if it fails.
 * With ABUT_TRACK_UPDATES it zeroes the history rows, for the caller to fill, and invalidates views
 * of the tracker and graphs captured with it. */
ABUT_API abut_status abut_tracker_restore(abut_tracker *tracker, int32_t memory, const int64_t *ids,
                                          int64_t count, abut_error *error);

/* ---- One call a step ------------------------------------------------------------------------- */

/* Keeps a Verlet list valid, with `reach->margin` as its skin. If a pair that is not listed could
 * touch by now, it rebuilds: it builds the grid, searches it into `result`, and moves each of the
 * tracker's history rows to its pair's new slot. Otherwise each entry keeps its slot. Removing a
 * particle through its role or the live count causes no rebuild, but any other change to the
 * particles' count, ids or filters does, as do other arguments and other uses of the handles.
 *
 * abut/geometry.h gives an entry's geometry. It needs each periodic width of the box to be at least
 * twice the largest R, or with no skin a little more, and so does this call unless the result
 * stores shifts or vectors. Any fields that the result stores are refreshed in each step.
 *
 * `options` may be null, and has no reach or queries. `tracker` may be null, and otherwise has
 * ABUT_TRACK_UPDATES and the needs that abut_track lists. The three handles must all be growing or
 * all reserved, the result with ABUT_RESERVE_UPDATE. On CUDA the device then decides whether to
 * rebuild, so one captured graph serves every step. An update that fails leaves the list empty and
 * the history as it was, and the next tries again. */
ABUT_API abut_status abut_update(abut_grid *grid, const abut_particles *particles,
                                 const abut_reach *reach, const abut_search_options *options,
                                 abut_result *result, abut_tracker *tracker, abut_error *error);

/* This is one of the caller's arrays, with an element for each particle and no gaps. */
typedef struct abut_particle_array {
  void *data; /* in the back end's memory */
  int64_t element_bytes;
} abut_particle_array;

/* Puts `count` arrays in the cell order of the grid's latest
 * build, in place, with the inactive particles last. The particle at a sorted index of that build
 * is then at the same index in the arrays. Reorder every array once, the ids too: history follows
 * by them, and the next abut_update rebuilds. It is refused if the build had exclusions or a
 * `ghost_count`, or was tracked without ids.
 *
 * Call it before changing the live count. If an update has found that count lower than the build's,
 * nothing moves until the next rebuild. */
ABUT_API abut_status abut_reorder(abut_grid *grid, const abut_particle_array *arrays, int32_t count,
                                  abut_error *error);

/* ---- Walls ----------------------------------------------------------------------------------- */

enum { ABUT_WALL_MESH = 0, ABUT_WALL_PLANE = 1, ABUT_WALL_CYLINDER = 2 };
enum { ABUT_NO_TRIANGLE = -1, ABUT_NO_WALL = -1 };

/* One wall, in its own frame and in host memory. Walls are two-sided. A mesh need not be closed,
 * welded or consistently wound, and planes and cylinders are infinite. */
typedef struct abut_wall {
  int64_t size;
  int32_t kind; /* ABUT_WALL_* */
  int32_t type; /* ABUT_FLOAT*: of the vertices */

  const void *vertices; /* [vertex_count][3] */
  int64_t vertex_count;
  /* [triangle_count][3] vertices, from the index base. If this is null, each three vertices in turn
   * are a triangle, and `triangle_count` may be 0. */
  const int32_t *triangles;
  int64_t triangle_count;

  double point[3];     /* on a plane, or on a cylinder's axis */
  double direction[3]; /* a plane's normal or a cylinder's axis, of any length but 0 */
  double radius;       /* of a cylinder */
} abut_wall;

typedef struct abut_walls_options {
  int64_t size;
  const abut_wall *walls;
  int64_t count;
  const uint32_t *categories, *masks; /* [count], as in abut_particles */
  /* Surfaces whose normals differ by at most twice this give one contact. It is in degrees, up to
   * 22.5, and 0 means 14. */
  double feature_angle;
} abut_walls_options;

/* Copies and prepares a set of walls, which then never changes. Blocks. */
ABUT_API abut_status abut_walls_create(abut_grid *grid, const abut_walls_options *options,
                                       abut_walls **walls, abut_error *error);
ABUT_API void abut_walls_destroy(abut_walls *walls);

typedef struct abut_wall_search {
  int64_t size;
  const abut_walls *walls;
  /* [walls][3][4]: each wall's rotation R, with its translation t as a fourth column. A point x of
   * the wall lies at R x + t. Null leaves every wall where it was given. */
  const double *poses;
  int32_t pose_memory; /* ABUT_MEMORY_*; a graph keeps the values of poses in host memory */
  int32_t unused;
  double margin;         /* A particle reaches this far beyond its radius; may be negative. */
  abut_result *result;   /* with a layout of walls */
  abut_tracker *tracker; /* null, or one with ABUT_TRACK_WALLS */
} abut_wall_search;

/* Finds where the owned particles touch the walls, by the wall rule of docs/walls.md. It reads the
 * particles, which need radii and three dimensions, and not the grid's build: the grid gives only
 * the stream and the threads. With a tracker it also makes the events, and moves each history row
 * to its contact's new slot. A step that fails leaves the list empty and the history as it was.
 *
 * The result and the tracker are both growing, or both reserved. */
ABUT_API abut_status abut_search_walls(abut_grid *grid, const abut_particles *particles,
                                       const abut_wall_search *search, abut_error *error);

/* A tracker of walls remembers one of these for each slot. Its layout never changes. */
typedef struct abut_saved_wall_contact {
  int64_t id;   /* of the particle */
  int64_t wall; /* or ABUT_NO_WALL if the slot holds no contact */
  double normal[3];
} abut_saved_wall_contact;

/* These are to a tracker of walls what abut_tracker_save and abut_tracker_restore are to one of
 * pairs. A restore zeroes the history rows, for the caller to fill. */
ABUT_API abut_status abut_tracker_save_walls(abut_tracker *tracker, int32_t memory,
                                             abut_saved_wall_contact *contacts, int64_t capacity,
                                             int64_t *count, abut_error *error);
ABUT_API abut_status abut_tracker_restore_walls(abut_tracker *tracker, int32_t memory,
                                                const abut_saved_wall_contact *contacts,
                                                int64_t count, abut_error *error);

/* ---- Visiting a block of rows ---------------------------------------------------------------- */

/* A block is the caller's own arrays, for the rows of some consecutive particles in cell order. Any
 * array but `offsets` may be null, and is then left out. */
typedef struct abut_row_block {
  int64_t size;
  int32_t type; /* ABUT_FLOAT*, of the geometry; abut/visit.h says how exact each is */
  int32_t unused;
  int64_t capacity; /* in entries */
  int32_t *i;       /* [count]: the particle, or the query, of each row */
  int64_t *offsets; /* [count + 1]: row r is the entries offsets[r] .. offsets[r + 1] - 1 */
  int32_t *j, *sorted_index; /* [capacity]: each neighbour, and its place in the cell order */
  void *dx, *dy, *dz, *distance_squared; /* [capacity]: from the row's particle to the neighbour */
} abut_row_block;

/* Fills `block` with the full rows of up to `count` particles, from the sorted index `first` on,
 * and sets `rows` to their number. That is less than `count` if the block is full or the active
 * particles end. If not even the first row fits, it fails with ABUT_ERROR_CAPACITY.
 *
 * The grid must be on the CPU, with ABUT_GRID_VISITS. `queries` is null, or a second grid whose
 * particles are the queries, as abut/visit.h describes. The call changes neither grid and allocates
 * nothing, so many threads may make it at once, each with its own block. */
ABUT_API abut_status abut_visit_rows(const abut_grid *grid, const abut_grid *queries, int32_t first,
                                     int32_t count, const abut_row_block *block, int32_t *rows,
                                     abut_error *error);

/* ---- Asynchronous readback ------------------------------------------------------------------- */

enum {
  /* On CUDA, this copies the outputs within device memory, and from there to the host on another
   * stream, so that the next step need not wait for the transfer. */
  ABUT_TICKET_OVERLAP = 1
};

typedef struct abut_ticket_options {
  int64_t size;
  uint32_t flags; /* ABUT_TICKET_* */
  int32_t unused;
  void *stream; /* with OVERLAP: the cudaStream_t for the transfer; if null the ticket makes one */
} abut_ticket_options;

/* Runs once the ticket holds its copy, or the step has failed. The tickets of one grid share a
 * thread for this, which runs their callbacks in the order of the readbacks. A callback may call
 * the library and CUDA, and may reuse or destroy its own ticket. */
typedef void (*abut_callback)(abut_ticket *ticket, abut_status status, void *user);

ABUT_API abut_status abut_ticket_create(abut_grid *grid, const abut_ticket_options *options,
                                        abut_ticket **ticket, abut_error *error);

/* Waits for a readback in flight, as abut_ticket_wait does. */
ABUT_API void abut_ticket_destroy(abut_ticket *ticket);

/* Allocates now what readbacks of this result and this tracker need. Either may be null. Without
 * it a ticket allocates, which may block, when it is first used and when it must grow. Blocks, and
 * empties the ticket. */
ABUT_API abut_status abut_ticket_reserve(const abut_result *result, const abut_tracker *tracker,
                                         abut_ticket *ticket, abut_error *error);

/* Enqueues a copy of the result's latest step into the ticket, and returns. On the CPU the copy is
 * complete by then. It first waits for the ticket's own previous readback, so use one ticket for
 * each step in flight. `callback` may be null. Cannot be captured in a graph. */
ABUT_API abut_status abut_readback(const abut_result *result, abut_ticket *ticket,
                                   abut_callback callback, void *user, abut_error *error);

/* Does the same for a tracker's begun and ended contacts. `previous` and `sign` are not copied. */
ABUT_API abut_status abut_readback_events(const abut_tracker *tracker, abut_ticket *ticket,
                                          abut_callback callback, void *user, abut_error *error);

/* Sets `*ready` to 1 if the copy is complete and to 0 if not. Does not block. */
ABUT_API abut_status abut_ticket_poll(abut_ticket *ticket, int32_t *ready, abut_error *error);

/* Waits for the copy and, unless called from a callback, for the ticket's callback too. Returns the
 * step's failure as abut_result_wait does. */
ABUT_API abut_status abut_ticket_wait(abut_ticket *ticket, abut_error *error);

/* These wait for the copy and give it in host memory. The ticket owns it until its next
 * readback. */
ABUT_API abut_status abut_ticket_pairs(abut_ticket *ticket, abut_pairs *pairs, abut_error *error);
ABUT_API abut_status abut_ticket_events(abut_ticket *ticket, abut_events *events,
                                        abut_error *error);

/* ---- Looking inside a grid ------------------------------------------------------------------- */

/* The cell order, for sorting the caller's own arrays. Both arrays count from 0 whatever the index
 * base, lie in the back end's memory, and last until the next build. */
typedef struct abut_cells {
  int64_t size;
  int64_t count;          /* the live, active particles */
  int64_t table_size;     /* the buckets in use, which the particles decide */
  const int32_t *order;   /* [count]: the particles, sorted by bucket */
  const uint32_t *starts; /* [table_size + 1]: bucket b is order[starts[b] .. starts[b + 1]) */
} abut_cells;

/* Waits for the latest build, and returns its failure if it had one. */
ABUT_API abut_status abut_grid_cells(abut_grid *grid, abut_cells *cells, abut_error *error);

typedef struct abut_statistic {
  const char *name; /* static */
  double value;
} abut_statistic;

/* Examines the latest build, which takes longer than a search, and blocks. The grid owns the list,
 * in host memory, until the next such call. Look entries up by name: more may be added, and the
 * stages that are timed may change.
 *
 *   particles, levels, buckets, cell_size (of the fullest level), reach (the largest R),
 *   occupied_buckets, largest_occupancy, mean_occupancy (of the occupied buckets),
 *   shared_bucket_share, mixed_bucket_share (of the occupied buckets, those that hold several
 *     particles, and those that hold several different cells),
 *   buckets_with_1, _2, _3_to_4, _5_to_8, _9_to_16, _17_to_32, _33_to_64, _65_or_more,
 *   candidates, pairs, candidates_per_pair (for a half list; divided by 1 if there is no pair),
 *   bytes (that the grid holds),
 *   and with ABUT_GRID_TIMED, for the latest build and search outside a graph: seconds_ingest,
 *     _keys, _sort, _scan, _gather, _count, _offsets, _search, _order and _geometry. */
ABUT_API abut_status abut_grid_statistics(abut_grid *grid, const abut_statistic **statistics,
                                          int32_t *count, abut_error *error);

#ifdef __cplusplus
}
#endif

#endif
