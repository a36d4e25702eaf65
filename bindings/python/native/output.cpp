// Exports the library's arrays to Python without a copy, as objects that any DLPack consumer
// accepts.
#include "native.hpp"

namespace {

// An empty array may have no address, which not every consumer accepts. It is exported as host
// memory instead, and the Python half moves it to the device.
template <typename Type>
nb::object export_shaped(const Type *data, const std::vector<size_t> &shape, int32_t memory,
                         ArrayOwner owner) {
  static Type placeholder;
  const bool is_empty = shape[0] == 0 || (shape.size() > 1 && shape[1] == 0);
  const bool on_device = memory == ABUT_MEMORY_DEVICE && !is_empty;
  nb::ndarray<nb::array_api> array(is_empty ? &placeholder : const_cast<Type *>(data), shape.size(),
                                   shape.data(), owner.object, nullptr, nb::dtype<Type>(),
                                   on_device ? nb::device::cuda::value : nb::device::cpu::value,
                                   on_device ? owner.device : 0);
  return nb::cast(array, nb::rv_policy::reference);
}

// A `width` of 0 gives one dimension.
template <typename Type>
nb::object export_array(const Type *data, int64_t rows, size_t width, int32_t memory,
                        ArrayOwner owner) {
  std::vector<size_t> shape = {static_cast<size_t>(rows)};
  if (width) shape.push_back(width);
  return export_shaped(data, shape, memory, owner);
}

// Returns the shape of an array that has one number for each slot of a list.
std::vector<size_t> shape_of_slots(const abut_pairs &pairs, const abut_result_options &options) {
  const auto rows = static_cast<size_t>(pairs.rows), width = static_cast<size_t>(options.width);
  if (!width) return {static_cast<size_t>(pairs.count)};
  if (options.flags & ABUT_LIST_COLUMN_MAJOR) return {width, rows};
  return {rows, width};
}

} // namespace

nb::dict export_pairs(const abut_pairs &pairs, const abut_result_options &options, int64_t systems,
                      ArrayOwner owner) {
  const int32_t layout = options.layout;
  const uint32_t fields = options.fields;
  nb::dict arrays;
  auto add = [&](bool wanted, const char *name, const auto *data, int64_t length) {
    if (wanted) arrays[name] = export_array(data, length, 0, pairs.memory, owner);
  };
  auto add_slots = [&](bool wanted, const char *name, const auto *data, bool is_vector = false) {
    if (!wanted) return;
    std::vector<size_t> shape = shape_of_slots(pairs, options);
    if (is_vector) shape.push_back(3);
    arrays[name] = export_shaped(data, shape, pairs.memory, owner);
  };
  bool counts = layout == ABUT_LAYOUT_COUNTS || fields & (ABUT_FIELD_COUNTS | ABUT_FIELD_INVOLVED);
  add(layout == ABUT_LAYOUT_CSR, "offsets", pairs.offsets, pairs.rows + 1);
  add(layout == ABUT_LAYOUT_PADDED, "lengths", pairs.lengths, pairs.rows);
  add(pairs.system_offsets, "system_offsets", pairs.system_offsets, systems + 1);
  add(counts, "counts", pairs.counts, pairs.rows);
  add(fields & ABUT_FIELD_INVOLVED, "involved", pairs.involved, pairs.involved_count);
  const bool of_walls = layout == ABUT_LAYOUT_WALL_CONTACTS || layout == ABUT_LAYOUT_NEAR_WALLS;
  add_slots(layout == ABUT_LAYOUT_PAIRS || of_walls, "i", pairs.i);
  add_slots(layout != ABUT_LAYOUT_COUNTS && !of_walls, "j", pairs.j);
  add_slots(of_walls, "wall", pairs.wall);
  add_slots(of_walls, "triangle", pairs.triangle);
  add_slots(of_walls, "point", pairs.point, true);
  add_slots(of_walls, "normal", pairs.normal, true);
  add_slots(fields & ABUT_FIELD_BARYCENTRIC, "barycentric", pairs.barycentric, true);
  add_slots(fields & ABUT_FIELD_LOCAL_POINT, "local_point", pairs.local_point, true);
  add_slots(fields & ABUT_FIELD_SHIFT, "shift", pairs.shift, true);
  add_slots(fields & ABUT_FIELD_VECTOR, "vector", pairs.vector, true);
  add_slots(fields & ABUT_FIELD_VECTOR32, "vector", pairs.vector32, true);
  add_slots(fields & ABUT_FIELD_DISTANCE, "distance", pairs.distance);
  add_slots(fields & ABUT_FIELD_DISTANCE32, "distance", pairs.distance32);
  add_slots(fields & ABUT_FIELD_OVERLAP || of_walls, "overlap", pairs.overlap);
  add_slots(fields & ABUT_FIELD_OVERLAP32, "overlap", pairs.overlap32);
  add_slots(fields & ABUT_FIELD_TOUCHING, "touching",
            reinterpret_cast<const bool *>(pairs.touching));
  add_slots(fields & ABUT_FIELD_TAG, "tag", pairs.tag);
  return arrays;
}

void export_summary(const abut_pairs &pairs, nb::dict &arrays, ArrayOwner owner) {
  arrays["status"] = export_array(&pairs.summary->status, 1, 0, pairs.memory, owner);
  arrays["needed"] = export_array(&pairs.summary->needed, 1, 0, pairs.memory, owner);
}

nb::dict export_events(const abut_events &events, bool with_slots, ArrayOwner owner) {
  nb::dict arrays;
  auto add = [&](const char *name, const auto *data, int64_t rows, size_t width = 0) {
    arrays[name] = export_array(data, rows, width, events.memory, owner);
  };
  add("begun", events.begun, events.begun_count);
  add("begun_ids", events.begun_ids, events.begun_count, 2);
  add("ended", events.ended, events.ended_count);
  add("ended_ids", events.ended_ids, events.ended_count, 2);
  if (!with_slots) return arrays;
  add("previous", events.previous, events.count);
  add("sign", events.sign, events.count);
  return arrays;
}

// The rows may be the tracker's own, or any others of the same shape on its device.
nb::object export_history(const void *rows, const Tracker &tracker, nb::handle owner) {
  const int32_t memory = tracker.device < 0 ? ABUT_MEMORY_HOST : ABUT_MEMORY_DEVICE;
  auto export_as = [&](const auto *numbers) {
    const size_t width = static_cast<size_t>(tracker.options.row_bytes) / sizeof *numbers;
    return export_array(numbers, tracker.slots, width, memory, {owner, tracker.device});
  };
  return tracker.options.type == ABUT_FLOAT32 ? export_as(static_cast<const float *>(rows))
                                              : export_as(static_cast<const double *>(rows));
}

nb::object export_contacts(const abut_events &events, int64_t slots, ArrayOwner owner) {
  return export_array(reinterpret_cast<const bool *>(events.contacts), slots, 0, events.memory,
                      owner);
}

nb::object export_order(const abut_cells &cells, ArrayOwner owner) {
  return export_array(cells.order, cells.count, 0,
                      owner.device < 0 ? ABUT_MEMORY_HOST : ABUT_MEMORY_DEVICE, owner);
}
