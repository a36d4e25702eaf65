// Binds sets of walls, their search, and the checkpoints of their tracker.
#include "native.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <optional>
#include <utility>

using namespace nb::literals;

namespace {

template <typename Type, typename Shape>
using HostArray = nb::ndarray<const Type, Shape, nb::c_contig, nb::device::cpu>;
using Triangles = HostArray<int32_t, nb::shape<-1, 3>>;
using Bits = HostArray<uint32_t, nb::ndim<1>>;
using Vertices = nb::ndarray<nb::ro, nb::shape<-1, 3>, nb::c_contig, nb::device::cpu>;
using Poses = nb::ndarray<const double, nb::shape<-1, 3, 4>, nb::c_contig>;
// Each row holds the bytes of an abut_saved_wall_contact.
using SavedContacts = nb::ndarray<int64_t, nb::shape<-1, 5>, nb::c_contig>;
static_assert(sizeof(abut_saved_wall_contact) == 5 * sizeof(int64_t));

// Holds an abut_wall, and keeps its arrays alive.
struct Wall {
  abut_wall value = sized_struct<abut_wall>();
  Vertices vertices;
  Triangles triangles;
};

struct Walls : Handle<abut_walls, abut_walls_destroy> {};

Wall mesh(const Vertices &vertices, const std::optional<Triangles> &triangles) {
  Wall wall;
  wall.vertices = vertices;
  wall.value.type = vertices.dtype() == nb::dtype<float>() ? ABUT_FLOAT32 : ABUT_FLOAT64;
  if (triangles && !triangles->shape(0)) return wall; // An empty array may have no address.
  wall.value.vertices = vertices.data();
  wall.value.vertex_count = static_cast<int64_t>(vertices.shape(0));
  if (!triangles) return wall;
  wall.triangles = *triangles;
  wall.value.triangles = triangles->data();
  wall.value.triangle_count = static_cast<int64_t>(triangles->shape(0));
  return wall;
}

Wall analytic_wall(int32_t kind, const std::array<double, 3> &point,
                   const std::array<double, 3> &direction, double radius) {
  Wall wall;
  wall.value.kind = kind;
  std::copy(point.begin(), point.end(), wall.value.point);
  std::copy(direction.begin(), direction.end(), wall.value.direction);
  wall.value.radius = radius;
  return wall;
}

// The Python half has checked that any categories and masks have an entry for each wall.
void init_walls(Walls *self, Grid &grid, const std::vector<Wall> &walls,
                const std::optional<Bits> &categories, const std::optional<Bits> &masks,
                double feature_angle) {
  std::vector<abut_wall> values;
  values.reserve(walls.size());
  for (const Wall &wall : walls) values.push_back(wall.value);
  auto options = sized_struct<abut_walls_options>();
  options.walls = values.data();
  options.count = static_cast<int64_t>(values.size());
  options.categories = categories ? categories->data() : nullptr;
  options.masks = masks ? masks->data() : nullptr;
  options.feature_angle = feature_angle;
  construct(self, [&] { call(abut_walls_create, grid.handle, &options, &self->handle); });
}

// The Python half has checked that there is a pose for each wall. `update` is its record of this
// call, which the tracker keeps.
void search(const Walls &walls, Grid &grid, const Particles &particles,
            const std::optional<Poses> &poses, double margin, Result &result, Tracker *tracker,
            nb::object update) {
  auto options = sized_struct<abut_wall_search>();
  options.walls = walls.handle;
  options.poses = poses ? poses->data() : nullptr;
  options.pose_memory = poses ? memory_of(*poses) : ABUT_MEMORY_HOST;
  options.margin = margin;
  options.result = result.pooled->handle;
  options.tracker = tracker ? tracker->handle : nullptr;
  auto work = [&] { call(abut_search_walls, grid.handle, &particles.value, &options); };
  if (!tracker) return work();
  tracker->move_to_stream(grid.stream, work);
  auto events = sized_struct<abut_events>();
  call(abut_tracker_wait, tracker->handle, &events);
  tracker->slots_before = std::exchange(tracker->slots, events.count);
  tracker->update = std::move(update);
}

abut_saved_wall_contact *contacts_in(const SavedContacts &rows) {
  return reinterpret_cast<abut_saved_wall_contact *>(rows.data());
}

void save(Tracker &tracker, const SavedContacts &rows) {
  int64_t count = 0;
  call(abut_tracker_save_walls, tracker.handle, memory_of(rows), contacts_in(rows),
       static_cast<int64_t>(rows.shape(0)), &count);
}

void restore(Tracker &tracker, const SavedContacts &rows) {
  const auto slots = static_cast<int64_t>(rows.shape(0));
  call(abut_tracker_restore_walls, tracker.handle, memory_of(rows), contacts_in(rows), slots);
  tracker.slots = slots;
  tracker.update = nb::none();
}

} // namespace

void bind_walls(nb::module_ &module) {
  nb::class_<Wall>(module, "Wall")
      .def_static("mesh", mesh, "vertices"_a.noconvert(), "triangles"_a.noconvert().none())
      .def_static("analytic", analytic_wall, "kind"_a, "point"_a, "direction"_a, "radius"_a);

  nb::class_<Walls>(module, "Walls")
      .def("__init__", init_walls, "grid"_a, "walls"_a, "categories"_a.none(), "masks"_a.none(),
           "feature_angle"_a)
      .def("search", search, "grid"_a, "particles"_a, "poses"_a.noconvert().none(), "margin"_a,
           "result"_a, "tracker"_a.none(), "update"_a.none());

  module.def("save_wall_contacts", save, "tracker"_a, "rows"_a.noconvert());
  module.def("restore_wall_contacts", restore, "tracker"_a, "rows"_a.noconvert());
}
