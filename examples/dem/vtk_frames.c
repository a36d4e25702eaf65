#include "vtk_frames.h"

#include <inttypes.h>

typedef struct vtk_file {
  char path[4096];
  FILE *stream;
} vtk_file;

static void exit_with_errno(const vtk_file *file) {
  perror(file->path);
  exit(1);
}

static FILE *open_vtk(vtk_file *file, const char *folder, const char *name, int32_t frame,
                      int64_t points) {
  snprintf(file->path, sizeof file->path, "%s/%s_%04d.vtk", folder, name, frame);
  file->stream = fopen(file->path, "w");
  if (!file->stream) exit_with_errno(file);
  fprintf(file->stream,
          "# vtk DataFile Version 3.0\n%s\nASCII\nDATASET POLYDATA\nPOINTS %" PRId64 " float\n",
          name, points);
  return file->stream;
}

static void close_vtk(const vtk_file *file) {
  if (ferror(file->stream) | fclose(file->stream)) exit_with_errno(file);
}

static void write_vec(FILE *out, vec v) { fprintf(out, "%g %g %g\n", v.x, v.y, v.z); }

static void write_grains(const char *folder, int32_t frame, const grain *grains, int32_t count) {
  vtk_file file;
  FILE *out = open_vtk(&file, folder, "grains", frame, count);
  for (int32_t i = 0; i < count; i++) write_vec(out, grains[i].position);
  fprintf(out, "VERTICES 1 %d\n%d\n", count + 1, count);
  for (int32_t i = 0; i < count; i++) fprintf(out, "%d\n", i);
  fprintf(out, "POINT_DATA %d\nSCALARS radius float\nLOOKUP_TABLE default\n", count);
  for (int32_t i = 0; i < count; i++) fprintf(out, "%g\n", grains[i].radius);
  fputs("VECTORS velocity float\n", out);
  for (int32_t i = 0; i < count; i++) write_vec(out, grains[i].velocity);
  close_vtk(&file);
}

static void write_mesh(const char *folder, int32_t frame, const stl_mesh *mesh,
                       const double pose[3][4]) {
  const int64_t count = mesh->triangle_count;
  vtk_file file;
  FILE *out = open_vtk(&file, folder, "drum", frame, 3 * count);
  for (int64_t k = 0; k < 3 * count; k++) {
    const vec v = vec_at(mesh->vertices + 3 * k);
    write_vec(out,
              vec_of(dot(vec_at(pose[0]), v) + pose[0][3], dot(vec_at(pose[1]), v) + pose[1][3],
                     dot(vec_at(pose[2]), v) + pose[2][3]));
  }
  fprintf(out, "POLYGONS %" PRId64 " %" PRId64 "\n", count, 4 * count);
  for (int64_t k = 0; k < 3 * count; k += 3)
    fprintf(out, "3 %" PRId64 " %" PRId64 " %" PRId64 "\n", k, k + 1, k + 2);
  close_vtk(&file);
}

void write_vtk_frame(const char *folder, int32_t frame, const snapshot *state,
                     const stl_mesh *mesh) {
  write_grains(folder, frame, state->grains, state->now.live);
  write_mesh(folder, frame, mesh, state->now.wall_pose);
}
