// The scenarios. The validator holds the driver to every rule during each of them.
#pragma once

#include <string_view>
#include <vector>

namespace vidmm::wddm::conform {

class Session;

struct Check {
    // A failed expectation, a crash or a hang fails the first. The scenario also gives the driver
    // its chance to break the others.
    std::vector<std::string_view> rules;
    std::string_view name;
    void (*run)(Session&);
};

const std::vector<Check>& all_checks();

std::vector<Check> resource_checks();
std::vector<Check> lock_checks();
std::vector<Check> async_checks();
std::vector<Check> offer_checks();
std::vector<Check> miniport_checks();
std::vector<Check> fault_checks();

}  // namespace vidmm::wddm::conform
