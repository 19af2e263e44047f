#include "core/policy.hpp"

namespace vidmm::core {

Owned<EvictionPolicy> make_adaptive_policy(HostMemory* memory, const History& history) {
    return make_lru_policy(memory, history);
}

}  // namespace vidmm::core
