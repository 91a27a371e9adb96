#include "capture/cupti_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <vector>

#include "capture/driver_library.hpp"
#include "trace/capture_protocol.hpp"

namespace gpudiag::capture {

constinit Cupti cupti;

namespace {

namespace fs = std::filesystem;

/// The newest CUDA major version whose CUPTI suits both the driver and the cards.
int suitable_major() {
  const int of_driver = driver_version() > 0 ? driver_version() / 1000 : CUDA_VERSION / 1000;
  const char* old_card = std::getenv(protocol::kOldCardVariable);
  return old_card != nullptr && *old_card != '\0' ? std::min(of_driver, 12) : of_driver;
}

/// Newest first. Never plain libcupti.so, which may be newer than the driver.
std::vector<std::string> library_names(int newest_major) {
  std::vector<std::string> names;
  for (int major = newest_major; major >= 12; --major) {
    names.push_back("libcupti.so." + std::to_string(major));
  }
  // Up to CUDA 11, the name has the minor version too.
  names.insert(names.end(), {"libcupti.so.11.8", "libcupti.so.11.7", "libcupti.so.11.6"});
  return names;
}

std::vector<fs::path> loaded_libraries() {
  std::vector<fs::path> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* data) {
        static_cast<std::vector<fs::path>*>(data)->emplace_back(info->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

bool is_cupti(const fs::path& library) {
  return library.filename().native().starts_with("libcupti");
}

/// The folders named site-packages that the process has loaded something from.
std::vector<fs::path> package_folders(const std::vector<fs::path>& loaded) {
  std::vector<fs::path> folders;
  for (const fs::path& library : loaded) {
    const std::size_t at = library.native().find("-packages/");
    if (at == std::string::npos) continue;
    const fs::path folder = library.native().substr(0, library.native().find('/', at));
    if (std::ranges::find(folders, folder) == folders.end()) folders.push_back(folder);
  }
  return folders;
}

/// The prefix that this library is installed in, as PREFIX/lib/gpudiag/NAME.
fs::path own_prefix() {
  Dl_info info{};
  if (dladdr(&cupti, &info) == 0) return {};
  std::error_code ignored;
  return fs::canonical(info.dli_fname, ignored).parent_path().parent_path().parent_path();
}

/// The folders that those of the variables name which are set.
std::vector<fs::path> folders_in(std::initializer_list<const char*> variables) {
  std::vector<fs::path> folders;
  for (const char* variable : variables) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && *folder != '\0') folders.emplace_back(folder);
  }
  return folders;
}

void add_wheel_folders(std::vector<fs::path>& folders, const fs::path& packages) {
  folders.push_back(packages / "nvidia/cu13/lib");
  folders.push_back(packages / "nvidia/cuda_cupti/lib");
}

void add_environment_folders(std::vector<fs::path>& folders, const fs::path& prefix) {
  std::error_code error;
  for (const char* lib : {"lib", "lib64"}) {
    for (fs::directory_iterator entry(prefix / lib, error), end; entry != end;
         entry.increment(error)) {
      if (!entry->path().filename().native().starts_with("python3")) continue;
      add_wheel_folders(folders, entry->path() / "site-packages");
      add_wheel_folders(folders, entry->path() / "dist-packages");
    }
  }
  folders.push_back(prefix / "lib");
}

std::vector<fs::path> candidates() {
  const std::vector<fs::path> loaded = loaded_libraries();
  // A second copy beside a loaded one would leave the two fighting over the driver.
  if (const auto copy = std::ranges::find_if(loaded, is_cupti); copy != loaded.end())
    return {*copy};
  if (const char* chosen = std::getenv(protocol::kCuptiVariable)) return {chosen};

  // The target's own packages come first: an older copy would break a later `import torch`.
  std::vector<fs::path> folders;
  for (const fs::path& packages : package_folders(loaded)) add_wheel_folders(folders, packages);
  // Then the environment that gpudiag is installed in, whether or not it is activated.
  if (const fs::path own = own_prefix(); !own.empty()) add_environment_folders(folders, own);
  folders.emplace_back();  // The loader's own search.
  for (const fs::path& prefix : folders_in({"VIRTUAL_ENV", "CONDA_PREFIX"}))
    add_environment_folders(folders, prefix);
  std::vector<fs::path> toolkits = folders_in({"CUDA_HOME", "CUDA_PATH"});
  toolkits.emplace_back("/usr/local/cuda");
#ifndef GPUDIAG_FORGET_TOOLKIT
  toolkits.emplace_back(GPUDIAG_TOOLKIT_ROOT);
#endif
  for (const fs::path& root : toolkits) {
    for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64"})
      folders.push_back(root / folder);
  }

  std::vector<fs::path> paths;
  // An old card may stand beside the one in use, so what suits only the driver comes last.
  for (const int newest : {suitable_major(), driver_version() / 1000}) {
    for (const fs::path& folder : folders) {
      for (const std::string& name : library_names(newest)) paths.push_back(folder / name);
    }
  }
  return paths;
}

std::string bind(void* library, const std::string& path) {
  std::string missing;
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    if (function == nullptr) missing = name;
  };
  find(cupti.flush_period, "cuptiActivityFlushPeriod");
  missing.clear();  // That one only makes tracing cheaper.
  decltype(&cuptiGetVersion) get_version = nullptr;
  find(get_version, "cuptiGetVersion");
  if (get_version != nullptr) get_version(&cupti.version);
  find(cupti.get_timestamp, "cuptiGetTimestamp");
  find(cupti.get_result_string, "cuptiGetResultString");
  find(cupti.subscribe, "cuptiSubscribe");
  find(cupti.enable_callback, "cuptiEnableCallback");
  find(cupti.enable_all_domains, "cuptiEnableAllDomains");
  find(cupti.get_callback_name, "cuptiGetCallbackName");
  find(cupti.get_stream_id, "cuptiGetStreamIdEx");
  find(cupti.set_thread_id_type, "cuptiSetThreadIdType");
  find(cupti.register_clock, "cuptiActivityRegisterTimestampCallback");
  find(cupti.register_buffers, "cuptiActivityRegisterCallbacks");
  find(cupti.enable_activity, "cuptiActivityEnable");
  find(cupti.disable_activity, "cuptiActivityDisable");
  find(cupti.flush, "cuptiActivityFlushAll");
  find(cupti.next_record, "cuptiActivityGetNextRecord");
  find(cupti.dropped_records, "cuptiActivityGetNumDroppedRecords");
  if (missing.empty()) return {};
  return path + " has no " + missing + ". Use the CUPTI of CUDA 11.6 or later.";
}

}  // namespace

std::string Cupti::describe(CUptiResult result) const {
  const char* text = nullptr;
  get_result_string(result, &text);
  return text != nullptr ? text : "error " + std::to_string(result);
}

std::string load_cupti() {
  const std::vector<fs::path> paths = candidates();
  for (const fs::path& path : paths) {
    if (void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) return bind(library, path);
  }
  const char* reason = dlerror();
  const std::string problem = paths.size() == 1 && reason != nullptr
                                  ? reason
                                  : "No libcupti that suits the driver was found";
  return problem + ". " + advice_on_cupti();
}

std::string advice_on_cupti() {
  const int major = suitable_major();
  const int driver = driver_version();
  const std::string version =
      std::to_string(driver / 1000) + "." + std::to_string(driver % 1000 / 10);
  const std::string package = major < 13 ? "nvidia-cuda-cupti-cu" + std::to_string(major)
                                         : "'nvidia-cuda-cupti==" + version + ".*'";
  const std::string reason = major < driver / 1000 ? "CUDA 13 has dropped this machine's card"
                                                   : "The driver runs CUDA up to " + version;
  return reason + ": install a CUDA " + std::to_string(major) + " toolkit or `pip install " +
         package + "`, or set " + protocol::kCuptiVariable + " to the library's path.";
}

CUptiResult subscribe_for_target(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                                 void* data) noexcept {
  try {
    // A copy that was loaded after the tracer's own is the target's.
    std::vector<fs::path> loaded = loaded_libraries();
    std::erase_if(loaded, std::not_fn(is_cupti));
    void* library =
        loaded.empty() ? RTLD_NEXT : dlopen(loaded.back().c_str(), RTLD_LAZY | RTLD_NOLOAD);
    const auto real = reinterpret_cast<decltype(&cuptiSubscribe)>(dlsym(library, "cuptiSubscribe"));
    return real != nullptr ? real(subscriber, callback, data) : CUPTI_ERROR_NOT_INITIALIZED;
  } catch (const std::exception&) {
    return CUPTI_ERROR_OUT_OF_MEMORY;
  }
}

}  // namespace gpudiag::capture
