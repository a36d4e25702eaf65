/* This method runs abut on CUDA. Work that stays on the device is timed by events, and work that
 * ends on the host by the host's clock. */
#include "device.h"
#include "pipeline.h"

#include <stdio.h>

static const char *const sorts[] = {"auto", "radix", "counting", NULL};

static const char *const call_names[] = {"graph", "reserved", "growing", NULL};
enum { CALLS_GRAPH, CALLS_RESERVED, CALLS_GROWING };

static const char *const input_names[] = {"device", "pinned", "uploaded", "host", NULL};
enum { INPUT_DEVICE, INPUT_PINNED, INPUT_UPLOADED, INPUT_HOST };

static const char *const span_names[] = {"search", "round-trip", "readback", "plain-copy", NULL};
enum { SPAN_SEARCH, SPAN_ROUND_TRIP, SPAN_READBACK, SPAN_PLAIN_COPY };

typedef struct cuda_pipeline {
  pipeline work;
  int calls, span;
  timed_stream timer;
  cudaGraphExec_t graphs[2];
  int frame;    /* The calls that are being enqueued read this frame. */
  void *upload; /* Each step copies these pinned positions to the device. */
  size_t upload_bytes;
  abut_ticket *ticket;
  abut_pairs on_host;
  void *copy_from, *copy_to; /* A plain copy moves as many bytes as the output between these. */
  size_t output_bytes;
} cuda_pipeline;

static bool enqueue_calls(void *state) {
  cuda_pipeline *gpu = state;
  if (gpu->upload &&
      !cuda_ok(cudaMemcpyAsync(gpu->work.frames[0].reals, gpu->upload, gpu->upload_bytes,
                               cudaMemcpyDefault, gpu->timer.stream)))
    return false;
  return pipeline_run(&gpu->work, gpu->frame);
}

static bool enqueue_step(void *state) {
  cuda_pipeline *gpu = state;
  gpu->frame = pipeline_advance(&gpu->work);
  if (gpu->calls != CALLS_GRAPH) return enqueue_calls(gpu);
  return cuda_ok(cudaGraphLaunch(gpu->graphs[gpu->frame], gpu->timer.stream));
}

static bool prepare_transfer(cuda_pipeline *gpu, bench_case *parsed) {
  pipeline *work = &gpu->work;
  const int64_t entries = parsed->scene.header.pairs * pipeline_entries_per_pair(work);
  gpu->output_bytes = (size_t)pipeline_output_bytes(work, entries);
  if (gpu->span == SPAN_PLAIN_COPY) {
    gpu->copy_from = device_space.allocate(gpu->output_bytes);
    gpu->copy_to = pinned_space.allocate(gpu->output_bytes);
    if (!gpu->copy_from || !gpu->copy_to) return bench_fail("out of memory");
  } else {
    const abut_ticket_options options = {
        .size = sizeof options, .flags = case_value(parsed, "overlap") ? ABUT_TICKET_OVERLAP : 0};
    if (!pipeline_ok(work, abut_ticket_create(work->grid, &options, &gpu->ticket, &work->error)))
      return false;
  }
  /* A transfer that is timed alone needs something to move. */
  return gpu->span == SPAN_ROUND_TRIP ||
         (enqueue_step(gpu) && cuda_ok(cudaStreamSynchronize(gpu->timer.stream)));
}

static bool open_pipeline(cuda_pipeline *gpu, bench_case *parsed) {
  const memory_space *const inputs[] = {&device_space, &pinned_space, &device_space, &host_space};
  const int input = case_choice(parsed, "input", input_names);
  gpu->calls = case_choice(parsed, "calls", call_names);
  /* A graph can hold neither stage timers nor reads of ordinary host memory. */
  if (gpu->calls == CALLS_GRAPH && (input == INPUT_HOST || case_value(parsed, "stages")))
    gpu->calls = CALLS_RESERVED;
  if (input == INPUT_UPLOADED) {
    gpu->upload_bytes = parsed->scene.bytes;
    gpu->upload = space_copy(&pinned_space, parsed->scene.xyz, gpu->upload_bytes);
    if (!gpu->upload) return false;
  }
  pipeline *work = &gpu->work;
  work->options.backend = ABUT_BACKEND_CUDA;
  work->options.sort = case_choice(parsed, "sort", sorts);
  work->options.stream = gpu->timer.stream;
  work->reserved = gpu->calls != CALLS_GROWING;
  work->input = inputs[input];
  work->backend_space = &device_space;
  return pipeline_open(work, parsed);
}

static bool open_cuda(void *state, bench_case *parsed) {
  cuda_pipeline *gpu = state;
  gpu->span = case_choice(parsed, "time", span_names);
  if (!device_present() || !timed_stream_open(&gpu->timer, 0) || !open_pipeline(gpu, parsed))
    return false;
  for (; gpu->calls == CALLS_GRAPH && gpu->frame < gpu->work.frame_count; gpu->frame++)
    if (!timed_stream_capture(&gpu->timer, enqueue_calls, gpu, &gpu->graphs[gpu->frame]))
      return false;
  return gpu->span == SPAN_SEARCH || prepare_transfer(gpu, parsed);
}

static bool read_back(cuda_pipeline *gpu) {
  pipeline *work = &gpu->work;
  gpu->on_host = (abut_pairs){.size = sizeof(abut_pairs)};
  return pipeline_ok(work, abut_readback(work->result, gpu->ticket, NULL, NULL, &work->error)) &&
         pipeline_ok(work, abut_ticket_pairs(gpu->ticket, &gpu->on_host, &work->error));
}

static bool copy_plainly(cuda_pipeline *gpu) {
  return cuda_ok(cudaMemcpyAsync(gpu->copy_to, gpu->copy_from, gpu->output_bytes,
                                 cudaMemcpyDeviceToHost, gpu->timer.stream)) &&
         cuda_ok(cudaStreamSynchronize(gpu->timer.stream));
}

static bool step_cuda(void *state) {
  cuda_pipeline *gpu = state;
  if (gpu->span == SPAN_SEARCH) return timed_stream_run(&gpu->timer, enqueue_step, gpu);
  if (gpu->span == SPAN_PLAIN_COPY) return copy_plainly(gpu);
  return (gpu->span == SPAN_READBACK || enqueue_step(gpu)) && read_back(gpu);
}

static double event_seconds(const void *state) {
  const cuda_pipeline *gpu = state;
  return gpu->span == SPAN_SEARCH ? 1e-3 * gpu->timer.milliseconds : -1;
}

static bool inspect_cuda(void *state, bench_report *report) {
  cuda_pipeline *gpu = state;
  pipeline *work = &gpu->work;
  abut_grid_info info = {.size = sizeof info};
  if (!pipeline_ok(work, abut_grid_get_info(work->grid, &info, &work->error)) ||
      !pipeline_inspect(work, report))
    return false;
  snprintf(report->label, sizeof report->label, "%s", sorts[info.sort]);
  if (gpu->span >= SPAN_READBACK) report_counter(report, "bytes_moved", (double)gpu->output_bytes);
  if (!gpu->ticket) return true;
  /* The total to check is the one that reached the host. */
  if (work->output == OUTPUT_COUNTS)
    return report_counts(report, gpu->on_host.counts, gpu->on_host.rows);
  report->pairs = gpu->on_host.count / pipeline_entries_per_pair(work);
  return true;
}

static void close_cuda(void *state) {
  cuda_pipeline *gpu = state;
  if (!gpu->timer.stream) return;
  cudaStreamSynchronize(gpu->timer.stream);
  for (int frame = 0; frame < 2; frame++)
    if (gpu->graphs[frame]) cudaGraphExecDestroy(gpu->graphs[frame]);
  abut_ticket_destroy(gpu->ticket);
  pipeline_close(&gpu->work);
  pinned_space.release(gpu->upload);
  pinned_space.release(gpu->copy_to);
  device_space.release(gpu->copy_from);
  timed_stream_close(&gpu->timer);
}

const bench_method method_cuda = {.repetitions = 21,
                                  .state_bytes = sizeof(cuda_pipeline),
                                  .open = open_cuda,
                                  .step = step_cuda,
                                  .device_seconds = event_seconds,
                                  .inspect = inspect_cuda,
                                  .close = close_cuda};
