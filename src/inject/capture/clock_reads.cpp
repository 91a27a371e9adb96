#include "capture/clock_reads.hpp"

#include "capture/native_stack.hpp"
#include "capture/real_clock.hpp"
#include "capture/recorder.hpp"
#include "capture/thread_log.hpp"

namespace gpudiag::capture {
namespace {

bool measures_elapsed_time(clockid_t clock) {
  return clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID && clock != CLOCK_THREAD_CPUTIME_ID;
}

void on_python_read(Nanos time) {
  // Without the GIL, this is the interpreter timing its own wait for it.
  if (!holds_python_lock()) return;
  ThreadLog* log = this_thread_log();
  if (log == nullptr) return;
  ThreadState& thread = log->state;
  const Frame innermost = innermost_python_frame(thread.python_frames);
  const std::string_view file = recorder.strings[innermost.file];
  if (innermost.user_code || file == "<timeit-src>") {
    log->push_clock_read({time, thread.id, python_stack(thread.python_frames)});
  }
}

void on_native_read(Nanos time) {
  const StackId stack = native_stack_of_direct_call();
  if (stack == 0) return;
  if (ThreadLog* log = this_thread_log()) log->push_clock_read({time, log->state.id, stack});
}

}  // namespace

void on_clock_read(clockid_t clock, const void* caller) noexcept {
  if (!recorder.active.load(std::memory_order_relaxed) || !measures_elapsed_time(clock)) return;
  const InsideTracer inside;
  if (inside.nested()) return;
  // The driver reads the clock millions of times, so this test comes before any other work.
  const ModuleRole role = role_of(caller);
  if (role == ModuleRole::Library || role == ModuleRole::Tracer) return;
  const Nanos time = now();
  if (!recorder.records_at(time)) return;
  if (role == ModuleRole::Python) {
    on_python_read(time);
  } else {
    on_native_read(time);
  }
}

}  // namespace gpudiag::capture
