/* Matches the contacts that some ranks have lost with those that others have found. Each record
 * goes to a rank that its ids choose, so no rank needs to know where a particle has gone. */
#ifndef ABUT_MPI_RENDEZVOUS_H
#define ABUT_MPI_RENDEZVOUS_H

#include "context.h"
#include "exchange.h"

#include "core/ranks/migration_kernels.h"

#include <stdbool.h>
#include <stdint.h>

/* These records lie in host memory. A particle's found wall contacts are in the order of their
 * slots. */
typedef struct contact_records {
  const char *data;
  int64_t count;
  int32_t bytes;
  bool are_of_walls;
  double merging_cosine; /* as in abut_wall_set */
} contact_records;

static inline const abut_contact_record *abut_mpi_record_at(const contact_records *records,
                                                            int64_t k) {
  return (const abut_contact_record *)(records->data + k * records->bytes);
}

/* This names the record with which one was matched. */
typedef struct contact_match {
  int32_t rank; /* negative if there is none */
  int32_t slot, sign;
} contact_match;

/* This is working memory. */
typedef struct rendezvous {
  exchange ex;
  buffer destinations, met, verdicts, heads, links, matches;
} rendezvous;

/* Collective. Returns the match of each record, or null if a rank has failed. */
const contact_match *abut_mpi_match_contacts(context *ctx, abut_call *call, rendezvous *work,
                                             const contact_records *records);

#endif
