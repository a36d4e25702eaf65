/* The file has a header and then the sections below, in this machine's byte order. A rank writes
 * its own part of each section. It reads an equal share of each, since abut finds the rank that
 * needs each contact. */
#include "checkpoint.h"

#include "../../backend/backend.h"

#include <string.h>

enum { GRAINS, PAIRS, SPRINGS, WALL_CONTACTS, WALL_SPRINGS, SECTIONS };

static const int element_bytes[SECTIONS] = {sizeof(grain_record), sizeof(int64_t[2]), sizeof(vec),
                                            sizeof(abut_saved_wall_contact), sizeof(vec)};

typedef struct header {
  char magic[8];
  step_counters now; /* The events are the totals of all ranks. */
  int64_t counts[SECTIONS];
} header;

static const char magic[8] = "drum 1\n";

/* This is one rank's part of each section, in host memory. */
typedef struct sections {
  void *data[SECTIONS];
  int64_t firsts[SECTIONS], counts[SECTIONS];
} sections;

static void fail(const char *path, const char *cause) {
  fprintf(stderr, "%s: %s\n", path, cause);
  exit(1);
}

static void check_file(int status, const char *path) {
  char cause[MPI_MAX_ERROR_STRING];
  int length;
  if (status == MPI_SUCCESS) return;
  MPI_Error_string(status, cause, &length);
  fail(path, cause);
}

static MPI_Offset start_of(const header *head, int section) {
  MPI_Offset start = sizeof *head;
  for (int k = 0; k < section; k++) start += head->counts[k] * element_bytes[k];
  return start;
}

static void transfer(MPI_File file, const char *path, const header *head, const sections *own,
                     bool writes) {
  for (int k = 0; k < SECTIONS; k++) {
    const MPI_Offset at = start_of(head, k) + own->firsts[k] * element_bytes[k];
    const int count = (int)own->counts[k];
    MPI_Datatype element;
    MPI_Type_contiguous(element_bytes[k], MPI_BYTE, &element);
    MPI_Type_commit(&element);
    check_file(writes ? MPI_File_write_at(file, at, own->data[k], count, element, MPI_STATUS_IGNORE)
                      : MPI_File_read_at(file, at, own->data[k], count, element, MPI_STATUS_IGNORE),
               path);
    MPI_Type_free(&element);
  }
}

static void allocate(sections *own, int first_section) {
  for (int k = first_section; k < SECTIONS; k++)
    own->data[k] = zeros((size_t)own->counts[k], (size_t)element_bytes[k]);
}

static void release(sections *own) {
  for (int k = 0; k < SECTIONS; k++) free(own->data[k]);
}

static void *springs_of(const abut_tracker *tracker) {
  abut_events events = {.size = sizeof events};
  CHECK(abut_tracker_view(tracker, &events, &error));
  return events.history;
}

static sections sections_of(slab *s) {
  abut_tracker *walls = s->wall_search.tracker;
  int64_t pairs, wall_contacts;
  CHECK(abut_tracker_save(s->tracker, ABUT_MEMORY_HOST, NULL, 0, &pairs, &error));
  CHECK(abut_tracker_save_walls(walls, ABUT_MEMORY_HOST, NULL, 0, &wall_contacts, &error));
  sections own = {.data = {slab_get_grains(s)},
                  .counts = {s->w.params.count, pairs, pairs, wall_contacts, wall_contacts}};
  allocate(&own, PAIRS);
  CHECK(abut_tracker_save(s->tracker, ABUT_MEMORY_HOST, own.data[PAIRS], pairs, &pairs, &error));
  CHECK(abut_tracker_save_walls(walls, ABUT_MEMORY_HOST, own.data[WALL_CONTACTS], wall_contacts,
                                &wall_contacts, &error));
  backend_copy(own.data[SPRINGS], springs_of(s->tracker), (size_t)pairs, sizeof(vec));
  backend_copy(own.data[WALL_SPRINGS], springs_of(walls), (size_t)wall_contacts, sizeof(vec));
  return own;
}

void save_checkpoint(slab *s, const char *path) {
  sections own = sections_of(s);
  header head = {0};
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  memcpy(head.magic, magic, sizeof magic);
  backend_copy(&head.now, s->w.now, 1, sizeof head.now);
  MPI_Allreduce(MPI_IN_PLACE, &head.now.begun, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &head.now.ended, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(own.counts, head.counts, SECTIONS, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  MPI_Scan(own.counts, own.firsts, SECTIONS, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  for (int k = 0; k < SECTIONS; k++) own.firsts[k] -= own.counts[k];

  MPI_File file;
  const int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY;
  check_file(MPI_File_open(MPI_COMM_WORLD, path, mode, MPI_INFO_NULL, &file), path);
  check_file(MPI_File_set_size(file, start_of(&head, SECTIONS)), path);
  if (rank == 0)
    check_file(MPI_File_write_at(file, 0, &head, sizeof head, MPI_BYTE, MPI_STATUS_IGNORE), path);
  transfer(file, path, &head, &own, true);
  check_file(MPI_File_close(&file), path);
  release(&own);
}

static header read_header(MPI_File file, const char *path, int64_t grain_count) {
  header head = {0};
  MPI_Offset size;
  check_file(MPI_File_get_size(file, &size), path);
  check_file(MPI_File_read_at(file, 0, &head, sizeof head, MPI_BYTE, MPI_STATUS_IGNORE), path);
  if (memcmp(head.magic, magic, sizeof magic) != 0) fail(path, "this is no checkpoint of a drum");
  if (size != start_of(&head, SECTIONS)) fail(path, "the checkpoint is cut off or damaged");
  if (head.counts[GRAINS] != grain_count)
    fail(path, "the checkpoint has another number of grains; give the -n of the run that saved it");
  return head;
}

void restore_checkpoint(slab *s, const char *path, int64_t grain_count) {
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_File file;
  check_file(MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDONLY, MPI_INFO_NULL, &file), path);
  header head = read_header(file, path, grain_count);
  sections own;
  for (int k = 0; k < SECTIONS; k++) {
    own.firsts[k] = head.counts[k] * rank / ranks;
    own.counts[k] = head.counts[k] * (rank + 1) / ranks - own.firsts[k];
  }
  allocate(&own, GRAINS);
  transfer(file, path, &head, &own, false);
  check_file(MPI_File_close(&file), path);

  abut_tracker *walls = s->wall_search.tracker;
  if (rank > 0) head.now.begun = head.now.ended = 0;
  backend_copy(s->w.now, &head.now, 1, sizeof head.now);
  slab_set_grains(s, own.data[GRAINS], (int32_t)own.counts[GRAINS]);
  CHECK(abut_tracker_restore(s->tracker, ABUT_MEMORY_HOST, own.data[PAIRS], own.counts[PAIRS],
                             &error));
  CHECK(abut_tracker_restore_walls(walls, ABUT_MEMORY_HOST, own.data[WALL_CONTACTS],
                                   own.counts[WALL_CONTACTS], &error));
  backend_copy(springs_of(s->tracker), own.data[SPRINGS], (size_t)own.counts[SPRINGS], sizeof(vec));
  backend_copy(springs_of(walls), own.data[WALL_SPRINGS], (size_t)own.counts[WALL_SPRINGS],
               sizeof(vec));
  release(&own);
}
