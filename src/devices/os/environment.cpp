#include "devices/os/environment.hpp"

#include <cstdlib>

namespace vidmm::devices {

void set_default_environment(const char* name, const char* value) {
#ifdef _WIN32
    if (std::getenv(name) == nullptr) _putenv_s(name, value);
#else
    setenv(name, value, 0);
#endif
}

}  // namespace vidmm::devices
