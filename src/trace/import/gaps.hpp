#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace vidmm::trace::import {

// Counts the memory-related calls that the trace does not follow, or follows only roughly.
class Gaps {
public:
    void add(std::string_view call, std::string_view reason) {
        constexpr size_t kMaxKinds = 200;
        constexpr size_t kMaxNameLength = 80;
        std::string key(call.substr(0, kMaxNameLength));
        key.append(": ").append(reason);
        ++counts_[counts_.size() < kMaxKinds || counts_.contains(key) ? key : "others"];
    }

    // By "call: reason".
    [[nodiscard]] const std::map<std::string, uint64_t>& counts() const { return counts_; }

private:
    std::map<std::string, uint64_t> counts_;
};

inline constexpr const char* kNotSupported = "not supported";

}  // namespace vidmm::trace::import
