#include "import/chrome/file_parts.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

namespace gpudiag::importing {
namespace {

// Enough work to tell whose it is; looking at all of it would cost work times processes.
constexpr std::size_t kMostVotes = 1024;

bool has_calls(FilePart& part) { return part.importer.builder().has_calls(); }
const std::vector<GpuOp>& work_of(FilePart& part) { return part.importer.builder().trace().ops; }

/// Finds the process that launched some work, by the ids of the calls.
class Launchers {
 public:
  explicit Launchers(const std::vector<FilePart*>& processes) {
    for (FilePart* process : processes) {
      process->importer.builder().for_each_call([&](const Call& call) {
        if (call.correlation != 0) calls_.push_back({call.correlation, call.start, process});
      });
    }
    std::ranges::sort(calls_, {}, &Launch::correlation);
  }

  /// Null if several fit equally well. Ranks count their calls alike, but no work precedes its
  /// call.
  FilePart* of(const std::vector<GpuOp>& work) const {
    std::map<FilePart*, std::size_t> votes;
    for (std::size_t i = 0; i < work.size(); i += work.size() / kMostVotes + 1) {
      const auto same_id =
          std::ranges::equal_range(calls_, work[i].correlation, {}, &Launch::correlation);
      if (same_id.size() > kMostVotes) continue;
      for (const Launch& call : same_id) votes[call.process] += call.start <= work[i].start ? 1 : 0;
    }
    using Votes = decltype(votes)::value_type;
    const auto best = std::ranges::max_element(votes, {}, &Votes::second);
    const bool clear = best != votes.end() && best->second > 0 &&
                       std::ranges::count(votes, best->second, &Votes::second) == 1;
    return clear ? best->first : nullptr;
  }

 private:
  struct Launch {
    std::uint64_t correlation = 0;
    Nanos start = 0;
    FilePart* process = nullptr;
  };

  std::vector<Launch> calls_;
};

class Gatherer {
 public:
  /// A process is a part with calls, or the first part of a rank that has none.
  explicit Gatherer(std::deque<FilePart>& parts) {
    for (FilePart& part : parts) {
      if (has_calls(part)) add_process(part);
    }
    std::set<RankLabel> labels;
    for (const FilePart& part : parts) {
      if (!part.label.empty()) labels.insert(part.label);
    }
    for (FilePart& part : parts) {
      if (has_calls(part)) continue;
      const bool new_rank =
          labels.size() > 1 && !part.label.empty() && !by_label_.contains(part.label);
      if (new_rank) {
        add_process(part);
      } else {
        others_.push_back(&part);
      }
    }
  }

  std::vector<FilePart*> gather() {
    std::map<std::string, FilePart*> unowned;
    const bool single = processes_.size() <= 1;
    for (FilePart* part : others_) {
      if (processes_.empty()) {
        processes_.push_back(part);
      } else if (FilePart* owner = single ? processes_.front() : owner_of(*part)) {
        owner->importer.absorb(std::move(part->importer));
      } else if (!work_of(*part).empty()) {
        const auto [entry, added] = unowned.try_emplace(part->pid, part);
        if (!added) entry->second->importer.absorb(std::move(part->importer));
      }
    }
    for (const auto& [pid, part] : unowned) {
      mark_incomplete(part->importer.builder().trace(),
                      "The file mixes several processes and does not say which one launched this "
                      "GPU work. Analyze the folder of the ranks' own files instead.");
      processes_.push_back(part);
    }
    return processes_;
  }

 private:
  void add_process(FilePart& part) {
    processes_.push_back(&part);
    if (part.label.empty()) return;
    const auto [entry, added] = by_label_.try_emplace(part.label, &part);
    if (!added) entry->second = nullptr;
  }

  FilePart* owner_of(FilePart& part) {
    const auto labelled = by_label_.find(part.label);
    if (labelled != by_label_.end() && labelled->second != nullptr) return labelled->second;
    if (part.follows != nullptr && has_calls(*part.follows)) return part.follows;
    if (work_of(part).empty()) return nullptr;
    if (!launchers_) launchers_.emplace(processes_);
    return launchers_->of(work_of(part));
  }

  std::vector<FilePart*> processes_;
  std::vector<FilePart*> others_;
  std::map<RankLabel, FilePart*> by_label_;  // Null where several processes have the label.
  std::optional<Launchers> launchers_;
};

}  // namespace

std::vector<FilePart*> gather_processes(std::deque<FilePart>& parts) {
  return Gatherer(parts).gather();
}

}  // namespace gpudiag::importing
