#include "report/ranks.hpp"

#include <set>

#include "analysis/job/idle_in_collectives.hpp"
#include "analysis/statistics.hpp"
#include "analysis/timeline/intervals.hpp"
#include "report/report.hpp"

namespace gpudiag {
namespace {

// These bound the page's size. A slice is about two pixels wide on a large screen.
constexpr std::size_t kMostLanes = 32;
constexpr std::size_t kSlices = 480;

constexpr std::size_t kIterationsInCloseView = 3;

std::set<std::size_t> devices_to_show(const Report& report) {
  std::vector<std::size_t> waiting;
  for (std::size_t device = 0; device < report.devices.size(); ++device) {
    if (report.devices[device].collective_wait_ns) waiting.push_back(device);
  }
  std::ranges::stable_sort(
      waiting, {}, [&](std::size_t device) { return report.devices[device].collective_wait_ns; });
  std::set<std::size_t> shown;
  for (std::size_t i = 0; i < std::min(waiting.size(), kMostLanes / 4); ++i) {
    shown.insert({waiting[i], waiting[waiting.size() - 1 - i]});
  }
  for (std::size_t device = 0; device < report.devices.size() && shown.size() < kMostLanes;
       ++device) {
    shown.insert(device);
  }
  return shown;
}

/// One rank's time. Each list is a union that includes the list before it.
struct Layers {
  std::vector<Interval> compute;
  std::vector<Interval> with_waiting;
  std::vector<Interval> with_communication;
};

Layers layers_of(const Job& job, std::size_t device) {
  std::vector<Interval> communication = host_collective_time(job, static_cast<Index>(device));
  communication = united(std::move(communication), job.communication[device].exposed);
  Layers layers{compute_time(*job.timelines[device])};
  layers.with_waiting = united(job.communication[device].waiting, layers.compute);
  layers.with_communication = united(std::move(communication), layers.with_waiting);
  return layers;
}

std::vector<RankSlice> slices_of(const Layers& layers, Interval window) {
  const auto edge = [&](std::size_t slice) {
    return window.start + scaled(window.length(), ratio(slice, kSlices));
  };
  std::vector<RankSlice> slices;
  for (std::size_t i = 0; i < kSlices; ++i) {
    const Interval slice{edge(i), edge(i + 1)};
    const auto share = [&](Nanos time) { return static_cast<float>(ratio(time, slice.length())); };
    const Nanos compute = covered(layers.compute, slice);
    const Nanos with_waiting = covered(layers.with_waiting, slice);
    slices.push_back({share(compute), share(with_waiting - compute),
                      share(covered(layers.with_communication, slice) - with_waiting)});
  }
  return slices;
}

/// For each timeline, its own time at the views' time 0.
std::vector<Nanos> origins_of(const Job& job) {
  std::optional<Nanos> first_work;
  for (std::size_t i = 0; i < job.timelines.size(); ++i) {
    if (!job.clock_offsets[i]) continue;
    const Nanos start = job.timelines[i]->span.start + *job.clock_offsets[i];
    first_work = std::min(first_work.value_or(start), start);
  }
  std::vector<Nanos> origins;
  for (std::size_t i = 0; i < job.timelines.size(); ++i) {
    const std::optional<Nanos> offset = job.clock_offsets[i];
    origins.push_back(offset ? *first_work - *offset : job.timelines[i]->span.start);
  }
  return origins;
}

std::optional<Interval> middle_iterations(const Timeline& timeline) {
  const std::span<const Iteration> iterations = timeline.steady.steady_iterations();
  if (iterations.empty()) return std::nullopt;
  const std::size_t count =
      std::clamp<std::size_t>(iterations.size() / 2, 1, kIterationsInCloseView);
  const auto middle = iterations.subspan((iterations.size() - count + 1) / 2, count);
  return Interval{middle.front().start, middle.back().end};
}

std::vector<RankView> views_of(const Job& job, const Report& report) {
  const std::vector<Nanos> origins = origins_of(job);
  const std::set<std::size_t> shown = devices_to_show(report);
  RankView whole{.whole_run = true};
  for (const std::size_t device : shown) {
    whole.length = std::max(whole.length, job.timelines[device]->span.end - origins[device]);
  }
  std::vector<RankView> views;
  const std::optional<Interval> close = middle_iterations(*job.timelines[report.main_device]);
  if (close && close->length() > 0 && close->length() < whole.length) {
    views.push_back(
        {.start = close->start - origins[report.main_device], .length = close->length()});
  }
  views.push_back(whole);
  // One known offset is only the first clock compared with itself.
  const bool any_aligned = std::ranges::count_if(job.clock_offsets, [](const auto& offset) {
                             return offset.has_value();
                           }) > 1;
  for (const std::size_t device : shown) {
    const Layers layers = layers_of(job, device);
    for (RankView& view : views) {
      const Nanos start = origins[device] + view.start;
      view.lanes.push_back({device, any_aligned && job.clock_offsets[device],
                            slices_of(layers, {start, start + view.length})});
    }
  }
  return views;
}

}  // namespace

void describe_ranks(const Job& job, Report& report) {
  for (std::size_t index = 0; index < job.timelines.size(); ++index) {
    DeviceReport& device = report.devices[index];
    device.exposed_communication_ns = job.exposed_communication(index);
    device.compute_ns = job.timelines[index]->busy - device.exposed_communication_ns;
    device.collective_wait_ns = job.collective_wait(index);
  }
  if (job.timelines.size() > 1) report.rank_views = views_of(job, report);
}

}  // namespace gpudiag
