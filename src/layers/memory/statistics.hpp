// A device's counters, and the file that always has their latest values. Under the device's lock.
#pragma once

#include <cstdint>
#include <string>

#include "layers/memory/options.hpp"
#include "layers/output_file.hpp"

namespace vidmm::layers::memory {

class Statistics {
public:
    // An empty path is no file. Throws if the file cannot be made.
    Statistics(const std::string& path, uint64_t budget);

    [[nodiscard]] bool is_wanted() const { return file_ != nullptr; }
    // `bytes` wraps around to take some away.
    void add_local(uint64_t bytes);
    [[nodiscard]] bool has_used_half() const { return local_ > budget_ / 2; }
    void note_spilled(uint64_t bytes);
    void write(Tier tier) noexcept;

    uint64_t submissions = 0;
    uint64_t paged_in_bytes = 0;
    uint64_t paged_out_bytes = 0;

private:
    OutputFile file_;
    uint64_t budget_;
    uint64_t local_ = 0;
    uint64_t peak_local_ = 0;
    uint64_t peak_spilled_ = 0;
    std::optional<std::array<uint64_t, 6>> written_;
};

}  // namespace vidmm::layers::memory
