// Points the C structs at the caller's arguments. Nothing is copied. An argument that the library
// cannot read as it is makes the whole attempt fail, and the Python half then converts them all, or
// says what is wrong.
#include "native.hpp"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string_view>

using namespace nb::literals;

namespace {

using Array = nb::ndarray<nb::ro>;

struct NeedsConversion {};

void require(bool condition) {
  if (!condition) throw NeedsConversion{};
}

template <typename Type>
Type cast_as(nb::handle given, bool convert) {
  Type value{};
  require(nb::try_cast(given, value, convert));
  return value;
}

// The product is unsigned, because some producers divide a negative stride as if it were unsigned.
int64_t byte_stride(const Array &array, size_t axis) {
  return static_cast<int64_t>(static_cast<uint64_t>(array.stride(axis)) * array.itemsize());
}

bool has_shape(const Array &array, std::initializer_list<int64_t> shape) {
  return array.ndim() == shape.size() && std::equal(shape.begin(), shape.end(), array.shape_ptr());
}

template <typename Type>
const Type *packed_data(const Array &array) {
  int64_t stride = 1;
  for (size_t axis = array.ndim(); axis-- > 0; stride *= array.shape_ptr()[axis])
    require(array.shape(axis) < 2 || array.stride(axis) == stride);
  require(array.dtype() == nb::dtype<Type>());
  return static_cast<const Type *>(array.data());
}

bool is_list(nb::handle given) {
  return PyList_CheckExact(given.ptr()) || PyTuple_CheckExact(given.ptr());
}

class Reader {
public:
  // Arrays must be of exactly `type`, unless that is None. `to_capsule`, unless it is None,
  // turns one into a DLPack capsule.
  Reader(nb::handle type, nb::handle to_capsule, int32_t ordinal)
      : array_type(type), exporter(to_capsule), device(ordinal) {}

  Particles read(nb::handle positions, const nb::dict &given) {
    read_positions(positions);
    for (auto [name, value] : given)
      if (!value.is_none()) read_keyword(nb::borrow<nb::str>(name).c_str(), value);
    require(p.exclusion_tags ? tag_count == p.exclusion_count && p.exclusion_offsets : true);
    if (box) read_box();
    p.periodic = periodic ? read_periodic() : box ? (1U << p.dimensions) - 1 : 0;
    require(box || !(p.periodic || p.periodic_axes));
    require(!is_batch || p.system_count >= 0);
    if (!is_batch) require(p.system_count < 0);
    p.system_count = std::max<int64_t>(p.system_count, 0);
    return std::move(made);
  }

private:
  Array keep_alive(nb::handle given) {
    require(array_type.is_none() || given.type().is(array_type));
    const Array array =
        cast_as<Array>(exporter.is_none() ? nb::borrow(given) : exporter(given), false);
    const bool on_host = array.device_type() == nb::device::cpu::value ||
                         array.device_type() == nb::device::cuda_host::value;
    require(device < 0 ? on_host : !on_host && array.device_id() == device);
    require(reinterpret_cast<uintptr_t>(array.data()) % array.itemsize() == 0);
    return made.arrays.emplace_back(array);
  }

  // To the library a stride of 0 means packed, not broadcast.
  int64_t stride_of(const Array &array) const {
    require(p.count < 2 || array.stride(0));
    return p.count > 1 ? byte_stride(array, 0) : 0;
  }

  void read_positions(nb::handle given) {
    const Array x = keep_alive(given);
    const bool is_float32 = x.dtype() == nb::dtype<float>();
    require(is_float32 || x.dtype() == nb::dtype<double>());
    require(x.ndim() == 2 && (x.shape(1) == 2 || x.shape(1) == 3));
    p.count = static_cast<int64_t>(x.shape(0));
    p.dimensions = static_cast<int32_t>(x.shape(1));
    p.type = is_float32 ? ABUT_FLOAT32 : ABUT_FLOAT64;
    p.memory = device < 0 ? ABUT_MEMORY_HOST : ABUT_MEMORY_DEVICE;
    p.system_count = -1;
    if (p.count == 0) return;
    const char *first = static_cast<const char *>(x.data());
    const int64_t axis_stride = byte_stride(x, 1);
    p.x = first;
    p.stride = stride_of(x);
    if (axis_stride == static_cast<int64_t>(x.itemsize())) return;
    p.y = first + axis_stride;
    if (p.dimensions == 3) p.z = first + 2 * axis_stride;
  }

  // A `length` of -1 allows any. Returns the array's own.
  template <typename Type>
  int64_t read_column(nb::handle given, int64_t length, const Type *&field) {
    const Array array = keep_alive(given);
    require(array.ndim() == 1 && (length < 0 || has_shape(array, {length})));
    field = packed_data<Type>(array);
    return static_cast<int64_t>(array.size());
  }

  template <typename Type>
  void read_exclusions(nb::handle given, const Type *&field) {
    require(PyTuple_CheckExact(given.ptr()) && nb::len(given) == 2 && !p.exclusion_offsets);
    read_column(given[0], p.count + 1, p.exclusion_offsets);
    p.exclusion_count = read_column(given[1], -1, field);
  }

  void set_system_count(int64_t count) {
    require(count >= 0 && (p.system_count < 0 || p.system_count == count));
    p.system_count = count;
  }

  void read_keyword(std::string_view name, nb::handle value) {
    if (name == "box") {
      box = value;
    } else if (name == "periodic") {
      periodic = value;
    } else if (name == "radii") {
      const Array radii = keep_alive(value);
      require(has_shape(radii, {p.count}) && radii.dtype() == made.arrays[0].dtype());
      p.radii = radii.data();
      p.radius_stride = stride_of(radii);
    } else if (name == "batch") {
      is_batch = true;
      read_column(value, p.count, p.systems);
    } else if (name == "systems") {
      set_system_count(cast_as<int64_t>(value, false));
    } else if (name == "periodic_axes") {
      set_system_count(read_column(value, -1, p.periodic_axes));
    } else if (name == "owned") {
      const auto owned = cast_as<int64_t>(value, false);
      require(owned >= 0 && owned <= p.count);
      p.ghost_count = p.count - owned;
    } else {
      read_filter(name, value);
    }
  }

  // Any other keyword is not the particles'.
  void read_filter(std::string_view name, nb::handle value) {
    if (name == "ids") read_column(value, p.count, p.ids);
    if (name == "roles") read_column(value, p.count, p.roles);
    if (name == "categories") read_column(value, p.count, p.categories);
    if (name == "masks") read_column(value, p.count, p.masks);
    if (name == "bodies") read_column(value, p.count, p.bodies);
    if (name == "types") read_column(value, p.count, p.types);
    if (name == "exclusions") read_exclusions(value, p.exclusions);
    if (name == "excluded_ids") read_exclusions(value, p.excluded_ids);
    if (name == "exclusion_tags") tag_count = read_column(value, -1, p.exclusion_tags);
  }

  // Takes a length, a length for each axis, or a square matrix.
  void set_box(const double *numbers, size_t count) {
    const auto axes = static_cast<size_t>(p.dimensions);
    for (size_t k = 0; k < axes * axes; ++k) {
      const size_t row = k / axes, column = k % axes;
      made.box[3 * row + column] = count == axes * axes ? numbers[k]
                                   : row == column      ? numbers[row % count]
                                                        : 0;
    }
  }

  void read_box() {
    const int64_t axes = p.dimensions;
    if (PyFloat_CheckExact(box.ptr()) || PyLong_CheckExact(box.ptr())) {
      const auto length = cast_as<double>(box, true);
      set_box(&length, 1);
    } else if (is_batch) {
      const Array boxes = keep_alive(box);
      require(boxes.ndim() == 3 && has_shape(boxes, {boxes.shape_ptr()[0], 3, 3}));
      set_system_count(boxes.shape_ptr()[0]);
      if (boxes.size()) p.boxes = packed_data<double>(boxes);
    } else if (is_list(box)) {
      require(nb::len(box) == static_cast<size_t>(axes) &&
              (PyFloat_Check(box[0].ptr()) || PyLong_Check(box[0].ptr())));
      set_box(cast_as<std::vector<double>>(box, true).data(), static_cast<size_t>(axes));
    } else if (is_numpy(box)) {
      const Array matrix = cast_as<Array>(box, false);
      require(has_shape(matrix, {axes}) || has_shape(matrix, {axes, axes}));
      set_box(packed_data<double>(matrix), matrix.size());
    } else {
      require(device >= 0);
      const Array matrix = keep_alive(box);
      require(has_shape(matrix, {3, 3}) && axes == 3);
      p.box = packed_data<double>(matrix);
      p.box_memory = ABUT_MEMORY_DEVICE;
    }
  }

  uint32_t read_periodic() const {
    if (PyBool_Check(periodic.ptr()))
      return periodic.ptr() == Py_True ? (1U << p.dimensions) - 1 : 0;
    uint32_t axes = 0;
    if (is_numpy(periodic)) {
      const Array flags = cast_as<Array>(periodic, false);
      require(has_shape(flags, {p.dimensions}));
      for (int k = 0; k < p.dimensions; ++k) axes |= uint32_t{packed_data<bool>(flags)[k]} << k;
      return axes;
    }
    require(is_list(periodic) && nb::len(periodic) == static_cast<size_t>(p.dimensions));
    for (int k = 0; k < p.dimensions; ++k) axes |= uint32_t{cast_as<bool>(periodic[k], false)} << k;
    return axes;
  }

  static bool is_numpy(nb::handle given) {
    return std::string_view(Py_TYPE(given.ptr())->tp_name) == "numpy.ndarray";
  }

  nb::handle array_type, exporter, box, periodic;
  int32_t device;
  Particles made;
  abut_particles &p = made.value;
  int64_t tag_count = 0;
  bool is_batch = false;
};

nb::object read_particles(nb::handle positions, const nb::dict &given, nb::handle array_type,
                          nb::handle exporter, int32_t device) {
  try {
    nb::object object = nb::cast(Reader(array_type, exporter, device).read(positions, given));
    Particles &particles = nb::cast<Particles &>(object);
    if (!particles.value.box) particles.value.box = particles.box.data();
    return object;
  } catch (const NeedsConversion &) {
    return nb::none();
  }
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
  const nb::class_<Particles> opaque(module, "Particles");
  module.def("read_particles", read_particles, "positions"_a.none(), "given"_a,
             "array_type"_a.none(), "exporter"_a.none(), "device"_a);

  nb::class_<Reach>(module, "Reach")
      .def("__init__", init_reach, "kind"_a, "cutoff"_a, "margin"_a, "cutoffs"_a);
}
