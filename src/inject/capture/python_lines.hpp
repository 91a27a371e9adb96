#pragma once

// CPython's own functions for this need the live code object, and a sampler has only a copy.

#include <cstdint>
#include <string_view>

namespace gpudiag::capture {

enum class LineTable : std::uint8_t { Python39, Python310, Locations };

/// The line of the instruction at `offset`, as a frame of that version holds it; 0 if it has none.
std::uint32_t python_line(LineTable format, std::string_view table, int first_line, int offset);

}  // namespace gpudiag::capture
