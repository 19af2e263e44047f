#include "core/policy/shortlist.hpp"

namespace vidmm::core {

void Shortlist::cut() noexcept {
    std::nth_element(keys_.data(), &keys_[length_], &keys_[end_]);
    bound_ = keys_[length_];
    end_ = length_;
}

void Shortlist::finish() noexcept {
    if (end_ > length_) cut();
    std::sort(keys_.data(), &keys_[end_]);
    end_ = static_cast<size_t>(std::unique(keys_.data(), &keys_[end_]) - keys_.data());
}

void Shortlist::insert(Key key) noexcept {
    Key* const first = &keys_[first_];
    Key* end =
        std::remove_if(first, &keys_[end_], [&](Key old) { return id_of(old) == id_of(key); });
    if (key < bound_) {
        Key* const place = std::upper_bound(first, end, key);
        std::shift_right(place, ++end, 1);
        *place = key;
    }
    end_ = static_cast<size_t>(end - keys_.data());
    if (end_ > kLongest) bound_ = keys_[--end_];
}

}  // namespace vidmm::core
