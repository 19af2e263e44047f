#include "trace/replay/manager.hpp"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

namespace vidmm::trace::replay {

Manager::Manager(const vidmm_manager_desc& desc) {
    const vidmm_result result = vidmm_create_manager(&desc, &mm_);
    if (result != VIDMM_OK) {
        throw std::runtime_error(
            fmt::format("cannot make a manager on this device ({})", vidmm_result_name(result)));
    }
}

void Manager::fail(vidmm_result result) const {
    std::array<char, 512> message{"the manager gave an answer that the replayer cannot follow"};
    if (result < 0) vidmm_last_error(mm_, message.data(), message.size());
    const std::string text = fmt::format("{} ({})", message.data(), vidmm_result_name(result));
    if (result == VIDMM_ERROR_OUT_OF_VIDEO_MEMORY) throw NoRoom(text);
    throw std::runtime_error(text);
}

}  // namespace vidmm::trace::replay
