// The process's environment, through which the validation layer takes its settings.
#pragma once

namespace vidmm::devices {

// Leaves a variable that is already set.
void set_default_environment(const char* name, const char* value);

}  // namespace vidmm::devices
