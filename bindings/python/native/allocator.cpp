// Lets the library take its device memory from CuPy or PyTorch. It calls these functions without
// the GIL, and perhaps while the last array of a list is being freed.
#include "native.hpp"

namespace {

// Runs `work` with the GIL, and keeps any exception that is being raised.
template <typename Work>
void with_python(Work work) {
  const PyGILState_STATE state = enter_python(PyGILState_Ensure);
  {
    nb::error_scope raised;
    enter_python(work);
  }
  PyGILState_Release(state);
}

// The library will only report that memory has run out. So an exception that asks the program to
// stop, as Ctrl-C or a signal handler's sys.exit does, is raised again when Python code next runs.
void raise_again_later() {
  const auto restore = [](void *saved) {
    std::unique_ptr<nb::python_error>(static_cast<nb::python_error *>(saved))->restore();
    return -1;
  };
  auto *saved = new nb::python_error;
  if (Py_AddPendingCall(restore, saved)) delete saved;
}

void *allocate(void *user, int64_t bytes) {
  auto &allocator = *static_cast<Allocator *>(user);
  void *address = nullptr;
  with_python([&] {
    PyObject *made =
        PyObject_CallFunction(allocator.allocate.ptr(), "L", static_cast<long long>(bytes));
    if (made && !PyDict_SetItem(allocator.blocks.ptr(), PyTuple_GetItem(made, 0), made))
      address = PyLong_AsVoidPtr(PyTuple_GetItem(made, 0));
    Py_XDECREF(made);
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) raise_again_later();
  });
  return address;
}

void release(void *user, void *address, int64_t) {
  with_python([&] {
    PyObject *key = PyLong_FromVoidPtr(address);
    if (key) PyDict_DelItem(static_cast<Allocator *>(user)->blocks.ptr(), key);
    Py_XDECREF(key);
  });
}

} // namespace

Allocator::Allocator(nb::object function)
    : allocate(std::move(function)),
      value{sizeof value, ::allocate, release, this, ABUT_ALLOCATOR_STREAM_ORDERED, 0} {}
