#include "core/resource/labels.hpp"

#include <cstring>

namespace vidmm::core {

void* Labels::allocate(size_t size) {
    return (size <= kLargestListed ? &slabs_ : memory_)->allocate(size, alignof(Label));
}

Label* Labels::make(const char* name, uint64_t tag) {
    const size_t length = std::strlen(name);
    const size_t size = size_for(length);
    Unused* unused = size <= kLargestListed ? unused_[size / kStep] : nullptr;
    if (unused != nullptr) unused_[size / kStep] = unused->next;
    auto* label = new (unused != nullptr ? unused : allocate(size)) Label{tag};
    std::memcpy(label + 1, name, length + 1);
    return label;
}

void Labels::free(Label* label) noexcept {
    const size_t size = size_for(std::strlen(label->name()));
    if (size > kLargestListed) return memory_->deallocate(label, size, alignof(Label));
    unused_[size / kStep] = new (label) Unused{unused_[size / kStep]};
}

}  // namespace vidmm::core
