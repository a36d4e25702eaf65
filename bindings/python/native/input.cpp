// Points the C structs at the caller's arrays. Nothing is copied.
#include "native.hpp"

#include <nanobind/stl/array.h>

#include <cmath>
#include <cstring>

using namespace nb::literals;

namespace {

using Array = nb::ndarray<nb::ro>;

void require(bool condition, const char *name, const char *what) {
  if (!condition) nb::raise_type_error("%s must %s", name, what);
}

// The product is unsigned, because some producers divide a negative stride as if it were unsigned.
int64_t byte_stride(const Array &array, size_t axis) {
  return static_cast<int64_t>(static_cast<uint64_t>(array.stride(axis)) * array.itemsize());
}

Array keep_alive(Particles &particles, nb::handle given) {
  return particles.arrays.emplace_back(nb::cast<Array>(given, false));
}

void set_positions(abut_particles &p, const Array &x) {
  bool is_float32 = x.dtype() == nb::dtype<float>();
  require(is_float32 || x.dtype() == nb::dtype<double>(), "positions", "be float32 or float64");
  require(x.ndim() == 2 && (x.shape(1) == 2 || x.shape(1) == 3), "positions", "be (n, 2 or 3)");
  p.count = static_cast<int64_t>(x.shape(0));
  p.dimensions = static_cast<int32_t>(x.shape(1));
  p.type = is_float32 ? ABUT_FLOAT32 : ABUT_FLOAT64;
  p.memory = memory_of(x);
  if (p.count == 0) return;
  const char *first = static_cast<const char *>(x.data());
  int64_t axis_stride = byte_stride(x, 1);
  p.x = first;
  p.stride = p.count > 1 ? byte_stride(x, 0) : 0;
  if (axis_stride == static_cast<int64_t>(x.itemsize())) return;
  p.y = first + axis_stride;
  if (p.dimensions == 3) p.z = first + 2 * axis_stride;
}

// Returns `given`, which must be a one-dimensional array in the same memory as the positions.
Array column(Particles &particles, nb::handle given, const char *name, nb::dlpack::dtype type) {
  Array array = keep_alive(particles, given);
  require(array.ndim() == 1 && array.dtype() == type, name,
          "be one-dimensional, of the right type");
  require(memory_of(array) == particles.value.memory, name, "be in the positions' memory");
  return array;
}

// Returns the array's length. The Python half has checked that against the count.
template <typename Type>
int64_t set_packed(Particles &particles, const nb::dict &arrays, const char *name,
                   const Type *&field) {
  if (!arrays.contains(name)) return 0;
  Array array = column(particles, arrays[name], name, nb::dtype<Type>());
  require(array.size() < 2 || array.stride(0) == 1, name, "be contiguous");
  field = static_cast<const Type *>(array.data());
  return static_cast<int64_t>(array.size());
}

void fill(Particles &particles, const nb::dict &arrays) {
  abut_particles &p = particles.value;
  Array positions = keep_alive(particles, arrays["positions"]);
  set_positions(p, positions);
  if (arrays.contains("radii")) {
    Array radii = column(particles, arrays["radii"], "radii", positions.dtype());
    p.radii = radii.data();
    p.radius_stride = p.count > 1 ? byte_stride(radii, 0) : 0;
  }
  set_packed(particles, arrays, "ids", p.ids);
  set_packed(particles, arrays, "roles", p.roles);
  set_packed(particles, arrays, "categories", p.categories);
  set_packed(particles, arrays, "masks", p.masks);
  set_packed(particles, arrays, "bodies", p.bodies);
  set_packed(particles, arrays, "types", p.types);
  set_packed(particles, arrays, "exclusion_tags", p.exclusion_tags);
  set_packed(particles, arrays, "exclusion_offsets", p.exclusion_offsets);
  p.exclusion_count = set_packed(particles, arrays, "exclusions", p.exclusions) +
                      set_packed(particles, arrays, "excluded_ids", p.excluded_ids);
}

void init_particles(Particles *self, const nb::dict &arrays, const std::array<double, 9> &box,
                    uint32_t periodic, int64_t ghost_count) {
  Particles made;
  fill(made, arrays);
  made.box = box;
  made.value.periodic = periodic;
  made.value.ghost_count = ghost_count;
  new (self) Particles(std::move(made));
  if (periodic) self->value.box = self->box.data();
}

// `cutoffs` holds a square table of float64, or is empty.
void init_reach(Reach *self, int32_t kind, double cutoff, double margin, const nb::bytes &cutoffs) {
  std::vector<double> table(cutoffs.size() / sizeof(double));
  if (!table.empty()) std::memcpy(table.data(), cutoffs.c_str(), table.size() * sizeof(double));
  new (self) Reach;
  self->cutoffs = std::move(table);
  self->value.kind = kind;
  self->value.cutoff = cutoff;
  self->value.margin = margin;
  self->value.cutoffs = self->cutoffs.empty() ? nullptr : self->cutoffs.data();
  self->value.type_count = static_cast<int64_t>(std::sqrt(self->cutoffs.size()));
}

} // namespace

void bind_input(nb::module_ &module) {
  nb::class_<Particles>(module, "Particles")
      .def("__init__", init_particles, "arrays"_a, "box"_a, "periodic"_a, "ghost_count"_a);

  nb::class_<Reach>(module, "Reach")
      .def("__init__", init_reach, "kind"_a, "cutoff"_a, "margin"_a, "cutoffs"_a);
}
