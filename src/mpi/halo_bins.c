#include "halo_bins.h"

#include "halo_interior.h"

#include "common/box_normals.h"
#include "core/runtime/bits.h"
#include "core/runtime/device_count.h"

#include <abut/detail/compiler.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BINS_PER_AXIS = 16, PARTICLES_PER_BIN = 64, SAMPLES = 256, HOST_BLOCK_SIZE = 32 };

/* Sets the metric, which is the same on every rank. */
static void set_metric(halo_bins *hb, const local_particles *local) {
  const abut_box *box = &local->box;
  abut_halo_metric *m = &hb->args.metric;
  double face[3];
  *m =
      (abut_halo_metric){.sums_radii = local->rule.kind == ABUT_REACH_CONTACT,
                         .fixed_reach = abut_mpi_longest_cutoff(&local->rule) + local->rule.margin};
  memcpy(m->normal, box->normal, sizeof m->normal);
  memcpy(m->period, box->height, sizeof m->period);
  memcpy(m->inverse_period, box->inverse_height, sizeof m->inverse_period);
  hb->volume = 1;
  if (box->periodic) {
    abut_box_basis basis;
    abut_box copy = *box;
    abut_make_box_basis(box->periodic, copy.vectors, &basis);
    abut_cross(basis.direction[0], basis.direction[1], face);
    hb->volume = fabs(abut_dot(face, basis.direction[2]));
    m->box_length_sum = abut_one_norm(basis.length);
  }
  /* A coordinate takes some tens of roundings of 2^-53. A skewed box magnifies them twice, each
   * time by 1 / volume: its normals are less accurate, and a point lies more box vectors out. */
  m->relative_error = 0x1p-46 / (hb->volume * hb->volume);
}

/* ---- Choosing the interior and the bins ---- */

typedef struct sample {
  const abut_point *points;
  double u[3][SAMPLES]; /* the coordinates of the valid ones, sorted on each axis */
  int count;
} sample;

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void sort_sample(const abut_halo_args *args, sample *s) {
  s->count = 0;
  for (int n = 0; n < SAMPLES; n++) {
    const abut_aabb own = abut_aabb_of_point(args, args->periodic, &s->points[n]);
    if (abut_aabb_is_empty(&own) || !isfinite(abut_one_norm(own.low))) continue;
    for (int k = 0; k < 3; k++) s->u[k][s->count] = own.low[k];
    s->count++;
  }
  for (int k = 0; k < 3; k++) qsort(s->u[k], (size_t)s->count, sizeof(double), compare_doubles);
}

/* On each periodic axis, puts the centre half a period from the middle of the sample's widest gap.
 */
static void choose_centre(abut_halo_args *args, const sample *s) {
  for (int k = 0; k < 3; k++) {
    double widest = 0, period = args->metric.period[k];
    for (int n = 0; n < s->count && period > 0; n++) {
      const double gap = (n + 1 < s->count ? s->u[k][n + 1] : s->u[k][0] + period) - s->u[k][n];
      if (gap > widest) args->centre[k] = s->u[k][n] + (gap - period) / 2;
      widest = ABUT_MAX(widest, gap);
    }
  }
}

static void choose_bin_grid(abut_halo_args *args, const sample *s) {
  const double wanted = 5 + cbrt((double)args->count / PARTICLES_PER_BIN);
  const int trimmed = s->count / 64;
  abut_bin_grid *grid = &args->grid;
  grid->bins_per_axis = (int32_t)ABUT_MIN(wanted, MAX_BINS_PER_AXIS);
  for (int k = 0; k < 3 && s->count > 0; k++) {
    const double low = s->u[k][trimmed], width = s->u[k][s->count - 1 - trimmed] - low;
    grid->outlier_low[k] = low - width / 16;
    grid->outlier_high[k] = low + width + width / 16;
    grid->inner_low[k] = low + width / 128;
    grid->inverse_width[k] = (grid->bins_per_axis - 4) / fmax(width - width / 64, 0x1p-1000);
  }
}

/* The interior lies within the particles' own bounds, so it does not widen the rank's. */
static void choose_interior(abut_halo_args *args, const sample *s) {
  if (!s->count) return;
  for (int k = 0; k < 3; k++) {
    args->interior.low[k] = s->u[k][0];
    args->interior.high[k] = s->u[k][s->count - 1];
  }
  for (const abut_point *point = s->points; point < s->points + SAMPLES; point++) {
    if (point->radius < 0) continue;
    args->interior.max_radius = fmax(args->interior.max_radius, point->radius);
    args->interior_norm = fmax(args->interior_norm, 2 * abut_one_norm(point->x));
  }
}

void abut_mpi_sample_particles(context *ctx, abut_call *call, halo_bins *hb,
                               const local_particles *local) {
  const abut_particles *p = &local->view;
  const bool uses_radii =
      local->rule.kind != ABUT_REACH_CUTOFF && local->rule.kind != ABUT_REACH_TYPES;
  abut_halo_args *args = &hb->args;
  *args = (abut_halo_args){.positions = p->x,
                           .radii = uses_radii ? p->radii : NULL,
                           .roles = p->roles,
                           .count = (int32_t)local->owned_count,
                           .dimensions = p->dimensions,
                           .is_float32 = p->type == ABUT_FLOAT32,
                           .periodic = p->periodic,
                           .interior = abut_empty_aabb(),
                           .block_size = abut_backend_of(call)->device ? 1 : HOST_BLOCK_SIZE};
  set_metric(hb, local);
  args->sample = abut_mpi_pinned_array(ctx, call, &hb->sample, SAMPLES, sizeof *args->sample);
  if (args->count) ABUT_FOR_EACH(call, abut_sample_owned, args, abut_exactly(SAMPLES));
  ctx->core->abut_synchronise(call);
  sample s = {.points = args->sample};
  if (abut_ok(call) && args->count) {
    if (args->periodic) sort_sample(args, &s);
    choose_centre(args, &s);
    sort_sample(args, &s);
  }
  choose_bin_grid(args, &s);
  choose_interior(args, &s);
  hb->bin_count = args->grid.bins_per_axis * args->grid.bins_per_axis * args->grid.bins_per_axis;
}

/* ---- Binning ---- */

static void select_surface(context *ctx, abut_call *call, halo_bins *hb) {
  abut_halo_args *args = &hb->args;
  args->flags = abut_mpi_array(ctx, call, &hb->flags, args->count, 1);
  ABUT_FOR_EACH(call, abut_flag_surface, args,
                abut_exactly(abut_divide_up(args->count, args->block_size)));
  hb->surface_count = abut_mpi_count_lists(ctx, call, &hb->selected, args->flags, args->count, 1);
  abut_mpi_write_lists(ctx, call, &hb->selected, NULL, &hb->surface, 0);
  args->surface = hb->surface.memory.data;
}

static abut_aabb bounds_of_bin(const abut_bin_maxima *bin) {
  abut_aabb bounds = {.max_radius = abut_ordered_value(bin->radius)};
  for (int k = 0; k < 3; k++) {
    bounds.low[k] = -abut_ordered_value(bin->negated_low[k]);
    bounds.high[k] = abut_ordered_value(bin->high[k]);
  }
  return bounds;
}

static rank_summary summarise(halo_bins *hb, const abut_bin_maxima *bins) {
  const abut_halo_args *args = &hb->args;
  rank_summary summary = {args->interior, args->interior_norm, args->count};
  for (int k = 0; k < 3 && !args->periodic && !abut_aabb_is_empty(&args->interior); k++)
    summary.magnitude += fmax(-args->interior.low[k], args->interior.high[k]);
  for (int32_t b = 0; b < hb->bin_count; b++) {
    hb->bounds[b] = bins[b].norm ? bounds_of_bin(&bins[b]) : abut_empty_aabb();
    if (!bins[b].norm) continue;
    abut_merge_aabb(&summary.bounds, &hb->bounds[b]);
    summary.magnitude = ABUT_MAX(summary.magnitude, abut_ordered_value(bins[b].norm));
  }
  summary.magnitude += fmax(summary.bounds.max_radius, 0);
  return summary;
}

rank_summary abut_mpi_bin_surface(context *ctx, abut_call *call, halo_bins *hb,
                                  const abut_aabb *others, int32_t other_count) {
  abut_halo_args *args = &hb->args;
  const int64_t bytes = hb->bin_count * (int64_t)sizeof *args->bins;
  args->interior = abut_mpi_shrink_interior(&args->metric, args->interior, others, other_count);
  select_surface(ctx, call, hb);
  args->surface_bins = abut_mpi_array(ctx, call, &hb->surface_bins, hb->surface_count, 2);
  args->bins = abut_mpi_array(ctx, call, &hb->maxima, bytes, 1);
  hb->bounds = abut_mpi_host_array(ctx, call, &hb->bounds_memory, hb->bin_count, sizeof(abut_aabb));
  ABUT_RUN(call, zero, args->bins, bytes);
  ABUT_FOR_EACH(call, abut_bin_surface, args, abut_exactly(hb->surface_count));
  const abut_bin_maxima *bins = abut_mpi_download(ctx, call, &hb->host_maxima, args->bins, bytes);
  return abut_ok(call) ? summarise(hb, bins) : (rank_summary){.bounds = abut_empty_aabb()};
}

/* ---- Selecting particles ---- */

void abut_mpi_set_send_regions(context *ctx, abut_call *call, halo_bins *hb,
                               const int32_t *first_regions, const abut_send_region *regions) {
  hb->args.first_regions = abut_mpi_upload(ctx, call, &hb->first_regions, first_regions,
                                           (hb->bin_count + 1) * (int64_t)sizeof *first_regions);
  hb->args.regions = abut_mpi_upload(ctx, call, &hb->regions, regions,
                                     first_regions[hb->bin_count] * (int64_t)sizeof *regions);
}

int64_t abut_mpi_count_candidates(context *ctx, abut_call *call, halo_bins *hb,
                                  int32_t first_neighbour, int32_t neighbours) {
  abut_halo_args *args = &hb->args;
  args->first_neighbour = first_neighbour;
  args->neighbours = neighbours;
  args->plane_bytes =
      abut_divide_up(hb->surface_count, ABUT_SELECTION_GROUP) * ABUT_SELECTION_GROUP;
  args->flags =
      abut_mpi_array(ctx, call, &hb->flags, abut_divide_up(neighbours, 8) * args->plane_bytes, 1);
  ABUT_FOR_EACH(call, abut_flag_ghost, args, abut_exactly(hb->surface_count));
  return abut_mpi_count_lists(ctx, call, &hb->selected, args->flags, hb->surface_count, neighbours);
}

void abut_mpi_list_candidates(context *ctx, abut_call *call, halo_bins *hb, buffer *list,
                              int64_t kept) {
  abut_mpi_write_lists(ctx, call, &hb->selected, hb->args.surface, list, kept);
}
