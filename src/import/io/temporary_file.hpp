#pragma once

#include <filesystem>
#include <string_view>

#include "import/io/byte_stream.hpp"
#include "system/temporary_folder.hpp"

namespace gpudiag::importing {

/// The path of a file in the folder. Throws InputError if the folder could not be made.
std::filesystem::path path_in(const TemporaryFolder& folder, std::string_view name);

/// Writes the rest of `stream` to a file in the folder. Throws InputError.
std::filesystem::path store_in(const TemporaryFolder& folder, std::string_view name,
                               ByteStream& stream);

}  // namespace gpudiag::importing
