// Text for people: sizes, and progress on a terminal.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace vidmm::cli {

// Such as "512 B" or "96.0 MiB".
std::string format_bytes(uint64_t bytes);

// Such as "1 frame" or "2 frames".
std::string counted(uint64_t count, std::string_view noun);

// One line on standard error, redrawn at most ten times a second and erased at the end. It prints
// nothing unless standard error is a terminal.
class Progress {
public:
    explicit Progress(std::string label);
    ~Progress();
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;

    // `fraction` runs from 0 to 1, and is negative if unknown. Cheap enough to call once a frame.
    void update(double fraction, std::string_view detail = {});

private:
    std::string label_;
    bool on_terminal_;
    bool drawn_ = false;
    std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace vidmm::cli
