# The rules are private, so that the renderers, which read a ScenarioRun, cannot include them.
gpudiag_library(scenarios
  PUBLIC gpudiag_report gpudiag_probes
  PRIVATE gpudiag_rules gpudiag_launch gpudiag_system)
