// The compiled half of the Python package wraps the C handles, and passes arrays through DLPack.
// The Python half converts arguments and picks streams. An exception can stop Python code at any
// point, so all that must agree with a handle is kept here, and changes in the same call as it.
#pragma once

#include "gil.hpp"
#include "lock.hpp"
#include "pool.hpp"

#include <abut/abut.h>
#include <nanobind/ndarray.h>

#include <array>
#include <functional>
#include <memory>
#include <vector>

// A failed call throws this, and module.cpp turns it into the package's exceptions.
struct Failure {
  abut_error error;
};

// Calls a library function, without the GIL.
template <typename Function, typename... Arguments>
void call(Function function, Arguments... arguments) {
  abut_error error;
  WithoutGil released;
  if (function(arguments..., &error) != ABUT_OK) throw Failure{error};
}

template <typename Struct>
Struct sized_struct() {
  Struct made{};
  made.size = sizeof made;
  return made;
}

// Constructs an object and then creates its handle. Nanobind does not destroy an object whose
// __init__ has failed, so this does.
template <typename Type, typename Create, typename... Arguments>
void construct(Type *self, Create create, const Arguments &...arguments) {
  new (self) Type(arguments...);
  try {
    create();
  } catch (...) {
    std::destroy_at(self);
    throw;
  }
}

// ---- allocator.cpp ----

// Gives the library device memory from a function that takes a size, and returns an address and an
// object that owns it.
struct Allocator {
  nb::object allocate;
  nb::dict blocks; // These are the function's results, by address.
  abut_allocator value;

  explicit Allocator(nb::object function);
};

// ---- Handles ----

// Holds a C handle and its Python `Stream`. That object keeps the CUDA stream alive, which must
// outlive the handle's work.
template <typename Type, void (*destroy)(Type *)>
struct Handle {
  Type *handle = nullptr;
  nb::object stream;
  std::shared_ptr<Allocator> allocator; // It is null unless a framework gives the memory.

  Handle() = default;
  Handle(const Handle &) = delete;
  Handle &operator=(const Handle &) = delete;
  ~Handle() {
    WithoutGil released;
    destroy(handle);
  }

  // Runs `work`, a call that moves the handle to the stream `next`.
  template <typename Work>
  void move_to_stream(const nb::object &next, Work work) {
    if (attempted_streams.empty() || !attempted_streams.back().is(next))
      attempted_streams.push_back(next);
    work();
    stream = next;
    attempted_streams.clear();
  }

private:
  std::vector<nb::object>
      attempted_streams; // A call that failed may have left the handle on any of these.
};

using ResultHandle = Handle<abut_result, abut_result_destroy>;
using TicketHandle = Handle<abut_ticket, abut_ticket_destroy>;

struct Grid : Handle<abut_grid, abut_grid_destroy> {
  int32_t device = -1;
  volatile int32_t cancel = 0;
  uintptr_t stream_address = 0;
  nb::object built;                // This is the Python half's record of the latest build.
  nb::object reorder = nb::none(); // This is its record of the latest reorder since.
  int64_t count = -1;              // This counts the build's particles; it is -1 after a failure.
  int64_t systems = 0;             // This counts those of a batch.
  bool periodic = false;           // The build has a periodic axis, or may have.
  const abut_result *updated = nullptr; // The latest update's result is only compared.
  Lock lock;                            // The lock guards the grid, its results and its trackers.
  std::shared_ptr<Pool<ResultHandle>> results = std::make_shared<Pool<ResultHandle>>();
  std::shared_ptr<Pool<TicketHandle>> tickets = std::make_shared<Pool<TicketHandle>>();
};

struct Result {
  Pooled<ResultHandle> pooled;
  abut_result_options options;
  int32_t device;
  int64_t count = 0; // The number of entries is set when the arrays are exported.
  int64_t systems = 0;

  // The pool's key includes the stream. The caller's kernels may still be reading an idle result,
  // and only work on the same stream waits for them.
  Result(const Grid &grid, const abut_result_options &wanted)
      : pooled(grid.results, {static_cast<uint64_t>(wanted.layout), wanted.flags, wanted.fields,
                              static_cast<uint64_t>(wanted.width),
                              static_cast<uint64_t>(wanted.filler), grid.stream_address}),
        options(wanted), device(grid.device) {}
};

struct Tracker : Handle<abut_tracker, abut_tracker_destroy> {
  abut_tracker_options options = sized_struct<abut_tracker_options>();
  int32_t device = -1;
  int64_t slots = 0, slots_before = 0;
  nb::object update = nb::none(); // This is the record of the call that made the events.
};

struct Ticket {
  Pooled<TicketHandle> pooled;
  abut_result_options options = {}; // These are the options of the result that was read back.
  int64_t systems = 0;

  Ticket(const Grid &grid, bool for_events) : pooled(grid.tickets, {for_events}) {}
};

// ---- input.cpp ----

// Holds an abut_particles, and keeps its arrays alive.
struct Particles {
  abut_particles value = sized_struct<abut_particles>();
  std::array<double, 9> box = {};
  std::vector<nb::ndarray<nb::ro>> arrays;
};

// Holds an abut_reach, and keeps its table of cutoffs alive.
struct Reach {
  abut_reach value = sized_struct<abut_reach>();
  std::vector<double> cutoffs;
};

void bind_input(nb::module_ &module);

template <typename Array>
int32_t memory_of(const Array &array) {
  return array.device_type() == nb::device::cpu::value ? ABUT_MEMORY_HOST : ABUT_MEMORY_DEVICE;
}

// ---- tracker.cpp ----

void bind_tracker(nb::module_ &module);

// ---- walls.cpp ----

void bind_walls(nb::module_ &module);

// ---- interrupt.cpp ----

void prepare_interrupts();

// Runs `work`, which stops when `flag` is set, without the GIL. It throws what a handler of SIGINT
// raises meanwhile. Only Python's main thread may call it.
abut_status run_interruptibly(volatile int32_t &flag, const std::function<abut_status()> &work);

// ---- output.cpp ----

// Names the object that must live as long as any exported array, and the device that holds them.
struct ArrayOwner {
  nb::handle object;
  int32_t device;
};

nb::dict export_pairs(const abut_pairs &pairs, const abut_result_options &options, int64_t systems,
                      ArrayOwner owner);
void export_summary(const abut_pairs &pairs, nb::dict &arrays, ArrayOwner owner);
nb::dict export_events(const abut_events &events, bool with_slots, ArrayOwner owner);
nb::object export_history(const void *rows, const Tracker &tracker, nb::handle owner);
nb::object export_contacts(const abut_events &events, int64_t slots, ArrayOwner owner);
nb::object export_order(const abut_cells &cells, ArrayOwner owner);
