#include "layers/memory/statistics.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "core/base/error.hpp"

namespace vidmm::layers::memory {

Statistics::Statistics(const std::string& path, uint64_t budget)
    : file_(path.empty() ? nullptr : create_output(path)), budget_(budget) {}

void Statistics::add_local(uint64_t bytes) {
    local_ += bytes;
    peak_local_ = std::max(peak_local_, local_);
}

void Statistics::note_spilled(uint64_t bytes) {
    peak_spilled_ = std::max(peak_spilled_, bytes);
}

void Statistics::write(Tier tier) noexcept {
    using core::ull;
    const std::array state{submissions,    peak_local_,     peak_spilled_,
                           paged_in_bytes, paged_out_bytes, static_cast<uint64_t>(tier)};
    if (!is_wanted() || state == written_) return;
    // A device that a program only probes adds nothing to a sum.
    const bool is_used = submissions + peak_local_ + peak_spilled_ != 0;
    const std::string_view name = kTierNames[static_cast<size_t>(tier)];
    std::array<char, 384> text{};
    // It never gets shorter, so one write replaces it.
    const int length = std::snprintf(
        text.data(), text.size(),
        "{\"submissions\": %llu, \"budget_bytes\": %llu, \"peak_local_bytes\": %llu, "
        "\"spilled_bytes\": %llu, \"paged_in_bytes\": %llu, \"paged_out_bytes\": %llu, "
        "\"paging\": %*s\"%s\"}\n",
        ull(submissions), ull(is_used ? budget_ : 0), ull(peak_local_), ull(peak_spilled_),
        ull(paged_in_bytes), ull(paged_out_bytes), static_cast<int>(7 - name.size()), "",
        name.data());
    if (::pwrite(::fileno(file_.get()), text.data(), static_cast<size_t>(length), 0) == length)
        written_ = state;
}

}  // namespace vidmm::layers::memory
