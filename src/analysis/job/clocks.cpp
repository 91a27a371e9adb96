#include "analysis/job/clocks.hpp"

#include <cmath>
#include <map>

namespace gpudiag {

Nanos ClockMap::operator()(Nanos time) const {
  return time + offset + std::llround(drift * static_cast<double>(time - at));
}

ClockMap ClockMap::inverse() const { return {at + offset, -offset, -drift / (1 + drift)}; }

ClockMap ClockMap::after(const ClockMap& first) const {
  return {first.at, (*this)(first(first.at)) - first.at, (1 + drift) * (1 + first.drift) - 1};
}

// A host's name proves a shared clock only in gpudiag's own traces. Other profilers count from the
// start of a session, or convert the GPU's times too roughly.
Clocks::Clocks(const Timelines& timelines) {
  std::map<std::pair<Format, std::string_view>, Index> first_with_clock;
  for (Index index = 0; index < timelines.size(); ++index) {
    const Trace& trace = *timelines[index]->trace;
    const bool own = trace.format == Format::Gpudiag;
    Index base = index;
    if (own || !trace.session.empty()) {
      const std::string_view clock = own ? trace.host : trace.session;
      base = first_with_clock.try_emplace({trace.format, clock}, index).first->second;
    } else if (index > 0 && timelines[index - 1]->trace == &trace) {
      base = clocks_.back().base;
    }
    clocks_.push_back({base});
  }
}

std::optional<ClockMap> Clocks::between(Index from, Index to) const {
  if (clocks_[from].base != clocks_[to].base) return std::nullopt;
  return clocks_[to].to_base.inverse().after(clocks_[from].to_base);
}

void Clocks::link(Index from, Index to, const ClockMap& map) {
  Index old_base = clocks_[from].base;
  Index new_base = clocks_[to].base;
  ClockMap between_bases = clocks_[to].to_base.after(map.after(clocks_[from].to_base.inverse()));
  if (old_base < new_base) {
    std::swap(old_base, new_base);
    between_bases = between_bases.inverse();
  }
  for (Clock& clock : clocks_) {
    if (clock.base == old_base) clock = {new_base, between_bases.after(clock.to_base)};
  }
}

std::vector<std::optional<Nanos>> Clocks::offsets(const Timelines& timelines) const {
  std::optional<Index> base;
  for (Index index = 0; index < clocks_.size(); ++index) {
    const Index own_base = clocks_[index].base;
    if (own_base != index) base = std::min(base.value_or(own_base), own_base);
  }
  std::vector<std::optional<Nanos>> offsets(clocks_.size());
  for (Index index = 0; index < clocks_.size(); ++index) {
    if (clocks_[index].base != base.value_or(0)) continue;
    const Interval span = timelines[index]->span;
    const Nanos middle = span.start + span.length() / 2;
    offsets[index] = clocks_[index].to_base(middle) - middle;
  }
  return offsets;
}

}  // namespace gpudiag
