#include "devices/message_log.hpp"

#include <algorithm>
#include <utility>

namespace vidmm::devices {

void MessageLog::add(std::string message) {
    const std::lock_guard lock(mutex_);
    if (sink_ != nullptr) {
        if (messages_.size() < kCapacity && std::ranges::count(messages_, message) == 0)
            sink_(messages_.emplace_back(std::move(message)));
    } else if (messages_.size() < kCapacity) {
        messages_.push_back(std::move(message));
    } else {
        ++dropped_;
    }
}

std::vector<std::string> MessageLog::take() {
    const std::lock_guard lock(mutex_);
    if (dropped_ != 0) {
        messages_.push_back(concat("and ", std::exchange(dropped_, 0), " more messages"));
    }
    return std::exchange(messages_, {});
}

}  // namespace vidmm::devices
