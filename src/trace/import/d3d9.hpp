// Follows the calls of Direct3D 9 and 9Ex.
#pragma once

#include "trace/import/d3d9_state.hpp"

namespace vidmm::trace::import::d3d9 {

class Importer {
public:
    Importer(TraceBuilder& builder, Gaps& gaps) : state_{builder, gaps} {}

    // False if the call is not of this API. Throws Skip and Fault.
    bool follow(const Call& call);

private:
    State state_;
};

}  // namespace vidmm::trace::import::d3d9
