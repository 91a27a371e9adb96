#include <map>

#include "analysis/attribution/enclosing_ranges.hpp"
#include "analysis/job/lanes.hpp"
#include "knowledge/name_cache.hpp"

namespace gpudiag {
namespace {

std::uint64_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

/// Gathers what the trace says about a communication kernel.
class KernelReader {
 public:
  explicit KernelReader(const Timeline& timeline)
      : named_(timeline.trace->strings, collective_named),
        of_kernel_(timeline.trace->strings, collective_of_kernel),
        launched_in_(timeline.trace->strings, collective_launched_in),
        hash_(timeline.trace->strings, hash_of) {
    for (const CollectiveNote& note : timeline.trace->collective_notes) {
      if (note.device == timeline.device.id) notes_[{note.stream, note.start}] = &note;
    }
    ranges_ = enclosing_ranges(
        timeline, {0, static_cast<Index>(timeline.steps.size())},
        [&](const Range& range) { return launched_in_(range.name) != CollectiveOp::Unknown; });
  }

  CollectiveNote note_of(const Work& work) const {
    const auto note = notes_.find({work.op->stream, work.start});
    return note == notes_.end() ? CollectiveNote() : *note->second;
  }

  Participation describe(const Work& work, const CollectiveNote& note) {
    Participation entry{{{work.start, work.end}}, operation_of(work, note)};
    entry.numbered = note.sequence != 0;
    entry.signature = signature_of({static_cast<std::uint64_t>(entry.op), hash_(work.op->name),
                                    has_equal_sizes(entry.op) ? note.elements : 0, note.sequence});
    return entry;
  }

 private:
  /// A kernel's name comes last, because one kernel can serve several operations.
  CollectiveOp operation_of(const Work& work, const CollectiveNote& note) {
    if (named_(note.operation) != CollectiveOp::Unknown) return named_(note.operation);
    const Range* range = work.step == kNoIndex ? nullptr : ranges_[work.step];
    return range != nullptr ? launched_in_(range->name) : of_kernel_(work.op->name);
  }

  NameCache<CollectiveOp> named_;
  NameCache<CollectiveOp> of_kernel_;
  NameCache<CollectiveOp> launched_in_;
  NameCache<std::uint64_t> hash_;
  std::map<std::pair<std::uint32_t, Nanos>, const CollectiveNote*> notes_;
  std::vector<const Range*> ranges_;
};

}  // namespace

std::vector<Lane> kernel_lanes(const Timeline& timeline, Index index) {
  if (std::ranges::none_of(timeline.work, &Work::communication)) return {};
  KernelReader reader(timeline);
  std::map<std::pair<StringId, std::uint32_t>, std::vector<Participation>> by_group_or_stream;
  for (Index i = 0; i < timeline.work.size(); ++i) {
    const Work& work = timeline.work[i];
    if (!work.communication) continue;
    const CollectiveNote note = reader.note_of(work);
    Participation entry = reader.describe(work, note);
    if (entry.op == CollectiveOp::PointToPoint) continue;
    entry.timeline = index;
    entry.work = i;
    by_group_or_stream[{note.group, note.group != 0 ? 0 : work.op->stream}].push_back(entry);
  }
  std::vector<Lane> lanes;
  for (auto& [key, entries] : by_group_or_stream) {
    std::ranges::stable_sort(entries, {}, &Participation::end);
    lanes.push_back(
        {.timeline = index, .group = timeline.text(key.first), .entries = std::move(entries)});
  }
  std::ranges::stable_sort(lanes, std::greater(),
                           [](const Lane& lane) { return lane.entries.size(); });
  return lanes;
}

}  // namespace gpudiag
