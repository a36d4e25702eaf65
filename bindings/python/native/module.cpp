// Defines the module abut._native, whose classes and methods abut/_native.pyi describes.
#include "native.hpp"

#include <nanobind/stl/vector.h>

#include <utility>

using namespace nb::literals;

namespace {

void translate(const std::exception_ptr &thrown, void *) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Failure &failure) {
    const abut_error &error = failure.error;
    enter_python([&] { // If any of these calls fails, its own exception is raised instead.
      PyObject *errors = PyImport_ImportModule("abut._errors");
      if (!errors) return;
      PyObject *raised = PyObject_CallMethod(
          errors, "from_status", "ssLL", abut_status_name(error.status),
          static_cast<const char *>(error.message), static_cast<long long>(error.index),
          static_cast<long long>(error.needed));
      Py_DECREF(errors);
      if (!raised) return;
      PyErr_SetObject(reinterpret_cast<PyObject *>(Py_TYPE(raised)), raised);
      Py_DECREF(raised);
    });
  }
}

// ---- Grids ----

// Calls a function of a grid as `call` does, but lets Ctrl-C stop it.
template <typename Function, typename... Arguments>
void call_interruptibly(Function function, Grid &grid, bool on_main_thread,
                        Arguments... arguments) {
  if (!on_main_thread || grid.device >= 0) return call(function, grid.handle, arguments...);
  abut_error error;
  auto work = [&] { return function(grid.handle, arguments..., &error); };
  if (run_interruptibly(grid.cancel, std::ref(work)) != ABUT_OK) throw Failure{error};
}

void init_grid(Grid *self, int32_t backend, int32_t device, int32_t threads, double cell_size,
               int64_t table_size, bool timed, nb::object stream, nb::object built,
               nb::object allocate) {
  auto options = sized_struct<abut_grid_options>();
  options.backend = backend;
  options.flags = (device >= 0 ? ABUT_GRID_DEVICE : 0) | (timed ? ABUT_GRID_TIMED : 0);
  options.device = device >= 0 ? device : 0;
  options.threads = threads;
  options.cell_size = cell_size;
  options.table_size = table_size;
  construct(self, [&] {
    auto info = sized_struct<abut_grid_info>();
    options.cancel = &self->cancel;
    if (!allocate.is_none()) {
      self->allocator = std::make_shared<Allocator>(std::move(allocate));
      options.device_allocator = &self->allocator->value;
    }
    call(abut_grid_create, &options, &self->handle);
    call(abut_grid_get_info, self->handle, &info);
    self->device = info.device;
    self->stream = std::move(stream);
    self->built = std::move(built);
  });
}

nb::object locked(Grid &grid, nb::handle work) {
  if (grid.lock.held_by_this_thread())
    throw Failure{{ABUT_ERROR_ARGUMENT, 0, -1, 0, 0,
                   "this thread is already in a call on the grid; a signal handler must not use "
                   "the grid or its trackers"}};
  return grid.lock.run(work);
}

void set_stream(Grid &grid, uintptr_t address, nb::object stream) {
  if (address != grid.stream_address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): frameworks give their streams as integers
    call(abut_grid_set_stream, grid.handle, reinterpret_cast<void *>(address));
    grid.results->clear();
  }
  grid.stream_address = address;
  grid.stream = std::move(stream);
}

// Runs `work`, a call that builds the grid, and records that build.
template <typename Work>
void record_build(Grid &grid, const Particles &particles, nb::object built, Work work) {
  grid.count = -1;
  grid.reorder = nb::none();
  work();
  grid.count = particles.value.count;
  grid.systems = particles.value.system_count;
  grid.periodic = particles.value.periodic || particles.value.periodic_axes;
  grid.built = std::move(built);
}

void build(Grid &grid, const Particles &particles, const Reach &reach, nb::object built) {
  record_build(grid, particles, std::move(built),
               [&] { call(abut_build, grid.handle, &particles.value, &reach.value); });
}

// This always rebuilds. The library might keep the list in the latest update's result, with entries
// for particles that have been removed, so that result is replaced if the pool has returned it.
void update(Grid &grid, const Particles &particles, const Reach &reach, nb::object built,
            Result &result, Tracker *tracker, int64_t max_pairs, int32_t ghosts,
            bool on_main_thread) {
  auto options = sized_struct<abut_search_options>();
  options.max_pairs = max_pairs;
  options.ghosts = ghosts;
  abut_result *&list = result.pooled->handle;
  if (list == grid.updated) {
    ResultHandle replaced;
    replaced.handle = std::exchange(list, nullptr);
    call(abut_result_create, grid.handle, &result.options, &list);
  }
  grid.updated = list;
  auto work = [&] {
    call_interruptibly(abut_update, grid, on_main_thread, &particles.value, &reach.value, &options,
                       list, tracker ? tracker->handle : nullptr);
  };
  record_build(grid, particles, std::move(built), [&] {
    if (!tracker) return work();
    tracker->move_to_stream(grid.stream, work);
    call(abut_tracker_save, tracker->handle, ABUT_MEMORY_HOST, nullptr, 0, &tracker->slots);
  });
}

// The Python half has checked that each array has an element for each particle.
void reorder(Grid &grid, const std::vector<nb::ndarray<uint8_t, nb::c_contig>> &arrays,
             nb::object record) {
  std::vector<abut_particle_array> described;
  described.reserve(arrays.size());
  for (const auto &array : arrays)
    described.push_back({array.data(), static_cast<int64_t>(array.size()) / grid.count});
  call(abut_reorder, grid.handle, described.data(), static_cast<int32_t>(described.size()));
  grid.reorder = std::move(record);
}

void search(Grid &grid, Result &result, const Reach *reach, const Particles *queries,
            int64_t max_pairs, int32_t ghosts, bool on_main_thread) {
  auto options = sized_struct<abut_search_options>();
  options.reach = reach ? &reach->value : nullptr;
  options.queries = queries ? &queries->value : nullptr;
  options.max_pairs = max_pairs;
  options.ghosts = ghosts;
  result.systems = grid.systems;
  // So small a search ends within a millisecond, and catching Ctrl-C would cost it two system
  // calls.
  const bool is_brief = grid.count <= 256 && !grid.periodic && !queries;
  call_interruptibly(abut_search, grid, on_main_thread && !is_brief, &options,
                     result.pooled->handle);
}

bool refresh(Grid &grid, const Particles &particles, Result &result, bool on_host) {
  auto pairs = sized_struct<abut_pairs>();
  abut_result *list = result.pooled->handle;
  result.pooled->move_to_stream(grid.stream,
                                [&] { call(abut_refresh, grid.handle, &particles.value, list); });
  call(on_host ? abut_result_fetch : abut_result_wait, list, &pairs);
  return pairs.rebuild_due != 0;
}

nb::object order(nb::handle_t<Grid> self) {
  Grid &grid = nb::cast<Grid &>(self);
  auto cells = sized_struct<abut_cells>();
  call(abut_grid_cells, grid.handle, &cells);
  return export_order(cells, {self, grid.device});
}

nb::dict statistics(Grid &grid, bool on_main_thread) {
  const abut_statistic *list = nullptr;
  int32_t count = 0;
  call_interruptibly(abut_grid_statistics, grid, on_main_thread, &list, &count);
  nb::dict named;
  for (int32_t n = 0; n < count; n++) named[list[n].name] = list[n].value;
  return named;
}

// ---- Results ----

void init_result(Result *self, Grid &grid, int32_t layout, uint32_t flags, uint32_t fields,
                 int32_t width, int32_t filler) {
  auto create = [&] {
    self->pooled->allocator = grid.allocator;
    if (!self->pooled->handle)
      call(abut_result_create, grid.handle, &self->options, &self->pooled->handle);
    self->pooled->stream = grid.stream;
  };
  construct(
      self, create, grid,
      abut_result_options{sizeof(abut_result_options), layout, flags, fields, 0, width, filler});
}

nb::dict result_arrays(nb::handle_t<Result> self, bool on_host) {
  Result &result = nb::cast<Result &>(self);
  auto pairs = sized_struct<abut_pairs>();
  call(on_host ? abut_result_fetch : abut_result_wait, result.pooled->handle, &pairs);
  result.count = pairs.count;
  return export_pairs(pairs, result.options, result.systems, {self, result.device});
}

// ---- Reserved handles ----

void reserve(Grid &grid, const Particles &particles, const Reach &reach, Result &result) {
  call(abut_grid_reserve, grid.handle, &particles.value, &reach.value);
  call(abut_result_reserve, grid.handle, nullptr, nullptr, result.pooled->handle);
}

// Enqueues a build and a search on reserved handles. Returns views of the rows, and of the
// summary's status and the width that they need.
nb::dict enqueue(Grid &grid, const Particles &particles, const Reach &reach,
                 nb::handle_t<Result> list) {
  Result &result = nb::cast<Result &>(list);
  auto pairs = sized_struct<abut_pairs>();
  call(abut_build, grid.handle, &particles.value, &reach.value);
  try {
    call(abut_search, grid.handle, nullptr, result.pooled->handle);
  } catch (const Failure &failure) { // The CPU reports at once what a device leaves in the summary.
    if (failure.error.status != ABUT_ERROR_CAPACITY || !failure.error.needed) throw;
  }
  call(abut_result_view, result.pooled->handle, &pairs);
  nb::dict arrays = export_pairs(pairs, result.options, 0, {list, result.device});
  export_summary(pairs, arrays, {list, result.device});
  return arrays;
}

void check(Result &result) {
  auto pairs = sized_struct<abut_pairs>();
  try {
    call(abut_result_wait, result.pooled->handle, &pairs);
  } catch (const Failure &) {
    call(abut_result_clear, result.pooled->handle);
    throw;
  }
}

// ---- Tickets ----

void init_ticket(Ticket *self, Grid &grid, bool for_events) {
  auto options = sized_struct<abut_ticket_options>();
  options.flags = ABUT_TICKET_OVERLAP;
  auto create = [&] {
    if (!self->pooled->handle)
      call(abut_ticket_create, grid.handle, &options, &self->pooled->handle);
  };
  construct(self, create, grid, for_events);
}

void read_pairs(Ticket &ticket, const Result &result) {
  call(abut_readback, result.pooled->handle, ticket.pooled->handle, nullptr, nullptr);
  ticket.pooled->stream = result.pooled->stream;
  ticket.options = result.options;
  ticket.systems = result.systems;
}

void read_events(Ticket &ticket, const Tracker &tracker) {
  call(abut_readback_events, tracker.handle, ticket.pooled->handle, nullptr, nullptr);
  ticket.pooled->stream = tracker.stream;
}

bool ready(Ticket &ticket) {
  int32_t done = 0;
  call(abut_ticket_poll, ticket.pooled->handle, &done);
  return done != 0;
}

nb::dict ticket_pairs(nb::handle_t<Ticket> self) {
  Ticket &ticket = nb::cast<Ticket &>(self);
  auto pairs = sized_struct<abut_pairs>();
  call(abut_ticket_pairs, ticket.pooled->handle, &pairs);
  return export_pairs(pairs, ticket.options, ticket.systems, {self, -1});
}

nb::dict ticket_events(nb::handle_t<Ticket> self) {
  auto events = sized_struct<abut_events>();
  call(abut_ticket_events, nb::cast<Ticket &>(self).pooled->handle, &events);
  return export_events(events, false, {self, -1});
}

void bind_constants(nb::module_ &module) {
  nb::dict constants;
#define CONSTANT(name) constants[#name] = static_cast<int>(ABUT_##name)
  CONSTANT(BACKEND_AUTO), CONSTANT(BACKEND_CPU), CONSTANT(BACKEND_CUDA);
  CONSTANT(REACH_CUTOFF), CONSTANT(REACH_CONTACT), CONSTANT(REACH_LARGEST), CONSTANT(REACH_GATHER),
      CONSTANT(REACH_TYPES), CONSTANT(REACH_NEAREST);
  CONSTANT(ROLE_OWNED), CONSTANT(ROLE_GHOST), CONSTANT(ROLE_INACTIVE);
  CONSTANT(GHOSTS_ALWAYS), CONSTANT(GHOSTS_ONCE);
  CONSTANT(LAYOUT_PAIRS), CONSTANT(LAYOUT_CSR), CONSTANT(LAYOUT_COUNTS), CONSTANT(LAYOUT_PADDED);
  CONSTANT(LAYOUT_WALL_CONTACTS), CONSTANT(LAYOUT_NEAR_WALLS);
  CONSTANT(WALL_MESH), CONSTANT(WALL_PLANE), CONSTANT(WALL_CYLINDER);
  CONSTANT(LIST_FULL), CONSTANT(LIST_SORTED), CONSTANT(LIST_COLUMN_MAJOR);
  CONSTANT(FIELD_COUNTS), CONSTANT(FIELD_SHIFT), CONSTANT(FIELD_VECTOR), CONSTANT(FIELD_DISTANCE);
  CONSTANT(FIELD_OVERLAP), CONSTANT(FIELD_TOUCHING), CONSTANT(FIELD_INVOLVED), CONSTANT(FIELD_TAG);
  CONSTANT(FIELD_VECTOR32), CONSTANT(FIELD_DISTANCE32), CONSTANT(FIELD_OVERLAP32);
  CONSTANT(FIELD_BARYCENTRIC), CONSTANT(FIELD_LOCAL_POINT);
  CONSTANT(TRACK_TOUCHING), CONSTANT(TRACK_UPDATES), CONSTANT(TRACK_REPORTED),
      CONSTANT(TRACK_WALLS);
  CONSTANT(FLOAT32), CONSTANT(FLOAT64);
#undef CONSTANT
  module.attr("constants") = constants;
}

} // namespace

NB_MODULE(_native, module) {
  // Arrays that outlive the interpreter, as CuPy's and PyTorch's caches may, are no leak of ours.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = abut_version();
  prepare_interrupts();
  bind_constants(module);
  bind_input(module);

  nb::class_<Grid>(module, "Grid")
      .def("__init__", init_grid, "backend"_a, "device"_a, "threads"_a, "cell_size"_a,
           "table_size"_a, "timed"_a, "stream"_a, "built"_a, "allocate"_a.none())
      .def_ro("device", &Grid::device)
      .def_ro("stream", &Grid::stream)
      .def_ro("built", &Grid::built)
      .def_ro("count", &Grid::count)
      .def_ro("latest_reorder", &Grid::reorder)
      .def("locked", locked, "work"_a)
      .def("set_stream", set_stream, "address"_a, "stream"_a)
      .def("build", build, "particles"_a, "reach"_a, "built"_a)
      .def("search", search, "result"_a, "reach"_a.none(), "queries"_a.none(), "max_pairs"_a,
           "ghosts"_a, "on_main_thread"_a)
      .def("refresh", refresh, "particles"_a, "result"_a, "on_host"_a)
      .def("update", update, "particles"_a, "reach"_a, "built"_a, "result"_a, "tracker"_a.none(),
           "max_pairs"_a, "ghosts"_a, "on_main_thread"_a)
      .def("reorder", reorder, "arrays"_a.noconvert(), "record"_a)
      .def("reserve", reserve, "particles"_a, "reach"_a, "result"_a)
      .def("enqueue", enqueue, "particles"_a, "reach"_a, "result"_a)
      .def("order", order)
      .def("statistics", statistics, "on_main_thread"_a);

  nb::class_<Result>(module, "Result")
      .def("__init__", init_result, "grid"_a, "layout"_a, "flags"_a, "fields"_a, "width"_a,
           "filler"_a)
      .def_prop_ro("stream", [](const Result &result) { return result.pooled->stream; })
      .def(
          "is_from",
          [](const Result &result, const Grid &grid) {
            return result.pooled.is_from(grid.results);
          },
          "grid"_a)
      .def("check", check)
      .def("arrays", result_arrays, "on_host"_a);

  bind_tracker(module);
  bind_walls(module);

  nb::class_<Ticket>(module, "Ticket")
      .def("__init__", init_ticket, "grid"_a, "for_events"_a)
      .def("read_pairs", read_pairs, "result"_a)
      .def("read_events", read_events, "tracker"_a)
      .def("ready", ready)
      .def("pairs", ticket_pairs)
      .def("events", ticket_events);
}
