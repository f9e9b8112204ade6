// How native calls get along with the interpreter: its lock, its signals, its exit and its errors.
//
// Workers never touch Python. Whatever they read is kept alive by a thread that waits for them, or
// by an object that cancels and waits when it is destroyed.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <optional>
#include <string_view>

#include "weft/sched/request.hpp"

namespace binding {

namespace nb = nanobind;

/// The one thread that gets signals, and that runs the interpreter's exit.
inline std::atomic<unsigned long> main_thread{0};
inline std::atomic<bool> is_exiting{false};

inline bool is_main_thread() noexcept {
  return PyThread_get_thread_ident() == main_thread.load(std::memory_order_relaxed);
}

/// Releases the interpreter's lock for its lifetime.
///
/// Once the interpreter exits, a daemon thread that wants the lock back stays here for ever. Python
/// would end it by unwinding its stack, which aborts the process at the first `noexcept`.
class Unlocked {
 public:
  Unlocked() noexcept : state_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

  ~Unlocked() {
    try {
      if (!is_exiting.load(std::memory_order_relaxed) || is_main_thread()) {
        PyEval_RestoreThread(state_);
        return;
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): the exit began while this waited for the lock.
      for (;;) pause();
    }
    for (;;) pause();
  }

 private:
  PyThreadState* state_;
};

/// Calls `wait(timeout)` without the lock until it returns true. Throws what a signal handler
/// raises.
template <class Wait>
void wait_interruptibly(const Wait& wait) {
  constexpr std::chrono::milliseconds between_looks(20);
  const weft::Duration timeout =
      is_main_thread() ? weft::Duration(between_looks) : weft::Duration::max();
  for (;;) {
    {
      const Unlocked unlocked;
      if (wait(timeout)) return;
    }
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

/// Waits for the request. If a signal handler raises, it cancels the request first.
inline void finish(const weft::Request& request) {
  try {
    wait_interruptibly([&](weft::Duration timeout) { return request.wait_for(timeout); });
  } catch (const nb::python_error&) {
    const Unlocked unlocked;
    request.cancel();
    request.wait();
    throw;
  }
}

/// Text from a file need not be UTF-8. Bytes that are not come back as they were when it is
/// encoded.
inline nb::str text_of(std::string_view bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape");
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

/// Makes the exception of weft/_errors.py for that kind of failure the current one.
inline void set_error(std::string_view kind, std::string_view message) {
  const nb::object type = nb::module_::import_("weft._errors").attr("BY_KIND")[text_of(kind)];
  PyErr_SetObject(type.ptr(), text_of(message).ptr());
}

inline void raise_unless_ok(const weft::Status& status) {
  if (status.ok()) return;
  set_error(to_string(status.code()), status.message());
  throw nb::python_error();
}

inline weft::Duration duration_of(std::optional<double> seconds) {
  constexpr double as_good_as_never = 1e9;
  if (seconds && !(*seconds >= 0)) throw nb::value_error("a timeout cannot be negative");
  if (!seconds || *seconds > as_good_as_never) return weft::Duration::max();
  return std::chrono::ceil<weft::Duration>(std::chrono::duration<double>(*seconds));
}

}  // namespace binding
