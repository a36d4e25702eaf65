#include "balance.h"

enum { BINS = 4096 };

static int bin_of(const grain_record *record, double half_length) {
  const double place = (record->state.position.y / half_length + 1) / 2;
  return (int)fmin(fmax(place * BINS, 0), BINS - 1);
}

/* A bin goes to the rank that would own its middle grain, if all were dealt out in order of y. */
static void find_owners(const int64_t own_counts[BINS], int ranks, int owners[BINS]) {
  int64_t counts[BINS], total = 0, before = 0;
  MPI_Allreduce(own_counts, counts, BINS, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  for (int bin = 0; bin < BINS; bin++) total += counts[bin];
  for (int bin = 0; bin < BINS; before += counts[bin++])
    owners[bin] = (int)((before + counts[bin] / 2) * ranks / (total + 1));
}

/* Returns where each rank's grains start, and then their total. */
static int *starts_of(const int *counts, int ranks) {
  int *starts = zeros((size_t)ranks + 1, sizeof *starts);
  for (int rank = 0; rank < ranks; rank++) starts[rank + 1] = starts[rank] + counts[rank];
  return starts;
}

/* `sent` is in order of rank. */
static void send_grains(slab *s, const grain_record *sent, const int *sent_counts, int ranks) {
  int *counts = zeros((size_t)ranks, sizeof *counts);
  MPI_Alltoall(sent_counts, 1, MPI_INT, counts, 1, MPI_INT, MPI_COMM_WORLD);
  int *sent_starts = starts_of(sent_counts, ranks), *starts = starts_of(counts, ranks);
  grain_record *received = zeros((size_t)starts[ranks], sizeof *received);
  MPI_Datatype record;
  MPI_Type_contiguous(sizeof(grain_record), MPI_BYTE, &record);
  MPI_Type_commit(&record);
  MPI_Alltoallv(sent, sent_counts, sent_starts, record, received, counts, starts, record,
                MPI_COMM_WORLD);
  MPI_Type_free(&record);
  slab_set_grains(s, received, starts[ranks]);
  free(received);
  free(starts);
  free(sent_starts);
  free(counts);
}

void balance(slab *s, double half_length) {
  const int32_t count = s->w.params.count;
  grain_record *records = slab_get_grains(s), *sent = zeros((size_t)count, sizeof *sent);
  int64_t bin_counts[BINS] = {0};
  int ranks, owners[BINS];
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int32_t i = 0; i < count; i++) bin_counts[bin_of(records + i, half_length)]++;
  find_owners(bin_counts, ranks, owners);

  int *counts = zeros((size_t)ranks, sizeof *counts);
  for (int bin = 0; bin < BINS; bin++) counts[owners[bin]] += (int)bin_counts[bin];
  int *next = starts_of(counts, ranks);
  for (int32_t i = 0; i < count; i++)
    sent[next[owners[bin_of(records + i, half_length)]]++] = records[i];
  send_grains(s, sent, counts, ranks);
  free(next);
  free(counts);
  free(sent);
  free(records);
}
