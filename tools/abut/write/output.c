#include "write/output.h"

#include "write/render.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static const struct {
  const char *extension;
  enum content content;
  char style;
} formats[] = {
    {".csv", CONTENT_RECORDS, STYLE_CSV}, {".tsv", CONTENT_RECORDS, STYLE_TSV},
    {".npy", CONTENT_RECORDS, STYLE_NPY}, {".xyz", CONTENT_XYZ, 0},
    {".extxyz", CONTENT_XYZ, 0},          {".dump", CONTENT_DUMP, 0},
    {".lammpstrj", CONTENT_DUMP, 0},      {".pvd", CONTENT_NETWORK, 0},
    {".vtp", CONTENT_NETWORK, 0},
};

static unsigned needs_of(enum content content, enum command command) {
  if (content == CONTENT_RECORDS) return command == COMMAND_PAIRS ? NEEDS_LIST : 0;
  return content == CONTENT_NETWORK ? NEEDS_LIST | NEEDS_PARTICLES : NEEDS_PARTICLES;
}

bool output_plan(struct output *output, const struct options *options, const char *path,
                 struct failure *failure) {
  for (int k = 0; k < COUNT_OF(formats); k++) {
    if (!span_ends_with(span_of(path), formats[k].extension)) continue;
    *output = (struct output){.options = options,
                              .path = path,
                              .content = formats[k].content,
                              .style = formats[k].style,
                              .needs = needs_of(formats[k].content, options->command),
                              .descriptor = -1};
    return true;
  }
  return FAIL_USAGE(failure,
                    "the output %s must end in .csv, .tsv, .npy, .xyz, .extxyz, .dump, .lammpstrj, "
                    ".pvd or .vtp",
                    quoted(span_of(path)).text);
}

/* Writes the text and frees it. */
static bool write_once(const struct output *output, struct buffer *text, struct failure *failure) {
  bool ok = write_all(output->descriptor, buffer_span(text), output->path, failure);
  buffer_free(text);
  return ok;
}

static bool write_opening(const struct output *output, struct failure *failure) {
  struct buffer text = {0};
  if (output->content == CONTENT_RECORDS)
    render_record_header(output->options, output->style, output->records, &text);
  if (output->content == CONTENT_NETWORK) buffer_add_text(&text, pvd_opening);
  if (lseek(output->descriptor, 0, SEEK_SET) == 0) return write_once(output, &text, failure);
  buffer_free(&text);
  return fail_system(failure, output->path, "write");
}

/* ---- A contact network has a file for each frame, and an index. ---- */

static bool is_named_vtp(const struct output *output) {
  return span_ends_with(span_of(output->path), ".vtp");
}

static int stem_size(const char *name) { return (int)(strlen(name) - strlen(".pvd")); }

static const char *base_name(const char *path) {
  return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static char *last_frame_name(const struct output *output) {
  const char *name = base_name(output->path);
  return new_string("%.*s_%06" PRId64 ".vtp", stem_size(name), name, output->last_frame);
}

static bool write_index_entry(const struct output *output, const char *name,
                              struct failure *failure) {
  struct buffer entry = {0};
  render_pvd_entry(name, output->last_time, &entry);
  return write_once(output, &entry, failure);
}

static bool write_network_frame(struct output *output, const struct frame_header *header,
                                struct span bytes, struct failure *failure) {
  output->last_frame = header->number;
  output->last_time = header->has_time
                          ? header->time
                          : (double)(header->has_timestep ? header->timestep : header->number);
  char *name = last_frame_name(output);
  int descriptor = temp_files_create(&output->temp_files, name, failure);
  bool ok = descriptor >= 0 && write_all(descriptor, bytes, output->path, failure);
  if (descriptor >= 0 && !ok) close(descriptor);
  ok = ok && sync_and_close(descriptor, output->path, failure) &&
       write_index_entry(output, name, failure);
  free(name);
  return ok;
}

/* Renames the only frame's file to net.vtp, if that is the name that the user gave. */
static bool unnumber_only_frame(struct output *output, struct failure *failure) {
  char *numbered = last_frame_name(output);
  const char *name = base_name(output->path);
  bool ok =
      temp_files_rename(&output->temp_files, numbered, name, failure) &&
      (ftruncate(output->descriptor, 0) == 0 || fail_system(failure, output->path, "write")) &&
      write_opening(output, failure) && write_index_entry(output, name, failure);
  free(numbered);
  return ok;
}

static bool finish_network(struct output *output, struct failure *failure) {
  if (output->frames == 1 && is_named_vtp(output) && !unnumber_only_frame(output, failure))
    return false;
  return write_all(output->descriptor, span_of(pvd_closing), output->path, failure);
}

/* ---- These functions serve every format. ---- */

bool output_open(struct output *output, struct failure *failure) {
  const char *path = output->path;
  char *index = is_named_vtp(output) ? new_string("%.*s.pvd", stem_size(path), path) : NULL;
  bool ok =
      temp_files_open(&output->temp_files, output->options, index ? index : path, path, failure);
  free(index);
  if (ok)
    output->descriptor = temp_files_create(&output->temp_files, output->temp_files.name, failure);
  return output->descriptor >= 0 && write_opening(output, failure);
}

unsigned output_render(const struct output *output, const struct frame_result *result,
                       struct buffer *bytes) {
  if (output->content == CONTENT_RECORDS) render_records(result, output->style, bytes);
  if (output->content == CONTENT_XYZ) render_xyz(result, bytes);
  if (output->content == CONTENT_NETWORK) render_vtp(result, bytes);
  return output->content == CONTENT_DUMP ? render_dump(result, bytes) : 0;
}

bool output_write(struct output *output, const struct frame_result *result, struct span bytes,
                  struct failure *failure) {
  output->frames++;
  output->records += record_count(result);
  return output->content == CONTENT_NETWORK
             ? write_network_frame(output, &result->frame->header, bytes, failure)
             : write_all(output->descriptor, bytes, output->path, failure);
}

bool output_finish(struct output *output, struct failure *failure) {
  if (output->content == CONTENT_NETWORK && !finish_network(output, failure)) return false;
  bool has_count = output->content == CONTENT_RECORDS && output->style == STYLE_NPY;
  if (has_count && !write_opening(output, failure)) return false;
  int descriptor = output->descriptor;
  output->descriptor = -1;
  return sync_and_close(descriptor, output->path, failure);
}

void output_close(struct output *output) {
  if (output->descriptor >= 0) close(output->descriptor);
  temp_files_close(&output->temp_files);
}
