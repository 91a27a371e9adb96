#include "knowledge/chores.hpp"

#include "knowledge/name.hpp"

namespace gpudiag {
namespace {

using knowledge::Name;

Chore chore_of_library(std::string_view path, std::string_view function) {
  const Name file(path);
  if (file.mentions({"torch/utils/data/dataloader"})) {
    const bool restarts = function == "_shutdown_workers" || function == "__init__" ||
                          function == "_get_iterator" || function == "__iter__";
    return restarts ? Chore::WorkerRestart : Chore::Unknown;
  }
  // torch/utils/checkpoint.py recomputes activations, and saves nothing.
  if (file.mentions({"torch/serialization", "safetensors/", "orbax/", "distributed/checkpoint/",
                     "checkpoint_connector", "model_checkpoint", "checkpoint_engine",
                     "utilities/cloud_io", "flax/serialization", "_npyio_impl", "npyio.py"})) {
    return Chore::Checkpoint;
  }
  if (file.mentions({"evaluation_loop"})) return Chore::Evaluation;
  const bool logs =
      file.mentions({"/logging/", "tensorboard", "wandb/", "mlflow/", "matplotlib/", "/loggers/"});
  return logs ? Chore::Logging : Chore::Unknown;
}

}  // namespace

Chore chore_of_name(std::string_view text) {
  const Name name(text);
  if (name.has_word_starting({"save", "snapshot"}) || name.has_first_word({"checkpoint"})) {
    return Chore::Checkpoint;
  }
  if (name.has_word_starting({"evaluat", "validat", "eval_", "val_step"}) ||
      name.has_first_word({"eval"})) {
    // Autograd's own range around each node of the backward pass.
    return name.starts_with({"autograd::"}) ? Chore::Unknown : Chore::Evaluation;
  }
  return name.has_word_starting({"logging", "plot", "visuali"}) ||
                 name.starts_with({"log_metric", "log_image"})
             ? Chore::Logging
             : Chore::Unknown;
}

Chore chore_of_stack(const Trace& trace, StackId stack) {
  for (; stack != 0; stack = trace.frames[stack].caller) {
    const Frame& frame = trace.frames[stack];
    const std::string_view function = trace.strings[frame.function];
    const Chore chore = frame.user_code ? chore_of_name(function)
                                        : chore_of_library(trace.strings[frame.file], function);
    if (chore != Chore::Unknown) return chore;
  }
  return Chore::Unknown;
}

}  // namespace gpudiag
