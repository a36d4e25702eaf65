#include "halo_interior.h"

#include <abut/detail/compiler.h>
#include <math.h>

bool abut_mpi_reaches_any(const abut_halo_metric *metric, const abut_aabb *own,
                          const abut_aabb *others, int32_t count) {
  for (int32_t n = 0; n < count && !abut_aabb_is_empty(own); n++)
    if (abut_aabbs_in_reach(metric, own, &others[n])) return true;
  return false;
}

/* Of the six ways to cut the interior along one axis, this takes the one that keeps the most. */
static abut_aabb cut_away(const abut_halo_metric *metric, const abut_aabb *interior,
                          const abut_aabb *other) {
  const double reach = 1.25 * fmax(abut_reach_between(metric, interior, other), 0);
  abut_aabb best = abut_empty_aabb();
  double best_share = 0;
  for (int k = 0; k < 3; k++) {
    const double period = metric->period[k] > 0 ? metric->period[k] : INFINITY;
    const double offset = other->low[k] + other->high[k] - interior->low[k] - interior->high[k];
    const double shift = abut_nearest_multiple(metric, k, offset / 2);
    const double low = other->low[k] - shift - reach, high = other->high[k] - shift + reach;
    for (int side = 0; side < 2; side++) {
      abut_aabb part = *interior;
      part.low[k] = fmax(part.low[k], side ? high : high - period);
      part.high[k] = fmin(part.high[k], side ? low + period : low);
      const double share = (part.high[k] - part.low[k]) / (interior->high[k] - interior->low[k]);
      if (!(share > best_share)) continue;
      best_share = share;
      best = part;
    }
  }
  return best;
}

abut_aabb abut_mpi_shrink_interior(const abut_halo_metric *metric, abut_aabb interior,
                                   const abut_aabb *others, int32_t count) {
  for (int32_t n = 0; n < count && !abut_aabb_is_empty(&interior); n++) {
    abut_aabb widened = others[n];
    widened.max_radius = fmax(widened.max_radius, interior.max_radius);
    abut_halo_metric generous = *metric;
    generous.fixed_reach += 0.2 * fmax(abut_reach_between(metric, &interior, &widened), 0);
    if (abut_aabbs_in_reach(&generous, &interior, &widened))
      interior = cut_away(metric, &interior, &widened);
  }
  return abut_mpi_reaches_any(metric, &interior, others, count) ? abut_empty_aabb() : interior;
}
