#include "input.h"

#include "consensus.h"

#include "core/build/box_setup.h"
#include "core/runtime/bits.h"

#include <abut/detail/compiler.h>
#include <stddef.h>

_Static_assert(sizeof(abut_particles) == 232,
               "a new member of abut_particles must be listed in common/particle_columns.h, or be "
               "copied or refused by the MPI library; then update this size");

/* Returns the reason why a rank cannot pass these particles, or null. */
static const char *objection_to(const abut_particles *p) {
  if (p->exclusions)
    return "exclusions by index cannot name another rank's particles: use excluded_ids";
  if (p->systems || p->system_count) return "a batch cannot be spread over ranks";
  if (p->ghost_count) return "a rank passes only what it owns, so it has no ghost_count";
  if (p->count && !p->ids) return "the particles need ids, which name them across ranks";
  if (p->periodic && !p->box) return "the box is null";
  return NULL;
}

void abut_mpi_read_particles(const context *ctx, abut_call *call, const abut_particles *owned,
                             abut_particles *particles) {
  if (abut_ok(call))
    call->status =
        ctx->core->abut_check_particles(ctx->grid->context, owned, true, particles, call->error);
  if (abut_ok(call) && objection_to(particles))
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "%s", objection_to(particles));
}

/* Radii that the reach does not use are kept, since the halo shows them and walls use them. */
input abut_mpi_read_input(const context *ctx, abut_call *call, const abut_particles *owned,
                          const abut_reach *reach) {
  input in = {0};
  abut_mpi_read_particles(ctx, call, owned, &in.particles);
  if (abut_ok(call)) call->status = ctx->core->abut_check_reach(reach, &in.rule, call->error);
  abut_particles matched = in.particles;
  if (abut_ok(call)) call->status = ctx->core->abut_match_radii(&matched, &in.rule, call->error);
  if (in.rule.kind == ABUT_REACH_NEAREST)
    ABUT_CALL_FAIL(call, ABUT_ERROR_ARGUMENT, "ABUT_REACH_NEAREST does not work across ranks");
  return abut_ok(call) ? in : (input){0};
}

static int32_t table_size(const abut_rule *rule) { return rule->type_count * rule->type_count; }

double abut_mpi_longest_cutoff(const abut_rule *rule) {
  double longest = rule->kind == ABUT_REACH_TYPES ? 0 : rule->cutoff;
  for (int32_t k = 0; k < table_size(rule); k++) longest = ABUT_MAX(longest, rule->cutoffs[k]);
  return longest;
}

/* A double holds the 53 bits of this checksum exactly. */
static double checksum_of_table(const abut_rule *rule) {
  uint64_t sum = 0;
  for (int32_t k = 0; k < table_size(rule); k++)
    sum = abut_mix64(sum + 1 + abut_bits_of(rule->cutoffs[k] + 0.0));
  return (double)(sum >> 11);
}

input_form abut_mpi_form_of(const input *in) {
  const abut_particles *p = &in->particles;
  input_form form = {{[FORM_RADII] = p->radii != NULL,
                      [FORM_EXCLUSIONS] = p->exclusion_offsets != NULL,
                      [FORM_TAGS] = p->exclusion_tags != NULL,
                      [FORM_TYPE] = p->type,
                      [FORM_DIMENSIONS] = p->dimensions,
                      [FORM_PERIODIC] = p->periodic,
                      [FORM_KIND] = in->rule.kind,
                      [FORM_CUTOFF] = abut_mpi_longest_cutoff(&in->rule),
                      [FORM_MARGIN] = in->rule.margin,
                      [FORM_TABLE] = checksum_of_table(&in->rule)}};
  for (int c = 0; c < ABUT_COLUMN_COUNT; c++) form.values[c] = abut_get_column(p, c) != NULL;
  return form;
}

/* The entries of the box that have no effect become 0, so that the ranks need not agree on them. */
static void read_box(const context *ctx, abut_call *call, const abut_particles *p, abut_box *box) {
  *box = (abut_box){0};
  if (!abut_ok(call)) return;
  abut_box_input given = ctx->core->abut_read_box(call, p);
  if (given.on_device) abut_mpi_copy_now(ctx, call, given.values, p->box, sizeof given.values);
  given.on_device = NULL;
  if (abut_ok(call))
    call->status = ctx->core->abut_report_error(abut_set_up_box(&given, box), 0, 0, call->error);
}

bool abut_mpi_agree_on_input(const context *ctx, abut_call *call, const input *in, bool is_empty,
                             input_form *form, abut_box *box) {
#define QUESTION(CONSTANT, member, type, name) "whether they give " name,
  static const char *const names[FORM_SIZE] = {
      ABUT_PARTICLE_COLUMNS(QUESTION)[FORM_RADII] = "whether they give radii",
      [FORM_EXCLUSIONS] = "whether they give exclusions",
      [FORM_TAGS] = "whether they give exclusion tags",
      [FORM_TYPE] = "their floating-point type",
      [FORM_DIMENSIONS] = "their number of dimensions",
      [FORM_PERIODIC] = "their periodic axes",
      [FORM_KIND] = "their kind of reach",
      [FORM_CUTOFF] = "their cutoff",
      [FORM_MARGIN] = "their margin",
      [FORM_TABLE] = "the checksum of their table of cutoffs"};
#undef QUESTION
  shared_value values[FORM_SIZE + 9];
  read_box(ctx, call, &in->particles, box);
  *form = abut_mpi_form_of(in);
  for (int k = 0; k < FORM_SIZE; k++)
    values[k] = (shared_value){
        .name = names[k], .value = form->values[k], .ignored = is_empty && k < FORM_TYPE};
  values[FORM_TAGS].ignored |= !in->particles.exclusion_count;
  /* The local particles always have ids and roles, so the ranks need not agree on those. */
  values[ABUT_COLUMN_IDS] = values[ABUT_COLUMN_ROLES] = (shared_value){.value = 1};
  for (int k = 0; k < 9; k++)
    values[FORM_SIZE + k] =
        (shared_value){.name = "their box", .value = box->vectors[k / 3][k % 3]};
  if (!abut_mpi_all_agree(&ctx->comm, call, values, FORM_SIZE + 9)) return false;
  for (int k = 0; k < FORM_SIZE; k++) form->values[k] = values[k].value;
  return true;
}
