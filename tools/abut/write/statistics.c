#include "write/statistics.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static const struct {
  const char *label, *statistic;
} bins[OCCUPANCY_BINS] = {
    {"0", NULL},
    {"1", "buckets_with_1"},
    {"2", "buckets_with_2"},
    {"3-4", "buckets_with_3_to_4"},
    {"5-8", "buckets_with_5_to_8"},
    {"9-16", "buckets_with_9_to_16"},
    {"17-32", "buckets_with_17_to_32"},
    {"33-64", "buckets_with_33_to_64"},
    {"65+", "buckets_with_65_or_more"},
};

const char statistics_header[] = "frame\tstatistic\tvalue\n";

void render_statistics(const struct findings *findings, struct buffer *out) {
  for (int32_t k = 0; k < findings->statistic_count; k++) {
    abut_statistic statistic = findings->statistics[k];
    buffer_print(out, "%" PRId64 "\t%s\t%.*g\n", findings->frame->header.number, statistic.name,
                 statistic.value == floor(statistic.value) ? 17 : 6, statistic.value);
  }
}

static double value_of(const struct findings *findings, const char *name) {
  for (int32_t k = 0; k < findings->statistic_count; k++)
    if (strcmp(findings->statistics[k].name, name) == 0) return findings->statistics[k].value;
  return 0;
}

__attribute__((format(printf, 4, 5))) static void advise(struct diagnosis *diagnosis, int kind,
                                                         const struct findings *findings,
                                                         const char *format, ...) {
  char *text = diagnosis->advice[kind];
  if (*text) return;
  size_t room = sizeof diagnosis->advice[kind];
  int used = snprintf(text, room, "frame %" PRId64 ": ", findings->frame->header.number);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text + used, room - (size_t)used, format, arguments);
  va_end(arguments);
}

enum { TABLE_TOO_SMALL, TABLE_TOO_LARGE, CELLS_TOO_WIDE, REACH_TOO_LONG, PARTICLES_PILED };

static void advise_on_table(struct diagnosis *diagnosis, const struct findings *findings) {
  double particles = value_of(findings, "particles"), buckets = value_of(findings, "buckets");
  double mixed = value_of(findings, "mixed_bucket_share");
  if (mixed > 0.5 && buckets < 2 * particles)
    advise(diagnosis, TABLE_TOO_SMALL, findings,
           "the table is too small: %.0f%% of the occupied buckets mix several cells. Leave "
           "--table-size out, or give %.0f or more.",
           100 * mixed, 2 * particles);
  double asked = (double)findings->job->table_size; /* `buckets` counts only those in use */
  if (asked > 32 * particles + 65536)
    advise(diagnosis, TABLE_TOO_LARGE, findings,
           "the table is too large: %.0f buckets for %.0f particles. Leave --table-size out.",
           asked, particles);
}

static void advise_on_cells(struct diagnosis *diagnosis, const struct findings *findings) {
  double particles = value_of(findings, "particles"), reach = value_of(findings, "reach");
  double cell = value_of(findings, "cell_size"), tried = value_of(findings, "candidates_per_pair");
  double neighbours = particles > 0 ? 2 * value_of(findings, "pairs") / particles : 0;
  double largest = value_of(findings, "largest_occupancy");
  if (findings->job->cell_size > 1.25 * reach && value_of(findings, "candidates") > 16 * particles)
    advise(
        diagnosis, CELLS_TOO_WIDE, findings,
        "the cells are too wide: %.3g against a reach of %.3g, so %.1f candidates are tested for "
        "each pair. Leave --cell-size out.",
        cell, reach, tried);
  else if (neighbours > 1000)
    advise(diagnosis, REACH_TOO_LONG, findings,
           "a particle has %.0f neighbours on average. Is the reach, %.3g, in the file's units?",
           neighbours, reach);
  else if (largest > 256 && largest > 50 * value_of(findings, "mean_occupancy"))
    advise(diagnosis, PARTICLES_PILED, findings,
           "one bucket holds %.0f particles, and its cost grows as their square. Are unused "
           "particles parked at one position?",
           largest);
}

void diagnosis_add(struct diagnosis *diagnosis, const struct findings *findings) {
  diagnosis->buckets[0] += value_of(findings, "buckets") - value_of(findings, "occupied_buckets");
  for (int k = 1; k < OCCUPANCY_BINS; k++)
    diagnosis->buckets[k] += value_of(findings, bins[k].statistic);
  advise_on_table(diagnosis, findings);
  advise_on_cells(diagnosis, findings);
}

void diagnosis_print(const struct diagnosis *diagnosis, int64_t frames) {
  static const char bar[] = " ##################################################";
  double tallest = 1;
  for (int k = 0; k < OCCUPANCY_BINS; k++) tallest = fmax(tallest, diagnosis->buckets[k]);
  fprintf(stderr, "\nOccupancy over %" PRId64 " frame%s:\n%9s %12s\n", frames,
          frames == 1 ? "" : "s", "particles", "buckets");
  for (int k = 0; k < OCCUPANCY_BINS; k++) {
    int length = (int)ceil(diagnosis->buckets[k] / tallest * (sizeof bar - 2));
    fprintf(stderr, "%9s %12.0f%.*s\n", bins[k].label, diagnosis->buckets[k],
            length ? 1 + length : 0, bar);
  }
  int given = 0;
  for (int kind = 0; kind < ADVICE_KINDS; kind++)
    if (diagnosis->advice[kind][0])
      fprintf(stderr, "%sAdvice for %s\n", given++ ? "" : "\n", diagnosis->advice[kind]);
  if (!given) fputs("\nThe table and the cell size suit these particles.\n", stderr);
}
