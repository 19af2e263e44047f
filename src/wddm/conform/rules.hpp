// What each rule asks of a driver or its miniport.
#pragma once

#include <span>
#include <string_view>

namespace vidmm::wddm::conform {

struct Rule {
    std::string_view id;
    std::string_view demand;  // Completes "The driver should ...".
};

std::span<const Rule> all_rules();
// Empty for an unknown id.
std::string_view demand_of(std::string_view id);

}  // namespace vidmm::wddm::conform
