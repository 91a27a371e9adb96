#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

namespace gpudiag {

/// The value that a `share` of the others do not exceed; zero if there are none.
template <class Number>
Number quantile(std::vector<Number> values, double share) {
  if (values.empty()) return {};
  const auto rank = std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, values.begin() + rank);
  return values[rank];
}

template <class Number>
Number median(std::vector<Number> values) {
  if (values.empty()) return {};
  const auto upper = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::ranges::nth_element(values, upper);
  if (values.size() % 2 == 1) return *upper;
  const Number lower = *std::max_element(values.begin(), upper);
  return lower + (*upper - lower) / 2;
}

/// The length in which half of the total time is spent, so that many short ones hide no long one.
inline std::int64_t median_by_time(std::vector<std::int64_t> lengths) {
  std::ranges::sort(lengths);
  std::int64_t rest = std::reduce(lengths.begin(), lengths.end()) / 2;
  for (const std::int64_t length : lengths) {
    rest -= length;
    if (rest < 0) return length;
  }
  return 0;
}

/// part / whole, or 0 when there is no whole.
template <class Part, class Whole>
double ratio(Part part, Whole whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

/// A whole number times a factor, which must not be negative. Saturates.
inline std::int64_t scaled(std::int64_t value, double factor) {
  constexpr double kLimit = 4e18;
  return static_cast<std::int64_t>(
      std::clamp(static_cast<double>(value) * factor, -kLimit, kLimit));
}

/// A total that one outlier cannot carry: the largest value counts as the second largest.
class RecurringSum {
 public:
  void add(std::int64_t value) {
    total_ += value;
    ++count_;
    second_ = std::max(second_, std::min(value, largest_));
    largest_ = std::max(largest_, value);
  }

  std::int64_t total() const { return total_; }
  std::int64_t recurring() const { return total_ - largest_ + second_; }
  std::int64_t count() const { return count_; }

 private:
  std::int64_t total_ = 0;
  std::int64_t count_ = 0;
  std::int64_t largest_ = 0;
  std::int64_t second_ = 0;
};

}  // namespace gpudiag
