#include <exception>
#include <new>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "system/signals.hpp"
#include "trace/error.hpp"

int main(int argc, char** argv) {
  using namespace gpudiag::cli;
  try {
    return run_command_line({argv + 1, argv + argc});
  } catch (const gpudiag::Interrupted& interrupted) {
    print_note("interrupted");
    return gpudiag::kExitSignalBase + interrupted.signal;
  } catch (const gpudiag::NoGpuError& error) {
    print_error(error.what());
    return kExitNoGpu;
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
    return kExitBadInput;
  } catch (const std::exception& error) {
    print_error(error.what());
    return kExitBadInput;
  }
}
