#include "write/writer.h"

#include "write/render.h"

#include <inttypes.h>
#include <unistd.h>

static const char standard_output[] = "standard output";

bool writer_plan(struct writer *writer, const struct options *options, struct failure *failure) {
  *writer =
      (struct writer){.options = options, .prints_events = options->command == COMMAND_EVENTS};
  for (; writer->output_count < options->output_count; writer->output_count++) {
    struct output *output = &writer->outputs[writer->output_count];
    if (!output_plan(output, options, options->outputs[writer->output_count], failure))
      return false;
    writer->needs |= output->needs;
    writer->prints_events &= output->content != CONTENT_RECORDS;
  }
  return true;
}

bool writer_open(struct writer *writer, struct failure *failure) {
  if (!check_not_an_input(writer->options, STDOUT_FILENO, standard_output, failure)) return false;
  for (int k = 0; k < writer->output_count; k++)
    if (!output_open(&writer->outputs[k], failure)) return false;
  writer->progress = progress_start();
  return true;
}

void writer_render(const struct writer *writer, const struct frame_result *result,
                   struct rendering *rendering) {
  rendering->printed.size = 0;
  rendering->notes = 0;
  if (writer->options->command == COMMAND_STATS)
    render_statistics(result, &rendering->printed);
  else if (writer->prints_events)
    render_records(result, STYLE_TSV, &rendering->printed);
  else
    render_summary(result, &rendering->printed);
  for (int k = 0; k < writer->output_count; k++) {
    rendering->files[k].size = 0;
    rendering->notes |= output_render(&writer->outputs[k], result, &rendering->files[k]);
  }
}

static bool print_header(const struct writer *writer, struct failure *failure) {
  struct buffer header = {0};
  if (writer->options->command == COMMAND_STATS)
    buffer_add_text(&header, statistics_header);
  else if (writer->prints_events)
    render_record_header(writer->options, STYLE_TSV, 0, &header);
  else
    render_summary_header(writer->options, &header);
  bool ok = write_all(STDOUT_FILENO, buffer_span(&header), standard_output, failure);
  buffer_free(&header);
  return ok;
}

bool writer_write(struct writer *writer, const struct frame_result *result,
                  const struct rendering *rendering, struct failure *failure) {
  print_frame_notes(&writer->notes, result, rendering->notes, &writer->progress);
  for (int k = 0; k < writer->output_count; k++)
    if (!output_write(&writer->outputs[k], result, buffer_span(&rendering->files[k]), failure))
      return false;
  if (writer->progress.shares_terminal) progress_hide(&writer->progress);
  if (!writer->frames && !print_header(writer, failure)) return false;
  if (!write_all(STDOUT_FILENO, buffer_span(&rendering->printed), standard_output, failure))
    return false;
  if (writer->options->command == COMMAND_STATS) diagnosis_add(&writer->diagnosis, result);
  progress_show(&writer->progress, ++writer->frames, result->frame->header.progress);
  return true;
}

static bool publish(struct writer *writer, struct failure *failure) {
  for (int k = 0; k < writer->output_count; k++)
    if (!output_finish(&writer->outputs[k], failure)) return false;
  return temp_files_publish_all(failure);
}

void writer_close(struct writer *writer, struct failure *failure) {
  progress_hide(&writer->progress);
  bool is_partial = failure->code == FAILURE_CUT_OFF && writer->frames;
  bool is_published = (!failure->code || is_partial) && publish(writer, failure);
  if (is_published) print_final_notes(&writer->notes, writer->options);
  if (is_published && writer->options->command == COMMAND_STATS)
    diagnosis_print(&writer->diagnosis, writer->frames);
  if (failure->code && writer->frames && writer->output_count) {
    if (is_published)
      failure_append(failure, "; the output holds the %" PRId64 " whole frame%s before it",
                     writer->frames, writer->frames == 1 ? "" : "s");
    else if (failure->code == FAILURE_DATA)
      failure_append(failure, "; no output file was written");
  }
  for (int k = 0; k < writer->output_count; k++) output_close(&writer->outputs[k]);
}

size_t rendering_size(const struct rendering *rendering) {
  size_t size = rendering->printed.size;
  for (int k = 0; k < MAX_OUTPUTS; k++) size += rendering->files[k].size;
  return size;
}

void rendering_free(struct rendering *rendering) {
  buffer_free(&rendering->printed);
  for (int k = 0; k < MAX_OUTPUTS; k++) buffer_free(&rendering->files[k]);
}
