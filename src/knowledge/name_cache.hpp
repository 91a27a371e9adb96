#pragma once

#include <optional>
#include <vector>

#include "trace/string_table.hpp"

namespace gpudiag {

/// Asks a question of each distinct string once, however many records name it.
template <class Answer>
class NameCache {
 public:
  NameCache(const StringTable& strings, Answer (*ask)(std::string_view))
      : strings_(strings), ask_(ask), answers_(strings.size()) {}

  const Answer& operator()(StringId id) {
    std::optional<Answer>& answer = answers_[id];
    return answer ? *answer : answer.emplace(ask_(strings_[id]));
  }

 private:
  const StringTable& strings_;
  Answer (*ask_)(std::string_view);
  std::vector<std::optional<Answer>> answers_;
};

}  // namespace gpudiag
