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

void *allocate(void *user, int64_t bytes) {
  auto &allocator = *static_cast<Allocator *>(user);
  void *address = nullptr;
  with_python([&] {
    PyObject *made =
        PyObject_CallFunction(allocator.allocate.ptr(), "L", static_cast<long long>(bytes));
    if (made && !PyDict_SetItem(allocator.blocks.ptr(), PyTuple_GetItem(made, 0), made))
      address = PyLong_AsVoidPtr(PyTuple_GetItem(made, 0));
    Py_XDECREF(made);
    // The library will report that memory has run out, so Ctrl-C must arrive again afterwards.
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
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
