/* These functions turn a frame's result into the bytes of each output format. They do no input or
 * output, so any number of frames can be rendered at once. */
#ifndef ABUT_COMMAND_RENDER_H
#define ABUT_COMMAND_RENDER_H

#include "base/number.h"
#include "frame_result.h"

/* Records are the pairs, or the events of `abut events`. A style is a separator, or STYLE_NPY. */
enum { STYLE_NPY = 0, STYLE_CSV = ',', STYLE_TSV = '\t' };
void render_records(const struct frame_result *result, char style, struct buffer *out);
/* A .npy header has the same size whatever the count, so it can be rewritten at the end. */
void render_record_header(const struct options *options, char style, int64_t count,
                          struct buffer *out);
int64_t record_count(const struct frame_result *result);

void render_xyz(const struct frame_result *result, struct buffer *out);
/* Returns a bit for each `enum note` that the dump raises. */
unsigned render_dump(const struct frame_result *result, struct buffer *out);

void render_vtp(const struct frame_result *result, struct buffer *out);
extern const char pvd_opening[], pvd_closing[];
void render_pvd_entry(const char *file, double time, struct buffer *out);

void render_summary_header(const struct options *options, struct buffer *out);
void render_summary(const struct frame_result *result, struct buffer *out);

static inline bool is_little_endian(void) { return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__; }

/* Every numeric reader takes NaN for a missing value. */
static inline void add_timestep(struct buffer *out, const struct frame_header *header) {
  if (header->has_timestep)
    buffer_add_integer(out, header->timestep);
  else
    buffer_add_text(out, "NaN");
}

#endif
