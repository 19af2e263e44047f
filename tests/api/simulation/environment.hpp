// How the tests of the simulations are told which seeds to run.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace vidmm::test::simulation {

inline uint64_t from_environment(const char* name, uint64_t otherwise) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::stoull(text) : otherwise;
}

}  // namespace vidmm::test::simulation
