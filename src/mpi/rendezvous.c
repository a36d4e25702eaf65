#include "rendezvous.h"

#include "consensus.h"

#include "core/history/match_kernels.h"
#include "core/runtime/bits.h"

#include <abut/detail/compiler.h>
#include <stddef.h>
#include <string.h>

/* A wall contact may slide from one wall to the next, so only its particle's id counts. */
static uint64_t hash_of(const contact_records *records, int64_t k) {
  const int64_t *ids = abut_mpi_record_at(records, k)->ids;
  return abut_mix64((uint64_t)ids[0]) + (records->are_of_walls ? 0 : abut_mix64((uint64_t)ids[1]));
}

/* These are the records that have come to one rank. The lost ones are in a chained hash table,
 * whose entries are 1 + a record. */
typedef struct meeting {
  contact_records records;
  contact_match
      *verdicts; /* Until a record is matched, its verdict has its own rank, complemented. */
  uint32_t *heads, *links;
  uint64_t head_mask;
} meeting;

static uint32_t *head_of(const meeting *m, int64_t k) {
  return &m->heads[hash_of(&m->records, k) >> 32 & m->head_mask];
}

/* Returns the unmatched lost record that a found one continues, or -1. A wall contact takes the one
 * whose normal is nearest, as core/walls/wall_match_kernels.h does. */
static int64_t find_lost(const meeting *m, int64_t k) {
  const abut_contact_record *found = abut_mpi_record_at(&m->records, k);
  double greatest = m->records.merging_cosine;
  int64_t nearest = -1;
  for (uint32_t at = *head_of(m, k); at; at = m->links[at - 1]) {
    const abut_contact_record *lost = abut_mpi_record_at(&m->records, at - 1);
    if (m->verdicts[at - 1].rank >= 0) continue;
    if (!m->records.are_of_walls && abut_compare_keys(lost->ids, found->ids)) return at - 1;
    if (!m->records.are_of_walls || lost->ids[0] != found->ids[0]) continue;
    /* A chain runs from the last slot to the first, so a tie goes to the lowest. */
    const double cosine = abut_dot(lost->normal, found->normal);
    if (cosine < greatest) continue;
    greatest = cosine;
    nearest = at - 1;
  }
  return nearest;
}

static void match_records(const meeting *m, const exchange *ex) {
  const contact_records *records = &m->records;
  memset(m->heads, 0, (m->head_mask + 1) * sizeof *m->heads);
  for (int64_t n = 0, k = 0; n < ex->neighbour_count; n++)
    for (int32_t left = ex->neighbours[n].recv_count; left; left--, k++) {
      m->verdicts[k] = (contact_match){.rank = ~ex->neighbours[n].rank};
      if (!abut_mpi_record_at(records, k)->is_lost) continue;
      m->links[k] = *head_of(m, k);
      *head_of(m, k) = (uint32_t)k + 1;
    }
  for (int64_t k = 0; k < records->count; k++) {
    const abut_contact_record *found = abut_mpi_record_at(records, k);
    const int64_t other = found->is_lost ? -1 : find_lost(m, k);
    if (other < 0) continue;
    const abut_contact_record *lost = abut_mpi_record_at(records, other);
    const int32_t sign = records->are_of_walls ? 1 : abut_compare_keys(lost->ids, found->ids);
    const int32_t finder = ~m->verdicts[k].rank;
    m->verdicts[k] = (contact_match){~m->verdicts[other].rank, lost->slot, sign};
    m->verdicts[other] = (contact_match){finder, found->slot, sign};
  }
}

const contact_match *abut_mpi_match_contacts(context *ctx, abut_call *call, rendezvous *work,
                                             const contact_records *records) {
  exchange *ex = &work->ex;
  int32_t *destinations = abut_mpi_host_array(ctx, call, &work->destinations, records->count, 4);
  for (int64_t k = 0; destinations && k < records->count; k++)
    destinations[k] = (int32_t)((uint32_t)hash_of(records, k) % (uint32_t)ctx->comm.size);
  if (!abut_mpi_route_rows(ctx, call, ex, destinations, records->count)) return NULL;

  const int64_t count = ex->recv_count;
  if (count > INT32_MAX)
    ABUT_CALL_FAIL(call, ABUT_ERROR_LIMIT, "over 2^31 - 1 contacts would meet at one rank");
  meeting m = {.records = *records, .head_mask = abut_power_of_two((uint64_t)count + 1) - 1};
  char *met = abut_mpi_host_array(ctx, call, &work->met, count, records->bytes);
  m.records.data = met;
  m.records.count = count;
  m.verdicts = abut_mpi_host_array(ctx, call, &work->verdicts, count, sizeof *m.verdicts);
  m.heads = abut_mpi_host_array(ctx, call, &work->heads, (int64_t)m.head_mask + 1, sizeof *m.heads);
  m.links = abut_mpi_host_array(ctx, call, &work->links, count, sizeof *m.links);
  contact_match *matches =
      abut_mpi_host_array(ctx, call, &work->matches, records->count, sizeof *matches);
  abut_mpi_prepare_rows(ctx, call, ex, records->bytes);
  if (!abut_mpi_all_succeed(&ctx->comm, call)) return NULL;

  const row_set asked = {.arrays = {abut_mpi_packed_rows(records->data, met, records->bytes)},
                         .count = 1};
  const row_set answered = {.arrays = {abut_mpi_packed_rows(matches, m.verdicts, sizeof *matches)},
                            .count = 1,
                            .way = REVERSE};
  abut_mpi_exchange_rows(ctx, call, ex, &asked);
  if (abut_ok(call)) match_records(&m, ex);
  abut_mpi_exchange_rows(ctx, call, ex, &answered);
  return matches;
}
