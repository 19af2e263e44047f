#include "api/simulation/model.hpp"

#include <algorithm>
#include <cstring>

namespace vidmm::test::simulation {

bool same_storage(const vidmm_binding& a, const vidmm_binding& b) {
    return a.buffer.buffer == b.buffer.buffer && a.buffer.offset == b.buffer.offset &&
           a.buffer.data == b.buffer.data && a.image.image == b.image.image;
}

bool overlap(const Spec& spec, const vidmm_region& a, const vidmm_region& b) {
    if (spec.is_image()) return a.mip == b.mip && a.layer == b.layer;
    return a.offset < b.offset + b.size && b.offset < a.offset + a.size;
}

bool Entity::is_streaming(const vidmm_region& region) const {
    return std::ranges::any_of(
        streams, [&](const vidmm_region& streamed) { return overlap(spec, streamed, region); });
}

Known Known::all(Bytes bytes) {
    Bytes defined(bytes.size());
    std::memset(defined.data(), 1, defined.size());
    return {std::move(bytes), std::move(defined)};
}

std::string Known::differs_from(const uint8_t* actual) const {
    return difference(actual, bytes, defined);
}

uint64_t Known::count() const {
    // A sample is enough to show that a run checked something.
    constexpr size_t kStride = 256;
    uint64_t count = 0;
    for (size_t at = 0; at + kStride <= defined.size(); at += kStride) count += defined[at];
    return count * kStride;
}

Version::Version(const Spec& spec) : spec_(spec), parts_(parts_of(spec)) {
    for (const vidmm_region& part : parts_) {
        const uint64_t size = packing_of(spec, part).size();
        contents_.push_back({Bytes(size), Bytes(size)});
    }
}

void Version::forget() {
    for (Known& part : contents_) part.defined = Bytes(part.defined.size());
}

std::shared_ptr<Version> Version::discarded(const Spec& spec) {
    auto version = std::make_shared<Version>(spec);
    if (!spec.is_image()) version->unwritten_ = Known::all(Bytes(spec.size)).defined;
    return version;
}

void Version::mark_written(const vidmm_region& region) {
    if (!unwritten_.empty()) std::memset(&unwritten_[region.offset], 0, region.size);
}

uint64_t Version::unwritten_from(uint64_t offset) const {
    uint64_t end = offset;
    while (end < unwritten_.size() && unwritten_[end] != 0) ++end;
    return end - offset;
}

size_t Version::part_index(const vidmm_region& region) const {
    size_t index = 0;
    while (parts_.at(index).mip != region.mip || parts_[index].layer != region.layer ||
           parts_[index].aspect != region.aspect) {
        ++index;
    }
    return index;
}

Known Version::read(const vidmm_region& region) {
    const size_t index = part_index(region);
    const auto cut = [&](Bytes& bytes) {
        return read_mapping(window_into(bytes, spec_, parts_[index], region),
                            packing_of(spec_, region));
    };
    return {cut(contents_[index].bytes), cut(contents_[index].defined)};
}

void Version::write(const vidmm_region& region, const Known& known) {
    const size_t index = part_index(region);
    const auto paste = [&](Bytes& whole, const Bytes& bytes) {
        write_mapping(window_into(whole, spec_, parts_[index], region), packing_of(spec_, region),
                      bytes);
    };
    paste(contents_[index].bytes, known.bytes);
    paste(contents_[index].defined, known.defined);
}

}  // namespace vidmm::test::simulation
