#include "capture/thread_log.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <span>

#include "capture/real_clock.hpp"
#include "capture/recorder.hpp"

namespace gpudiag::capture {
namespace {

// Enough for the reads that close one iteration's timers and open the next one's.
constexpr std::size_t kUnfilteredReads = 32;

std::atomic<ThreadLog*> first_log;
pthread_key_t exit_key;
thread_local ThreadLog* own_log = nullptr;

ThreadId system_thread_id() { return static_cast<ThreadId>(syscall(SYS_gettid)); }

}  // namespace

/// The list of all logs. It only grows, and a thread that ends leaves its log to the next one.
struct ThreadLogs {
  static ThreadLog* acquire() {
    for (ThreadLog* log = first_log; log != nullptr; log = log->next_) {
      if (log->owned_.exchange(true)) continue;
      new (&log->state) ThreadState();
      return log;
    }
    void* memory = reserve_pages(sizeof(ThreadLog) + ThreadLog::kCapacity * sizeof(HostEvent));
    if (memory == nullptr) return nullptr;
    auto* log = new (memory) ThreadLog();
    log->events_ = reinterpret_cast<HostEvent*>(log + 1);
    log->next_ = first_log;
    while (!first_log.compare_exchange_weak(log->next_, log)) {
    }
    return log;
  }

  static void release(void* log) {
    const InsideTracer inside;  // A signal handler may read a clock meanwhile.
    static_cast<ThreadLog*>(log)->release_clock_reads();
    own_log = nullptr;
    static_cast<ThreadLog*>(log)->owned_ = false;
  }

  static void drain(std::vector<HostEvent>& out) {
    for (ThreadLog* log = first_log; log != nullptr; log = log->next_) {
      const std::uint64_t written = log->written_.load(std::memory_order_acquire);
      for (std::uint64_t i = log->read_; i < written; ++i) {
        out.push_back(log->events_[i % ThreadLog::kCapacity]);
      }
      // Twice what the thread wrote since the last drain.
      map_ahead(*log, written + 2 * (written - log->read_));
      log->read_.store(written, std::memory_order_release);
    }
  }

  /// Takes the page faults of the ring's first lap off the thread that launches.
  static void map_ahead(ThreadLog& log, std::uint64_t events) {
    constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which Linux before 5.14 refuses.
    const auto page = static_cast<std::size_t>(getpagesize());
    const std::size_t used = std::min(events, ThreadLog::kCapacity) * sizeof(HostEvent);
    const std::size_t end = (sizeof log + used) / page * page;
    if (end <= log.mapped_bytes_) return;
    madvise(reinterpret_cast<char*>(&log) + log.mapped_bytes_, end - log.mapped_bytes_,
            kPopulateWrite);
    log.mapped_bytes_ = end;
  }

  static void forget_parent() {
    for (ThreadLog* log = first_log; log != nullptr; log = log->next_) {
      log->read_ = log->written_.load();
      log->owned_ = log == own_log;
    }
    if (own_log == nullptr) return;
    own_log->state.id = system_thread_id();
    own_log->state.clock_reads = {};
  }
};

void ThreadLog::push(const HostEvent& event) {
  const std::uint64_t written = written_.load(std::memory_order_relaxed);
  if (written - read_.load(std::memory_order_acquire) == kCapacity) {
    ++recorder.dropped_records;
    return;
  }
  new (&events_[written % kCapacity]) HostEvent(event);
  written_.store(written + 1, std::memory_order_release);
}

void ThreadLog::push_clock_read(const ClockRead& read) {
  ClockReadFilter& filter = state.clock_reads;
  const std::span sites(filter.sites.data(), filter.site_count);
  const auto site =
      std::ranges::find(sites, read.stack, [](const auto& known) { return known.latest.stack; });
  const bool hold_back = ++filter.reads > kUnfilteredReads;
  if (site != sites.end()) {
    *site = {read, hold_back};
    if (hold_back) return;
  } else {
    if (filter.site_count == filter.sites.size()) release_clock_reads();
    filter.sites[filter.site_count++] = {read, false};
  }
  push(read);
}

void ThreadLog::release_clock_reads() {
  ClockReadFilter& filter = state.clock_reads;
  for (const auto& site : std::span(filter.sites.data(), filter.site_count)) {
    if (site.held_back) push(site.latest);
  }
  filter.site_count = filter.reads = 0;
}

void ThreadLog::push_cpu_sample(Nanos time) {
  state.last_cpu_sample = time;
  push(ThreadSample{time, now(CLOCK_THREAD_CPUTIME_ID), state.id});
}

void prepare_thread_logs() { pthread_key_create(&exit_key, ThreadLogs::release); }

ThreadLog* this_thread_log() {
  if (own_log != nullptr) return own_log;
  own_log = ThreadLogs::acquire();
  if (own_log == nullptr) return nullptr;
  own_log->state.id = system_thread_id();
  pthread_setspecific(exit_key, own_log);
  return own_log;
}

ThreadLog* existing_thread_log() { return own_log; }

void drain_thread_logs(std::vector<HostEvent>& out) { ThreadLogs::drain(out); }

void forget_parent_logs() { ThreadLogs::forget_parent(); }

}  // namespace gpudiag::capture
