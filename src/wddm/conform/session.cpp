#include "wddm/conform/session.hpp"

#include <cstring>

#include "wddm/formats.hpp"
#include "wddm/names.hpp"

namespace vidmm::wddm::conform {
namespace {

// Calls visit(bytes in the mapping, bytes of the seed's pattern, size) for each piece of a surface.
template <typename Visit>
void for_each_piece(const Resource& resource, const Mapping& mapping, UINT seed, UINT index,
                    const Visit& visit) {
    // The length is a prime, so no shift by rows or pages maps the pattern onto itself.
    std::array<std::byte, 1021> pattern{};
    uint32_t state = seed * 2654435761U + 1;
    for (std::byte& each : pattern) {
        state = state * 1664525U + 1013904223U;
        each = static_cast<std::byte>(state >> 24);
    }
    const D3DDDI_SURFACEINFO& surface = resource.surfaces[index];
    const PixelBlock block = pixel_block(resource.desc.format);
    const size_t row_bytes = size_t{block.blocks(surface.Width)} * block.bytes;
    size_t phase = 0;
    for (size_t z = 0; z < surface.Depth; ++z) {
        for (size_t y = 0; y < block.blocks(surface.Height); ++y) {
            for (size_t x = 0, size = 0; x < row_bytes;
                 x += size, phase = (phase + size) % pattern.size()) {
                size = std::min(row_bytes - x, pattern.size() - phase);
                visit(mapping.data + z * mapping.slice_pitch + y * mapping.pitch + x,
                      &pattern[phase], size);
            }
        }
    }
}

}  // namespace

void skip(const std::string& why) {
    throw Stop{Note::Kind::skipped, why};
}

void expect(bool condition, const std::string& otherwise) {
    if (!condition) throw Stop{Note::Kind::stopped, otherwise};
}

void need(HRESULT result, const std::string& step) {
    if (result == E_NOTIMPL) skip(step + " is not implemented");
    expect(SUCCEEDED(result), step + " gave " + result_name(result));
}

void paint(const Resource& resource, const Mapping& mapping, UINT seed, UINT surface) {
    for_each_piece(
        resource, mapping, seed, surface,
        [](std::byte* to, const std::byte* from, size_t size) { std::memcpy(to, from, size); });
}

Resource* App::make(const ResourceDesc& desc) {
    Resource* resource = nullptr;
    need(create(desc, resource), "CreateResource");
    return resource;
}

Resource* App::make(const ResourceDesc& desc, UINT seed) {
    Resource* resource = make(desc);
    write(resource, seed);
    return resource;
}

Mapping App::map(Resource* resource, const LockDesc& desc) {
    Mapping mapping;
    need(lock(resource, desc, mapping), "a lock");
    expect(mapping.data != nullptr, "a lock gave no pSurfData");
    return mapping;
}

Mapping App::write(Resource* resource, UINT seed, const LockDesc& desc) {
    const Mapping mapping = map(resource, desc);
    paint(*resource, mapping, seed, desc.surface);
    need(unlock(resource, desc.surface), "an unlock");
    return mapping;
}

Resource* App::snapshot(Resource* resource) {
    const ResourceDesc& desc = resource->desc;
    if (desc.is_buffer()) {
        Resource* copy = make(ResourceDesc::buffer(desc.width));
        need(copy_all(copy, resource), "BufBlt");
        return copy;
    }
    Resource* copy = make(ResourceDesc::render_target(desc.width, desc.height));
    need(copy_surface(copy, 0, {}, resource, 0,
                      {0, 0, static_cast<LONG>(desc.width), static_cast<LONG>(desc.height)}),
         "Blt");
    return copy;
}

bool App::holds(Resource* resource, UINT seed, UINT surface) {
    need(synchronize(), "a queued call");
    bool is_equal = true;
    for_each_piece(*resource, map(resource, {Mode::read_only, surface}), seed, surface,
                   [&](const std::byte* found, const std::byte* wanted, size_t size) {
                       is_equal = is_equal && std::memcmp(found, wanted, size) == 0;
                   });
    need(unlock(resource, surface), "an unlock");
    return is_equal;
}

void App::submit() {
    need(flush(), "Flush");
    need(synchronize(), "a queued call");
}

void App::offer_one(Resource* resource, D3DDDI_OFFER_PRIORITY priority) {
    need(offer({&resource, 1}, priority), "OfferResources");
}

bool App::reclaim_one(Resource* resource) {
    constexpr BOOL kUnwritten = 0x55;
    BOOL discarded = kUnwritten;
    need(reclaim({&resource, 1}, &discarded), "ReclaimResources");
    expect(discarded != kUnwritten, "ReclaimResources did not write pDiscarded");
    return discarded != FALSE;
}

Session::Session(devices::Gpu& gpu, const DriverEntryPoints& driver, Journal& journal)
    : gate(gpu), validator(journal, gate), journal_(journal), gpu_(gpu), driver_(driver) {}

Session::~Session() {
    shut_down();
}

void Session::shut_down() {
    gate.open();
    apps_.clear();
    adapter_.reset();
    journal_.write(Note::Kind::at, "the miniport, while it was being closed");
    kernel_.reset();
    journal_.write(Note::Kind::at);
}

void Session::restart(std::chrono::milliseconds timeout) {
    shut_down();
    journal_.write(Note::Kind::at, kOpeningMiniport);
    kernel_.emplace(gpu_.manager_desc(), gpu_.vk(), driver_.open_miniport,
                    kernel::Options{&validator, timeout});
    journal_.write(Note::Kind::at);
}

App& Session::open(const runtime::DeviceOptions& options) {
    if (!kernel_) restart();
    if (!adapter_) adapter_.emplace(*kernel_, driver_, CallValidator::adapter_options());
    journal_.write(Note::Kind::at, kOpeningMiniport);
    return apps_.emplace_back(*adapter_, options);
}

App& Session::open_async(Threading threading) {
    App& app = open({threading});
    if (!app.has_lock_async()) skip("the driver has no LockAsync");
    return app;
}

void Session::close(App& app) {
    apps_.remove_if([&](const App& each) { return &each == &app; });
}

uint64_t Session::offered_bytes(const App& app) {
    uint64_t bytes = 0;
    for (const kernel::AllocationReport& each : allocations(app)) {
        if (each.offer != D3DDDI_OFFER_PRIORITY_NONE) bytes += each.info.Size;
    }
    return bytes;
}

}  // namespace vidmm::wddm::conform
