#include "wddm/conform/checks.hpp"

namespace vidmm::wddm::conform {

const std::vector<Check>& all_checks() {
    static const std::vector<Check> kChecks = [] {
        std::vector<Check> all;
        for (const auto part : {resource_checks, lock_checks, async_checks, offer_checks,
                                miniport_checks, fault_checks}) {
            for (const Check& check : part()) all.push_back(check);
        }
        return all;
    }();
    return kChecks;
}

}  // namespace vidmm::wddm::conform
