#pragma once

#include <map>
#include <set>
#include <string>

namespace gpudiag::capture {

/// The text that Python's `linecache` holds under some file names. Notebooks keep their cells
/// there. This runs no Python code and needs no GIL.
std::map<std::string, std::string> sources_in_linecache(const std::set<std::string>& files);

}  // namespace gpudiag::capture
