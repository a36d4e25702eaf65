/* Describes where a rank's particles are, far more closely than one bounding box could.
 *
 * One pass sets apart the surface: the particles outside the rank's interior. Those are sorted into
 * a small grid of bins, and each bin keeps the tight bounding box and the largest radius of its own
 * particles. So a subdomain may have any shape, and an outlier or one large particle widens only
 * its own bin. The interior and the bins affect the number of ghosts, but never the pairs. Inactive
 * particles are in neither. Only a sample and the bins' bounding boxes come to the host. */
#ifndef ABUT_MPI_HALO_BINS_H
#define ABUT_MPI_HALO_BINS_H

#include "context.h"
#include "particles.h"
#include "selection.h"

#include "core/ranks/halo_kernels.h"
#include "core/ranks/halo_metric.h"

#include <stdint.h>

typedef struct halo_bins {
  abut_halo_args args;
  double volume; /* that the unit directions of the box span */
  int64_t surface_count;
  int32_t bin_count;
  abut_aabb *bounds; /* of each bin, in host memory */
  selection selected;
  buffer sample, flags, surface, surface_bins, maxima, host_maxima, bounds_memory;
  buffer first_regions, regions; /* a device's copies */
} halo_bins;

/* What every rank learns about every other. */
typedef struct rank_summary {
  abut_aabb bounds;
  double magnitude; /* the argument that abut_add_tolerance needs for this rank's particles */
  int64_t owned_count;
} rank_summary;

/* Sets the metric and the grid of bins from a sample, and makes the sample's bounds the interior.
 */
void abut_mpi_sample_particles(context *ctx, abut_call *call, halo_bins *hb,
                               const local_particles *local);

/* Shrinks the interior until it is out of reach of some other ranks, and bins the surface. */
rank_summary abut_mpi_bin_surface(context *ctx, abut_call *call, halo_bins *hb,
                                  const abut_aabb *others, int32_t other_count);

/* Takes the send regions, as abut_halo_args describes them but in host memory. */
void abut_mpi_set_send_regions(context *ctx, abut_call *call, halo_bins *hb,
                               const int32_t *first_regions, const abut_send_region *regions);

/* Counts the particles that the send regions select for each of up to MAX_LISTS neighbour ranks,
 * into `hb->selected`, and returns the total. The second function then appends them to a list. */
int64_t abut_mpi_count_candidates(context *ctx, abut_call *call, halo_bins *hb,
                                  int32_t first_neighbour, int32_t neighbours);
void abut_mpi_list_candidates(context *ctx, abut_call *call, halo_bins *hb, buffer *list,
                              int64_t kept);

#endif
