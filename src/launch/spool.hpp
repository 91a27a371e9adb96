#pragma once

// The folder in which each of a command's processes leaves its trace file.

#include "launch/launch.hpp"
#include "source/source_files.hpp"

namespace gpudiag {

/// The traces as captured, without processes that started CUDA and left the work to others.
Recording read_spool(const std::filesystem::path& spool);

/// The Python source that a process ran from no file.
SourceTexts read_unfiled_sources(const std::filesystem::path& spool, std::uint32_t pid);

/// The warning of a process in which CUPTI could not record.
std::optional<std::string> cupti_failure_of(const Trace& trace);

/// Adds the likely cause to a recording that has no trace.
void explain_empty_spool(Recording& recording, const ProcessOptions& process,
                         const CaptureOptions& capture, const std::filesystem::path& spool);

}  // namespace gpudiag
