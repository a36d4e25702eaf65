/* The public functions that create, build and search a domain. */
#include "domain.h"

#include "communicator.h"
#include "consensus.h"

#include "common/error_format.h"
#include "common/fp_env.h"
#include "common/sized_struct.h"

#include <abut/abut.h>
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

/* These are the sizes that the structs of mpi.h had when they were introduced. */
enum { FIRST_SEARCH_OPTIONS_SIZE = 32, FIRST_HALO_SIZE = 48 };

abut_call *abut_mpi_begin_call(abut_mpi_domain *d, public_call *c) {
  abut_grid *grid = d->ctx.grid;
  c->call = d->ctx.core->abut_call_with(grid, grid->context, ABUT_CALL_GROWING, &c->error);
  if (d->is_exchanging)
    ABUT_CALL_FAIL(&c->call, ABUT_ERROR_ARGUMENT,
                   "an exchange is under way: call abut_mpi_end_exchange first");
  return &c->call;
}

abut_status abut_mpi_end_call(abut_mpi_domain *d, public_call *c, abut_error *error) {
  if (!abut_ok(&c->call) && error) *error = c->error;
  c->call.context = d->ctx.grid->context;
  return d->ctx.core->abut_call_end(&c->call);
}

abut_status abut_mpi_refuse_null_domain(abut_error *error) {
  return ABUT_REFUSE(error, "the domain is null");
}

void abut_mpi_require_build(const abut_mpi_domain *d, abut_call *call) {
  if (!d->is_built) ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "the domain has no successful build");
}

/* ---- Creating and destroying ---- */

/* Creates a domain with its grid, but with no communicator. */
static abut_status create_locally(const abut_grid_options *options, abut_mpi_domain **domain,
                                  abut_error *error) {
  context ctx = {.core = abut_get_private_functions(ABUT_PRIVATE_VERSION),
                 .comm.handle = MPI_COMM_NULL};
  abut_buffer self;
  if (!ctx.core)
    return ABUT_FAIL(error, ABUT_ERROR_VERSION, "the MPI library is not of abut's version, %s",
                     abut_version());
  ABUT_TRY(abut_grid_create(options, &ctx.grid, error));
  ctx.grid->is_of_domain = true;
  ctx.host = ctx.core->abut_host_context(ctx.grid->context);
  abut_call call = ctx.core->abut_call_with(ctx.grid, &ctx.host, ABUT_CALL_GROWING, error);
  abut_mpi_domain *d = *domain = ctx.core->abut_new_handle(&call, sizeof *d, &self);
  ctx.core->abut_call_end(&call);
  if (!d) abut_grid_destroy(ctx.grid);
  if (!d) return call.status;
  d->ctx = ctx;
  d->self = self;
  /* No tracker has this step: neither a restored one, nor one that has served another domain. */
  d->steps = d->built_step = d->carried_step = (uint64_t)(uintptr_t)d << 16;
  return ABUT_OK;
}

static abut_status create(MPI_Comm comm, const abut_grid_options *options, abut_mpi_domain **domain,
                          abut_error *error) {
  communicator callers, own;
  abut_mpi_domain *d = NULL;
  ABUT_TRY(abut_mpi_comm_describe(comm, &callers, error));
  abut_call call = {.status = abut_mpi_comm_duplicate(&callers, &own, error), .error = error};
  if (abut_ok(&call))
    call.status = domain ? create_locally(options, &d, error) : abut_mpi_refuse_null_domain(error);
  /* The ranks agree over the caller's communicator, since some may have no duplicate. */
  if (abut_mpi_all_succeed(&callers, &call) && d) {
    d->ctx.comm = own;
    *domain = d;
  } else {
    abut_mpi_destroy(d);
    abut_mpi_comm_free(&own);
  }
  return call.status;
}

abut_status abut_mpi_create(MPI_Comm comm, const abut_grid_options *options,
                            abut_mpi_domain **domain, abut_error *error) {
  const abut_fp_env callers_env = abut_fp_env_set_default();
  abut_error own;
  if (domain) *domain = NULL;
  const abut_status status = create(comm, options, domain, &own);
  if (status && error) *error = own;
  abut_fp_env_restore(&callers_env);
  return status;
}

void abut_mpi_destroy(abut_mpi_domain *domain) {
  if (!domain) return;
  if (domain->is_exchanging)
    abut_mpi_wait(&domain->ctx.comm, domain->ghosts.transfers.memory.data,
                  domain->ghosts.neighbour_count, domain->ghosts.requests.memory.data);
  context ctx = domain->ctx;
  abut_buffer self = domain->self;
  abut_call call = ctx.core->abut_call_with(ctx.grid, ctx.grid->context, ABUT_CALL_GROWING, NULL);
  abut_result_destroy(domain->plan.exact.query_result);
  abut_mpi_free_buffers(&ctx);
  ctx.core->abut_release(ctx.grid->context, &self);
  ctx.core->abut_call_end(&call);
  abut_grid_destroy(ctx.grid);
  abut_mpi_comm_free(&ctx.comm);
}

abut_grid *abut_mpi_grid(abut_mpi_domain *domain) { return domain ? domain->ctx.grid : NULL; }

/* ---- Building ---- */

static void list_owners(abut_mpi_domain *d, abut_call *call) {
  const exchange *ex = &d->ghosts;
  int32_t *owners = abut_mpi_host_array(&d->ctx, call, &d->ghost_owners, ex->recv_count, 4);
  for (int n = 0; owners && n < ex->neighbour_count; n++)
    for (int32_t k = 0; k < ex->neighbours[n].recv_count; k++) *owners++ = ex->neighbours[n].rank;
}

bool abut_mpi_gather_ghosts(abut_mpi_domain *d, abut_call *call, const input *in) {
  const double start = MPI_Wtime();
  context *ctx = &d->ctx;
  /* The buffers of an exchange that is under way must stay as they are. Its call has failed. */
  if (!d->is_exchanging) d->is_built = d->is_updated = false;
  if (!abut_mpi_copy_owned(ctx, call, &d->local, in)) return false;
  d->agreed_row_bytes = 0;
  d->built_step = ++d->steps;
  abut_mpi_copy_exclusions(ctx, call, &d->local, &in->particles);
  if (!abut_mpi_plan_halo(ctx, call, &d->plan, &d->local, &d->ghosts)) return false;
  const row_set rows = abut_mpi_append_ghosts(ctx, call, &d->local, &d->ghosts);
  abut_mpi_prepare_rows(ctx, call, &d->ghosts, abut_mpi_row_bytes(&rows));
  list_owners(d, call);
  if (!abut_mpi_all_succeed(&ctx->comm, call)) return false;
  abut_mpi_exchange_rows(ctx, call, &d->ghosts, &rows);
  if (!abut_mpi_exchange_exclusions(ctx, call, &d->exclusions, &d->local, &d->ghosts)) return false;
  d->halo_seconds = MPI_Wtime() - start;
  return true;
}

static void build(abut_mpi_domain *d, abut_call *call, const input *in) {
  abut_grid *grid = d->ctx.grid;
  if (!abut_mpi_gather_ghosts(d, call, in)) return;
  const abut_reach reach = abut_mpi_reach_of(&d->local);
  if (abut_ok(call)) call->status = abut_build(grid, &d->local.view, &reach, call->error);
  /* A reserved grid reports an error in its data only to a call that waits, as this one does. */
  if (abut_ok(call) && grid->reserved)
    call->status = abut_grid_cells(grid, &(abut_cells){.size = sizeof(abut_cells)}, call->error);
  d->is_built = abut_mpi_all_succeed_with_ghosts(&d->ctx.comm, call, abut_mpi_first_ghost(d));
  d->builds += d->is_built;
}

abut_status abut_mpi_build(abut_mpi_domain *domain, const abut_particles *owned,
                           const abut_reach *reach, abut_error *error) {
  if (!domain) return abut_mpi_refuse_null_domain(error);
  public_call c;
  abut_call *call = abut_mpi_begin_call(domain, &c);
  const input in = abut_mpi_read_input(&domain->ctx, call, owned, reach);
  build(domain, call, &in);
  return abut_mpi_end_call(domain, &c, error);
}

abut_status abut_mpi_view_halo(const abut_mpi_domain *domain, abut_mpi_halo *halo,
                               abut_error *error) {
  if (!domain) return abut_mpi_refuse_null_domain(error);
  if (!domain->is_built) return ABUT_REFUSE(error, "the domain has no successful build");
  ABUT_TRY(abut_clear_struct(halo, FIRST_HALO_SIZE, "halo", error));
  halo->owned_count = domain->local.owned_count;
  halo->ghost_count = domain->local.ghost_count;
  halo->particles = &domain->local.view;
  halo->owners = domain->ghost_owners.memory.data;
  halo->seconds = domain->halo_seconds;
  if (ABUT_HAS_MEMBER(halo, builds)) halo->builds = domain->builds;
  return ABUT_OK;
}

/* The copy in host memory is only a cache, so the domain counts as unchanged. */
abut_status abut_mpi_get_halo(const abut_mpi_domain *domain, abut_mpi_halo *halo,
                              abut_error *error) {
  ABUT_TRY(abut_mpi_view_halo(domain, halo, error));
  if (domain->local.view.memory == ABUT_MEMORY_HOST) return ABUT_OK;
  abut_mpi_domain *d = (abut_mpi_domain *)domain;
  abut_grid *grid = d->ctx.grid;
  abut_call call = d->ctx.core->abut_call_with(grid, grid->context, ABUT_CALL_GROWING, error);
  halo->particles = abut_mpi_fetch_local(&d->ctx, &call, &d->local);
  return d->ctx.core->abut_call_end(&call);
}

/* ---- Searching ---- */

abut_mpi_search_options abut_mpi_read_options(abut_call *call,
                                              const abut_mpi_search_options *given) {
  abut_mpi_search_options options = {0};
  if (abut_ok(call))
    call->status = abut_take_struct(&options, sizeof options, FIRST_SEARCH_OPTIONS_SIZE, given,
                                    "options", call->error);
  if (options.flags & ~(uint32_t)ABUT_MPI_BOTH_RANKS)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "the search has an unknown flag");
  if (options.unused) ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "options->unused is not 0");
  return options;
}

abut_search_options abut_mpi_local_options(const abut_mpi_search_options *options) {
  return (abut_search_options){.size = sizeof(abut_search_options),
                               .reach = options->reach,
                               .max_pairs = options->max_pairs,
                               .ghosts = options->flags & ABUT_MPI_BOTH_RANKS ? ABUT_GHOSTS_ALWAYS
                                                                              : ABUT_GHOSTS_ONCE};
}

abut_status abut_mpi_search(abut_mpi_domain *domain, const abut_mpi_search_options *options,
                            abut_result *result, abut_error *error) {
  if (!domain) return abut_mpi_refuse_null_domain(error);
  public_call c;
  abut_call *call = abut_mpi_begin_call(domain, &c);
  abut_mpi_require_build(domain, call);
  const abut_mpi_search_options taken = abut_mpi_read_options(call, options);
  const abut_search_options search = abut_mpi_local_options(&taken);
  if (taken.walls)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT,
                   "options->walls serves only an update: use abut_mpi_search_walls");
  if (abut_ok(call)) call->status = abut_search(domain->ctx.grid, &search, result, call->error);
  if (abut_ok(call) && result->step.reserved)
    call->status = abut_result_wait(result, &(abut_pairs){.size = sizeof(abut_pairs)}, call->error);
  shared_value both_ranks = {.name = "ABUT_MPI_BOTH_RANKS", .value = taken.flags};
  abut_mpi_all_agree(&domain->ctx.comm, call, &both_ranks, 1);
  return abut_mpi_end_call(domain, &c, error);
}

abut_status abut_mpi_agree(abut_mpi_domain *domain, abut_status status, abut_error *error) {
  if (!domain) return abut_mpi_refuse_null_domain(error);
  public_call c;
  abut_call *call = abut_mpi_begin_call(domain, &c);
  call->status = status;
  abut_describe(&c.error, status, "%s", abut_status_name(status));
  if (status && error && error->status == status) c.error = *error;
  abut_mpi_all_succeed(&domain->ctx.comm, call);
  return abut_mpi_end_call(domain, &c, error);
}
