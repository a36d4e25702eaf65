/* This file writes the contact network as VTK XML PolyData, and its PVD index.
 *
 * The particles are wrapped into the box. A contact through a periodic face ends at an extra point,
 * the image of its second particle, so every line is as long as its contact's distance. A contact
 * with a wall ends at an extra point on the wall. */
#include "write/render.h"

#include <inttypes.h>
#include <math.h>

/* ---- These functions place the points and the lines. ---- */

/* The file gives each point's kind in the array `image`. */
enum point_kind { POINT_PARTICLE, POINT_IMAGE, POINT_ON_WALL };

struct point {
  double position[3];
  int32_t particle;
  enum point_kind kind;
};

static double dot(const double *a, const double *b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void add_multiple(double *sum, double factor, const double *vector) {
  for (int axis = 0; axis < 3; axis++) sum[axis] += factor * vector[axis];
}

static void remove_projection(double *vector, const double *onto) {
  if (dot(onto, onto) > 0) add_multiple(vector, -dot(vector, onto) / dot(onto, onto), onto);
}

/* A lattice has the box's periodic vectors and their duals. A dot product with a dual counts boxes
 * along its vector. */
struct lattice {
  double vectors[3][3], duals[3][3];
};

static struct lattice lattice_of(const struct frame *frame) {
  struct lattice lattice = {0};
  for (int k = 0; k < 3; k++)
    if (frame->header.box.periodic >> k & 1)
      memcpy(lattice.vectors[k], frame->header.box.vectors[k], frame->dimensions * sizeof(double));
  for (int k = 0; k < 3; k++) {
    double normal[3], other[3];
    memcpy(normal, lattice.vectors[k], sizeof normal);
    memcpy(other, lattice.vectors[(k + 2) % 3], sizeof other);
    remove_projection(other, lattice.vectors[(k + 1) % 3]);
    remove_projection(normal, lattice.vectors[(k + 1) % 3]);
    remove_projection(normal, other);
    if (dot(normal, normal) > 0) add_multiple(lattice.duals[k], 1 / dot(normal, normal), normal);
  }
  return lattice;
}

static double image_index(const struct frame *frame, const struct lattice *lattice, int64_t i,
                          int k) {
  double offset[3];
  memcpy(offset, frame->positions[i], sizeof offset);
  add_multiple(offset, -1, frame->header.box.origin);
  return floor(dot(offset, lattice->duals[k]));
}

static void add_point(struct buffer *points, const struct lattice *lattice, struct point point,
                      const double position[3], const double shift[3]) {
  memcpy(point.position, position, sizeof point.position);
  for (int k = 0; k < 3; k++) add_multiple(point.position, shift[k], lattice->vectors[k]);
  buffer_add(points, &point, sizeof point);
}

/* Fills `points` with the particles and then the extra points, and `ends` with two points a
 * contact. */
static void lay_out(const struct frame_result *result, struct buffer *points, struct buffer *ends) {
  const struct frame *frame = result->frame;
  const abut_pairs *pairs = &result->pairs;
  struct lattice lattice = lattice_of(frame);
  struct buffer storage = {0};
  double(*image_flags)[3] = buffer_array(&storage, frame->count, sizeof *image_flags);
  for (int64_t i = 0; i < frame->count; i++) {
    for (int k = 0; k < 3; k++) image_flags[i][k] = -image_index(frame, &lattice, i, k);
    add_point(points, &lattice, (struct point){.particle = (int32_t)i}, frame->positions[i],
              image_flags[i]);
  }
  for (int64_t p = 0; p < pairs->count; p++) {
    int64_t line[] = {pairs->i[p], pairs->j[p]};
    double shift[3];
    bool crosses = false;
    for (int k = 0; k < 3; k++) {
      shift[k] = image_flags[line[0]][k] + pairs->shift[3 * p + k];
      crosses |= shift[k] != image_flags[line[1]][k];
    }
    if (crosses) {
      line[1] = (int64_t)(points->size / sizeof(struct point));
      add_point(points, &lattice, (struct point){.particle = pairs->j[p], .kind = POINT_IMAGE},
                frame->positions[pairs->j[p]], shift);
    }
    buffer_add(ends, line, sizeof line);
  }
  for (int64_t k = 0; k < result->walls.count; k++) {
    int32_t i = result->walls.i[k];
    int64_t line[] = {i, (int64_t)(points->size / sizeof(struct point))};
    add_point(points, &lattice, (struct point){.particle = i, .kind = POINT_ON_WALL},
              &result->walls.point[3 * k], image_flags[i]);
    buffer_add(ends, line, sizeof line);
  }
  buffer_free(&storage);
}

/* ---- A file has XML that describes the arrays, and then their bytes. ---- */

struct document {
  struct buffer *xml, bytes;
};

/* Declares an array, whose `size` bytes the caller adds next. */
static void begin_array(struct document *document, const char *type, const char *name,
                        int components, uint64_t size) {
  buffer_print(document->xml,
               "<DataArray type=\"%s\" Name=\"%s\" NumberOfComponents=\"%d\" format=\"appended\" "
               "offset=\"%zu\"/>\n",
               type, name, components, document->bytes.size);
  buffer_add(&document->bytes, &size, sizeof size);
}

static void add_points(struct document *document, const struct frame_result *result,
                       const struct point *points, size_t count) {
  struct buffer *bytes = &document->bytes;
  buffer_add_text(document->xml, "<Points>\n");
  begin_array(document, "Float64", "Points", 3, count * sizeof points->position);
  for (size_t k = 0; k < count; k++) buffer_add(bytes, points[k].position, sizeof points->position);

  buffer_add_text(document->xml, "</Points>\n<PointData Scalars=\"contacts\">\n");
  begin_array(document, "Int64", "id", 1, count * sizeof(int64_t));
  for (size_t k = 0; k < count; k++)
    buffer_add(bytes, &(int64_t){frame_id_of(result->frame, points[k].particle)}, sizeof(int64_t));
  begin_array(document, "Int32", "contacts", 1, count * sizeof(int32_t));
  for (size_t k = 0; k < count; k++)
    buffer_add(bytes, &result->pairs.counts[points[k].particle], sizeof(int32_t));
  begin_array(document, "UInt8", "image", 1, count);
  for (size_t k = 0; k < count; k++) buffer_add_char(bytes, (char)points[k].kind);
  if (has_radii(result)) begin_array(document, "Float64", "radius", 1, count * sizeof(double));
  for (size_t k = 0; has_radii(result) && k < count; k++)
    buffer_add(
        bytes,
        &(double){points[k].kind == POINT_ON_WALL ? 0 : radius_of(result, points[k].particle)},
        sizeof(double));
  buffer_add_text(document->xml, "</PointData>\n");
}

/* The lines of the pairs come first, and then those of the wall contacts. */
static void add_lines(struct document *document, const struct frame_result *result,
                      const struct buffer *ends) {
  const abut_pairs *pairs = &result->pairs, *walls = &result->walls;
  struct buffer *bytes = &document->bytes;
  size_t count = (size_t)(pairs->count + walls->count);
  buffer_add_text(document->xml, "<Lines>\n");
  begin_array(document, "Int64", "connectivity", 1, ends->size);
  buffer_add(bytes, ends->data, ends->size);
  begin_array(document, "Int64", "offsets", 1, count * sizeof(int64_t));
  for (int64_t end = 2; end <= 2 * (int64_t)count; end += 2) buffer_add(bytes, &end, sizeof end);

  buffer_add_text(document->xml, "</Lines>\n<CellData Scalars=\"overlap\">\n");
  begin_array(document, "Float64", "distance", 1, count * sizeof(double));
  buffer_add(bytes, pairs->distance, (size_t)pairs->count * sizeof(double));
  for (int64_t k = 0; k < walls->count; k++)
    buffer_add(bytes, &(double){wall_distance_of(result, k)}, sizeof(double));
  begin_array(document, "Float64", "overlap", 1, count * sizeof(double));
  buffer_add(bytes, pairs->overlap, (size_t)pairs->count * sizeof(double));
  buffer_add(bytes, walls->overlap, (size_t)walls->count * sizeof(double));
  if (result->options->wall_count) {
    begin_array(document, "Int32", "wall", 1, count * sizeof(int32_t));
    for (int64_t k = 0; k < pairs->count; k++)
      buffer_add(bytes, &(int32_t){ABUT_NO_WALL}, sizeof(int32_t));
    buffer_add(bytes, walls->wall, (size_t)walls->count * sizeof(int32_t));
  }
  buffer_add_text(document->xml, "</CellData>\n");
}

void render_vtp(const struct frame_result *result, struct buffer *out) {
  struct buffer points = {0}, ends = {0};
  lay_out(result, &points, &ends);
  size_t count = points.size / sizeof(struct point);
  struct document document = {.xml = out};
  buffer_print(out,
               "<?xml version=\"1.0\"?>\n"
               "<VTKFile type=\"PolyData\" version=\"1.0\" byte_order=\"%sEndian\" "
               "header_type=\"UInt64\">\n"
               "<PolyData>\n<Piece NumberOfPoints=\"%zu\" NumberOfLines=\"%" PRId64 "\">\n",
               is_little_endian() ? "Little" : "Big", count,
               result->pairs.count + result->walls.count);
  add_points(&document, result, (const void *)points.data, count);
  add_lines(&document, result, &ends);
  buffer_add_text(out, "</Piece>\n</PolyData>\n<AppendedData encoding=\"raw\">\n_");
  buffer_add(out, document.bytes.data, document.bytes.size);
  buffer_add_text(out, "\n</AppendedData>\n</VTKFile>\n");
  buffer_free(&document.bytes);
  buffer_free(&points);
  buffer_free(&ends);
}

/* ---- The index lists the frames' files. ---- */

const char pvd_opening[] =
    "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n";
const char pvd_closing[] = "</Collection>\n</VTKFile>\n";

void render_pvd_entry(const char *file, double time, struct buffer *out) {
  buffer_add_text(out, "<DataSet timestep=\"");
  buffer_add_real(out, time);
  buffer_add_text(out, "\" part=\"0\" file=\"");
  for (const char *c = file; *c; c++) {
    if (strchr("&<>\"\t\n\r", *c))
      buffer_print(out, "&#%d;", *c);
    else
      buffer_add_char(out, *c);
  }
  buffer_add_text(out, "\"/>\n");
}
