#pragma once

namespace gpudiag::capture {

/// Starts CUPTI and the thread that writes this process's file until the process exits.
void start_session() noexcept;

/// Has the events so far written at once, and waits a moment for that.
void wait_until_written() noexcept;

/// Completes the file if `caller`, which is about to skip the exit handlers, is Python's os._exit.
/// Other callers may be signal handlers, whose thread can hold a lock that flushing needs.
void before_immediate_exit(const void* caller) noexcept;

}  // namespace gpudiag::capture
