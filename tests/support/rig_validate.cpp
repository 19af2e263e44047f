// The one place where these tests look behind the public API.
#include "api/entry.hpp"
#include "support/rig.hpp"

namespace vidmm::test {

void Rig::validate() const {
    try {
        mm->core.validate();
    } catch (const core::Error& error) {
        throw Failure(std::string("the manager's tables disagree: ") + error.what());
    }
}

}  // namespace vidmm::test
