#include "import/io/temporary_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>

#include "trace/error.hpp"

namespace gpudiag::importing {
namespace {

[[noreturn]] void fail(std::string_view cause) {
  throw InputError(
      fmt::format("it needs a temporary file, which cannot be written ({}); set TMPDIR to a folder "
                  "with room",
                  cause));
}

}  // namespace

std::filesystem::path path_in(const TemporaryFolder& folder, std::string_view name) {
  if (folder.path().empty()) fail("no folder could be made");
  return folder.path() / name;
}

std::filesystem::path store_in(const TemporaryFolder& folder, std::string_view name,
                               ByteStream& stream) {
  std::filesystem::path path = path_in(folder, name);
  std::ofstream file(path, std::ios::binary);
  while (file && !stream.fill(1).empty()) {
    file << stream.window();
    stream.consume(stream.window().size());
  }
  file.close();
  if (!file) fail(std::generic_category().message(errno));
  return path;
}

}  // namespace gpudiag::importing
