// abut._native: one method for each C call. abut/_native.pyi describes them.
#include "native.hpp"

using namespace nb::literals;

namespace {

using Ids = nb::ndarray<int64_t, nb::shape<-1, 2>, nb::c_contig, nb::device::cpu>;
using ConstIds = nb::ndarray<const int64_t, nb::shape<-1, 2>, nb::c_contig, nb::device::cpu>;

void translate(const std::exception_ptr &thrown, void *) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Failure &failure) {
    const abut_error &error = failure.error;
    nb::object raised =
        nb::module_::import_("abut._errors")
            .attr("from_status")(abut_status_name(error.status),
                                 static_cast<const char *>(error.message), error.index);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

// ---- Grids ----

void init_grid(Grid *self, int32_t backend, int32_t device, int32_t threads, double cell_size,
               int64_t table_size, bool timed) {
  auto options = sized<abut_grid_options>();
  options.backend = backend;
  options.flags = (device >= 0 ? ABUT_GRID_DEVICE : 0) | (timed ? ABUT_GRID_TIMED : 0);
  options.device = device >= 0 ? device : 0;
  options.threads = threads;
  options.cell_size = cell_size;
  options.table_size = table_size;
  call(abut_grid_create, &options, &(new (self) Grid)->handle);
}

int32_t device_of(const Grid &grid) {
  auto info = sized<abut_grid_info>();
  call(abut_grid_get_info, grid.handle, &info);
  return info.device;
}

void set_stream(Grid &grid, uintptr_t stream, nb::object owner) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): frameworks give their streams as integers
  call(abut_grid_set_stream, grid.handle, reinterpret_cast<void *>(stream));
  grid.stream_owner = std::move(owner);
}

void build(Grid &grid, const Particles &particles, const abut_reach &reach) {
  call(abut_build, grid.handle, &particles.value, &reach);
}

void search(Grid &grid, Result &result, const abut_reach *reach, const Particles *queries,
            int64_t max_pairs, int32_t ghosts) {
  auto options = sized<abut_search_options>();
  options.reach = reach;
  options.queries = queries ? &queries->value : nullptr;
  options.max_pairs = max_pairs;
  options.ghosts = ghosts;
  call(abut_search, grid.handle, &options, result.handle);
  result.stream_owner = grid.stream_owner;
}

bool refresh(Grid &grid, const Particles &particles, Result &result, bool on_host) {
  auto pairs = sized<abut_pairs>();
  call(abut_refresh, grid.handle, &particles.value, result.handle);
  result.stream_owner = grid.stream_owner;
  call(on_host ? abut_result_fetch : abut_result_wait, result.handle, &pairs);
  return pairs.rebuild_due != 0;
}

nb::object order(nb::handle_t<Grid> self) {
  Grid &grid = nb::cast<Grid &>(self);
  auto cells = sized<abut_cells>();
  call(abut_grid_cells, grid.handle, &cells);
  return export_order(cells, {self, device_of(grid)});
}

nb::dict statistics(Grid &grid) {
  const abut_statistic *list = nullptr;
  int32_t count = 0;
  call(abut_grid_statistics, grid.handle, &list, &count);
  nb::dict named;
  for (int32_t n = 0; n < count; n++) named[list[n].name] = list[n].value;
  return named;
}

// ---- Results ----

void init_result(Result *self, Grid &grid, int32_t layout, uint32_t flags, uint32_t fields) {
  new (self) Result;
  self->options = {sizeof self->options, layout, flags, fields, 0};
  self->device = device_of(grid);
  call(abut_result_create, grid.handle, &self->options, &self->handle);
}

nb::dict result_arrays(Result &result, bool on_host, nb::handle owner) {
  auto pairs = sized<abut_pairs>();
  call(on_host ? abut_result_fetch : abut_result_wait, result.handle, &pairs);
  return export_pairs(pairs, result.options, {owner, result.device});
}

// ---- Trackers ----

void init_tracker(Tracker *self, Grid &grid, bool touching) {
  auto options = sized<abut_tracker_options>();
  options.flags = touching ? ABUT_TRACK_TOUCHING : 0;
  call(abut_tracker_create, grid.handle, &options, &(new (self) Tracker)->handle);
}

void track(Tracker &tracker, Grid &grid, const Result &result) {
  call(abut_track, grid.handle, result.handle, tracker.handle);
  tracker.stream_owner = grid.stream_owner;
  tracker.device = result.device;
}

nb::dict tracker_events(nb::handle_t<Tracker> self, bool on_host) {
  Tracker &tracker = nb::cast<Tracker &>(self);
  auto events = sized<abut_events>();
  call(on_host ? abut_tracker_fetch : abut_tracker_wait, tracker.handle, &events);
  return export_events(events, true, {self, tracker.device});
}

void carry(Tracker &tracker, const nb::ndarray<nb::ro, nb::c_contig> &previous,
           const nb::ndarray<nb::c_contig> &current, int64_t row_bytes, int32_t signed_count) {
  auto history = sized<abut_history>();
  history.previous = previous.data();
  history.current = current.data();
  history.row_bytes = row_bytes;
  history.signed_count = signed_count;
  history.type = current.dtype() == nb::dtype<float>() ? ABUT_FLOAT32 : ABUT_FLOAT64;
  call(abut_carry, tracker.handle, &history);
  auto events = sized<abut_events>();
  call(abut_tracker_wait, tracker.handle, &events); // the caller may free `previous` at once
}

void save(Tracker &tracker, const Ids &ids) {
  int64_t count = 0;
  call(abut_tracker_save, tracker.handle, ABUT_MEMORY_HOST, ids.data(),
       static_cast<int64_t>(ids.shape(0)), &count);
}

void restore(Tracker &tracker, const ConstIds &ids) {
  call(abut_tracker_restore, tracker.handle, ABUT_MEMORY_HOST, ids.data(),
       static_cast<int64_t>(ids.shape(0)));
}

// ---- Tickets ----

void init_ticket(Ticket *self, Grid &grid) {
  auto options = sized<abut_ticket_options>();
  options.flags = ABUT_TICKET_OVERLAP;
  call(abut_ticket_create, grid.handle, &options, &(new (self) Ticket)->handle);
}

void read_pairs(Ticket &ticket, const Result &result) {
  call(abut_readback, result.handle, ticket.handle, nullptr, nullptr);
  ticket.stream_owner = result.stream_owner;
  ticket.options = result.options;
}

void read_events(Ticket &ticket, const Tracker &tracker) {
  call(abut_readback_events, tracker.handle, ticket.handle, nullptr, nullptr);
  ticket.stream_owner = tracker.stream_owner;
}

bool ready(Ticket &ticket) {
  int32_t done = 0;
  call(abut_ticket_poll, ticket.handle, &done);
  return done != 0;
}

nb::dict ticket_pairs(Ticket &ticket, nb::handle owner) {
  auto pairs = sized<abut_pairs>();
  call(abut_ticket_pairs, ticket.handle, &pairs);
  return export_pairs(pairs, ticket.options, {owner, -1});
}

nb::dict ticket_events(Ticket &ticket, nb::handle owner) {
  auto events = sized<abut_events>();
  call(abut_ticket_events, ticket.handle, &events);
  return export_events(events, false, {owner, -1});
}

void bind_constants(nb::module_ &module) {
  nb::dict constants;
#define CONSTANT(name) constants[#name] = static_cast<int>(ABUT_##name)
  CONSTANT(BACKEND_AUTO), CONSTANT(BACKEND_CPU), CONSTANT(BACKEND_CUDA);
  CONSTANT(REACH_CUTOFF), CONSTANT(REACH_CONTACT), CONSTANT(REACH_LARGEST), CONSTANT(REACH_GATHER);
  CONSTANT(ROLE_OWNED), CONSTANT(ROLE_GHOST), CONSTANT(ROLE_INACTIVE);
  CONSTANT(GHOSTS_ALWAYS), CONSTANT(GHOSTS_ONCE);
  CONSTANT(LAYOUT_PAIRS), CONSTANT(LAYOUT_CSR), CONSTANT(LAYOUT_COUNTS);
  CONSTANT(LIST_FULL), CONSTANT(LIST_SORTED);
  CONSTANT(FIELD_COUNTS), CONSTANT(FIELD_SHIFT), CONSTANT(FIELD_VECTOR), CONSTANT(FIELD_DISTANCE);
  CONSTANT(FIELD_OVERLAP), CONSTANT(FIELD_TOUCHING), CONSTANT(FIELD_INVOLVED);
#undef CONSTANT
  module.attr("constants") = constants;
}

} // namespace

NB_MODULE(_native, module) {
  // Arrays that outlive the interpreter, as CuPy's and PyTorch's caches may, are no leak of ours.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = abut_version();
  bind_constants(module);
  bind_input(module);

  nb::class_<Grid>(module, "Grid")
      .def("__init__", init_grid, "backend"_a, "device"_a, "threads"_a, "cell_size"_a,
           "table_size"_a, "timed"_a)
      .def("device", device_of)
      .def("set_stream", set_stream, "stream"_a, "owner"_a.none())
      .def("build", build, "particles"_a, "reach"_a)
      .def("search", search, "result"_a, "reach"_a.none(), "queries"_a.none(), "max_pairs"_a,
           "ghosts"_a)
      .def("refresh", refresh, "particles"_a, "result"_a, "on_host"_a)
      .def("order", order)
      .def("statistics", statistics);

  nb::class_<Result>(module, "Result")
      .def("__init__", init_result, "grid"_a, "layout"_a, "flags"_a, "fields"_a)
      .def("arrays", result_arrays, "on_host"_a, "owner"_a);

  nb::class_<Tracker>(module, "Tracker")
      .def("__init__", init_tracker, "grid"_a, "touching"_a)
      .def("track", track, "grid"_a, "result"_a)
      .def("events", tracker_events, "on_host"_a)
      .def("carry", carry, "previous"_a.noconvert(), "current"_a.noconvert(), "row_bytes"_a,
           "signed_count"_a)
      .def("save", save, "ids"_a.noconvert())
      .def("restore", restore, "ids"_a.noconvert());

  nb::class_<Ticket>(module, "Ticket")
      .def("__init__", init_ticket, "grid"_a)
      .def("read_pairs", read_pairs, "result"_a)
      .def("read_events", read_events, "tracker"_a)
      .def("ready", ready)
      .def("pairs", ticket_pairs, "owner"_a)
      .def("events", ticket_events, "owner"_a);
}
