// What observers call a resource.
#pragma once

#include <string>
#include <string_view>

#include "trace/event.hpp"

namespace vidmm::trace::replay {

// Never empty. A very long name loses its middle, since paths differ most at their ends.
std::string shown_name(Id id, std::string_view name);

// The name with '#' for each number, decimal or hexadecimal: "texture 12" gives "texture #".
std::string family_of(std::string_view name);

}  // namespace vidmm::trace::replay
