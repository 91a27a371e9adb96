#include "capture/python_lines.hpp"

#include <algorithm>

namespace gpudiag::capture {
namespace {

constexpr std::int64_t kBytesPerInstruction = 2;

/// Pairs of steps: bytes of code, and lines.
std::int64_t from_pairs(LineTable format, std::string_view table, std::int64_t line,
                        std::int64_t offset) {
  constexpr int kNoLine = -128;
  const bool ranges = format == LineTable::Python310;
  if (ranges) offset *= kBytesPerInstruction;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    offset -= static_cast<std::uint8_t>(table[0]);
    if (!ranges && offset < 0) return line;
    const auto step = static_cast<std::int8_t>(table[1]);
    const bool has_line = !ranges || step != kNoLine;
    line += has_line ? step : 0;
    if (offset < 0) return has_line ? line : 0;
  }
  return ranges ? 0 : line;
}

/// Groups of six bits, the lowest first, with the sign in the very lowest.
std::int64_t signed_number(std::string_view bytes) {
  std::int64_t value = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(bytes.size(), 5); ++i) {
    value |= std::int64_t{bytes[i] & 0x3F} << (6 * i);
    if ((bytes[i] & 0x40) == 0) break;
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

/// Only an entry's first byte has its top bit set. It holds a kind and a count of instructions.
std::int64_t from_locations(std::string_view table, std::int64_t line, std::int64_t offset) {
  constexpr int kSameLine = 10;  // And the kinds below it; the next two step by one and two lines.
  constexpr int kFirstWithNumber = 13;
  constexpr int kNoLine = 15;
  for (std::size_t i = 0; i < table.size(); ++i) {
    const auto head = static_cast<std::uint8_t>(table[i]);
    if (head < 0x80) continue;
    const int kind = (head >> 3) & 0xF;
    if (kind < kFirstWithNumber) {
      line += std::max(0, kind - kSameLine);
    } else if (kind != kNoLine) {
      line += signed_number(table.substr(i + 1));
    }
    offset -= ((head & 7) + 1) * kBytesPerInstruction;
    if (offset < 0) return kind == kNoLine ? 0 : line;
  }
  return 0;
}

}  // namespace

std::uint32_t python_line(LineTable format, std::string_view table, int first_line, int offset) {
  if (offset < 0 || table.empty()) return 0;
  const std::int64_t line = format == LineTable::Locations
                                ? from_locations(table, first_line, offset)
                                : from_pairs(format, table, first_line, offset);
  return static_cast<std::uint32_t>(std::clamp<std::int64_t>(line, 0, INT32_MAX));
}

}  // namespace gpudiag::capture
