/* Runs the blocks of dem.md and verlet.md on three grains in a row, which are out of cell order. At
 * first only the grains with ids 10 and 30 touch. With ON_CUDA it runs the GPU's blocks instead. */
#include "dem.h"
#include "expect.h"

#include <string.h>
#ifdef ON_CUDA
#include "device.h"
#endif

enum { GRAINS = 3, CAPACITY = 8 };

abut_grid *grid;
abut_result *result;
abut_tracker *tracker;
abut_particles particles;
abut_reach reach;

static abut_sphere32 grains[GRAINS] = {{{3.75F, 0, 0}, 0.5F}, {{0, 0, 0}, 0.5F}, {{3, 0, 0}, 0.5F}};

static void create(int32_t backend, void *stream, const abut_sphere32 *spheres,
                   const int64_t *ids) {
  const int32_t memory = stream ? ABUT_MEMORY_DEVICE : ABUT_MEMORY_HOST, count = GRAINS;
#include "dem/abut_tracker_create.inc"
#include "dem/radius_stride.inc"
}

static void destroy(void) {
  abut_tracker_destroy(tracker);
  abut_result_destroy(result);
  abut_grid_destroy(grid);
}

#ifdef ON_CUDA

int main(void) {
  cudaStream_t stream = create_stream();
  void *spheres = upload(grains, sizeof grains);
  create(ABUT_BACKEND_CUDA, stream, spheres, NULL);

  const int capacity = CAPACITY;
  abut_pairs pairs = {.size = sizeof pairs};
  abut_events events = {.size = sizeof events};
  abut_geometry_view view;
#include "dem/abut_grid_reserve.inc"
  replay_steps(stream, capacity, pairs, view, events, spheres);
  uint8_t is_contact = 0;
  EXPECT(!cudaMemcpy(&is_contact, events.contacts, 1, cudaMemcpyDeviceToHost) && is_contact);
  CHECK(abut_result_fetch(result, &pairs, &error));
  CHECK(abut_tracker_fetch(tracker, &events, &error));
  EXPECT(pairs.count == 1 && pairs.i[0] == 0 && pairs.j[0] == 2 && events.begun_count == 0);
  destroy();
  EXPECT(!cudaFree(spheres) && !cudaStreamDestroy(stream));
  return 0;
}

#else

static int64_t grain_ids[GRAINS] = {10, 20, 30}, ended_id_sum;
static float stretch; /* the length of the latest contact's spring */

static void apply_contact(int32_t i, int32_t j, const float *vector, float squared, float *spring) {
  EXPECT(grain_ids[i] + grain_ids[j] == 40 && squared == 0.5625F);
  spring[0] += vector[0];
  stretch = fabsf(spring[0]);
}

static void on_contact_ended(int64_t i, int64_t j) { ended_id_sum = i + j; }

static abut_events step(void) {
  const abut_sphere32 *spheres = grains;
#include "dem/apply_contact.inc"
#include "dem/on_contact_ended.inc"
  return events;
}

static void reorder(abut_sphere32 *spheres, int64_t *ids) {
  float velocities[GRAINS] = {0};
#include "dem/abut_particle_array.inc"
}

static void restart(abut_events events) {
  int64_t saved_ids[2 * CAPACITY], saved_slots;
  float saved_rows[3 * CAPACITY];
  CHECK(abut_tracker_save(tracker, ABUT_MEMORY_HOST, saved_ids, CAPACITY, &saved_slots, &error));
  memcpy(saved_rows, events.history, (size_t)saved_slots * 3 * sizeof(float));
  destroy();
  create(ABUT_BACKEND_CPU, NULL, grains, grain_ids);
#include "verlet/abut_tracker_restore.inc"
}

static int wall_contacts;

static void apply_wall_contact(int32_t i, const double *normal, double overlap, float *spring) {
  EXPECT(grain_ids[i] == 20 && normal[2] == 1 && overlap == 0.25);
  EXPECT(spring[0] == (float)wall_contacts++);
  spring[0]++;
}

static void rests_on_the_ground(void) {
  for (int i = 0; i < GRAINS; i++) grains[i].x[2] = grain_ids[i] == 20 ? 0.25F : 2;
#include "dem/abut_walls_create.inc"
  for (int repeat = 0; repeat < 2; repeat++) {
#include "dem/apply_wall_contact.inc"
  }
  EXPECT(wall_contacts == 2);
  abut_tracker_destroy(search.tracker);
  abut_result_destroy(search.result);
  abut_walls_destroy(walls);
}

int main(void) {
  create(ABUT_BACKEND_CPU, NULL, grains, grain_ids);
  EXPECT(step().begun_count == 1 && stretch == 0.75F);
  reorder(grains, grain_ids);
  EXPECT(grain_ids[0] != 10);
  restart(step());
  EXPECT(step().begun_count == 0 && stretch == 3 * 0.75F);
  for (int i = 0; i < GRAINS; i++) grains[i].x[0] *= 2;
  EXPECT(step().ended_count == 1 && ended_id_sum == 40);
  rests_on_the_ground();
  destroy();
  return 0;
}

#endif
