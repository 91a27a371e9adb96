#include "analysis/attribution/sightings.hpp"

#include <map>

namespace gpudiag {

std::vector<SampledThread> sampled_threads(const Timeline& timeline, Interval window) {
  std::map<std::pair<std::uint32_t, ThreadId>, std::vector<const ThreadSample*>> by_thread;
  for (const ThreadSample& sample : timeline.trace->thread_samples) {
    if (sample.stack != 0 || sample.state != RunState::Unknown)
      by_thread[{sample.process, sample.thread}].push_back(&sample);
  }
  std::vector<SampledThread> threads;
  for (auto& [key, samples] : by_thread) {
    const auto [process, id] = key;
    std::ranges::stable_sort(samples, {}, &ThreadSample::time);
    SampledThread thread{process, id,
                         process == 0 && std::ranges::binary_search(timeline.thread_samples, id, {},
                                                                    &ThreadSample::thread)};
    for (std::size_t i = 0; i + 1 < samples.size(); ++i) {
      const ThreadSample& sample = *samples[i];
      const Interval time{std::max(sample.time, window.start),
                          std::min(samples[i + 1]->time, window.end)};
      if (time.length() > 0)
        thread.sightings.push_back({time, sample.stack, sample.state, sample.collecting});
    }
    if (!thread.sightings.empty()) threads.push_back(std::move(thread));
  }
  return threads;
}

}  // namespace gpudiag
