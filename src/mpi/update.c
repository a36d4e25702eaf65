/* The collective form of abut_update. Each rank checks the skin for its own particles, and searches
 * the walls. One reduction then tells every rank whether any has failed, or must rebuild. A rebuild
 * gathers new ghosts, and moves the trackers' contacts to the ranks that now list them. */
#include "consensus.h"
#include "domain.h"
#include "migration.h"
#include "track.h"

#include "core/history/tracker.h"
#include "core/list/result.h"

#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct step {
  input in;
  abut_mpi_search_options options;
  abut_result *result;
  abut_tracker *tracker;
  abut_wall_request walls;
} step;

static void check_handles(const abut_mpi_domain *d, abut_call *call, const step *s) {
  if (!s->result) ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "the result is null");
  if (d->ctx.grid->reserved || (s->result && s->result->step.reserved))
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT,
                   "a collective update waits for all the ranks, and takes no reserved handles");
  if (s->options.reach)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "an update takes no reach in its options");
  if (s->tracker && s->options.flags & ABUT_MPI_BOTH_RANKS)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT,
                   "a tracker needs each pair on one rank, and so not ABUT_MPI_BOTH_RANKS");
  abut_mpi_check_tracker(d, call, s->tracker);
}

static update_arguments arguments_of(const step *s) {
  const abut_particles *p = &s->in.particles;
  return (update_arguments){.form = abut_mpi_form_of(&s->in),
                            .count = p->count,
                            .max_pairs = s->options.max_pairs,
                            .result = s->result,
                            .tracker = s->tracker,
                            .memory = p->memory,
                            .flags = s->options.flags,
                            .has_live_count = p->live_count};
}

static bool are_same(const update_arguments *a, const update_arguments *b) {
  for (int k = 0; k < FORM_SIZE; k++)
    if (a->form.values[k] != b->form.values[k]) return false;
  return a->count == b->count && a->max_pairs == b->max_pairs && a->result == b->result &&
         a->tracker == b->tracker && a->memory == b->memory && a->flags == b->flags &&
         a->has_live_count == b->has_live_count;
}

/* The check takes only the particles that were live at the rebuild. Any other live count then makes
 * one due. */
static bool needs_rebuild(abut_mpi_domain *d, abut_call *call, const step *s) {
  const abut_private_functions *core = d->ctx.core;
  const update_arguments arguments = arguments_of(s);
  abut_particles owned = s->in.particles;
  bool is_due = true;
  if (!abut_ok(call) || !d->is_updated || !are_same(&arguments, &d->updated)) return true;
  owned.count = d->local.owned_count;
  call->status = core->abut_match_radii(&owned, &s->in.rule, call->error);
  if (abut_ok(call))
    call->status = core->abut_check_owned(d->ctx.grid, &owned, d->plan.largest_radius, s->result,
                                          s->tracker, &is_due, call->error);
  return is_due;
}

/* Collective. */
static void rebuild(abut_mpi_domain *d, abut_call *call, const step *s, bool has_restored) {
  migration *m = &d->held;
  if (!abut_mpi_gather_ghosts(d, call, &s->in)) return;
  const abut_reach reach = abut_mpi_reach_of(&d->local);
  const abut_search_options options = abut_mpi_local_options(&s->options);
  m->first_ghost = abut_mpi_first_ghost(d);
  m->has_restored = has_restored;
  /* This makes the update rebuild, even if no local particle has moved. */
  if (s->result) s->result->grid = NULL;
  abut_mpi_begin_migration(&d->ctx, call, m, s->tracker);
  d->ctx.grid->is_of_domain = false; /* This grid refuses anyone else's update. */
  if (abut_ok(call))
    call->status = abut_update(d->ctx.grid, &d->local.view, &reach, &options, s->result, s->tracker,
                               call->error);
  d->ctx.grid->is_of_domain = true;
  d->is_built = d->is_updated = abut_mpi_end_migration(m);
  d->builds += d->is_built;
  d->updated = arguments_of(s);
  if (s->tracker && d->is_built) s->tracker->collective_step = d->built_step;
}

/* Collective. Stored geometry needs the ghosts' positions. */
static void refresh(abut_mpi_domain *d, abut_call *call, const step *s) {
  abut_mpi_move_local(&d->ctx, call, &d->local, &d->ghosts, &s->in);
  if (abut_ok(call))
    call->status = abut_refresh(d->ctx.grid, &d->local.view, s->result, call->error);
  abut_mpi_all_succeed(&d->ctx.comm, call);
}

static void update(abut_mpi_domain *d, abut_call *call, step *s) {
  const bool is_due = needs_rebuild(d, call, s);
  s->walls = (abut_wall_request){
      .particles = s->in.particles, .grid = d->ctx.grid, .pairs = is_due ? NULL : s->result};
  if (s->options.walls) abut_mpi_find_wall_contacts(d, call, s->options.walls, &s->walls);

  enum { IS_DUE, HAS_RESTORED, WALLS_MIGRATE, HAS_GEOMETRY, VALUES = HAS_GEOMETRY + 4 };
  abut_tracker *wall_tracker = s->walls.search.tracker;
  shared_value values[VALUES] = {
      [IS_DUE] = {.value = is_due},
      [HAS_RESTORED] = {.value = s->tracker && s->tracker->collective_step != d->built_step},
      [WALLS_MIGRATE] = {.value = wall_tracker && wall_tracker->collective_step != d->built_step},
      [HAS_GEOMETRY] = {.name = "whether their results store geometry",
                        .value = s->result && abut_has_geometry(s->result)},
      {.name = "ABUT_MPI_BOTH_RANKS", .value = s->options.flags},
      abut_mpi_kind_of_tracker(s->tracker),
      abut_mpi_kind_of_tracker(wall_tracker)};
  if (abut_mpi_all_agree(&d->ctx.comm, call, values, VALUES)) {
    if (values[IS_DUE].value != 0)
      rebuild(d, call, s, values[HAS_RESTORED].value != 0);
    else if (values[HAS_GEOMETRY].value != 0)
      refresh(d, call, s);
  }
  abut_mpi_track_walls(d, call, &s->walls.search,
                       values[IS_DUE].value != 0 || values[WALLS_MIGRATE].value != 0);
  if (wall_tracker && abut_ok(call)) wall_tracker->collective_step = d->built_step;
}

abut_status abut_mpi_update(abut_mpi_domain *domain, const abut_particles *owned,
                            const abut_reach *reach, const abut_mpi_search_options *options,
                            abut_result *result, abut_tracker *tracker, abut_error *error) {
  if (!domain) return abut_mpi_refuse_null_domain(error);
  public_call c;
  abut_call *call = abut_mpi_begin_call(domain, &c);
  step s = {.result = result, .tracker = tracker};
  s.in = abut_mpi_read_input(&domain->ctx, call, owned, reach);
  s.options = abut_mpi_read_options(call, options);
  check_handles(domain, call, &s);
  update(domain, call, &s);
  /* After a failure, abut_track refuses and the next update rebuilds. */
  domain->is_updated &= abut_ok(call);
  if (result && !abut_ok(call)) result->updated_tracker = NULL;
  return abut_mpi_end_call(domain, &c, error);
}
