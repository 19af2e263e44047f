// Direct3D 9's objects, by the addresses of their interfaces.
//
// Arguments are taken by position, `this` being 0: COM fixes their order, and not their names.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/import/dump.hpp"
#include "trace/import/gaps.hpp"
#include "trace/import/trace_builder.hpp"

namespace vidmm::trace::import::d3d9 {

struct Device {
    std::vector<ResourcePtr> back_buffers;  // Of the implicit swap chain.
    std::map<uint32_t, ResourcePtr> textures;
    std::map<uint32_t, ResourcePtr> streams;
    std::map<uint32_t, ResourcePtr> targets;
    ResourcePtr indices;
    ResourcePtr depth;
    ResourcePtr automatic_depth;
};

struct Object {
    enum class Kind : uint8_t { buffer, texture, cube, surface, device, swap_chain };

    Kind kind = Kind::surface;
    ResourcePtr storage;  // Null in the system-memory pools, which are not the manager's concern.
    uint32_t mip = 0;     // Of a surface or volume within its texture.
    uint32_t layer = 0;
    Box extent;                             // Of the first or only level, wherever it lies.
    std::shared_ptr<Device> device;         // Of a device, or its implicit swap chain.
    std::vector<ResourcePtr> back_buffers;  // Of an additional swap chain.

    // Levels, implicit surfaces and other interfaces end with the object that they came from.
    uint64_t owner = 0;
    std::vector<uint64_t> dependents;
    bool shares_count = false;  // Whether its Release counts the owner's references.
    int64_t references = 1;     // Those seen to be taken through this address.

    [[nodiscard]] const std::vector<ResourcePtr>& presented() const {
        return device ? device->back_buffers : back_buffers;
    }
};

struct State {
    TraceBuilder& builder;
    Gaps& gaps;
    std::unordered_map<uint64_t, Object> objects{};

    // Null for NULL and for an address that is not known.
    Object* find(const Value& address);
    ResourcePtr storage(const Value& address);
    // The call's `this`. An unknown one throws Skip, but a device is made on demand.
    Object& self(const Call& call);
    Device& device(const Call& call);

    // Replaces whatever had the address before.
    void add(uint64_t address, Object object);
    void remove(uint64_t address);
};

// A sampler, stream or render target's number. Throws Skip if there is no such.
uint32_t slot_of(const Value& slot);
uint32_t cube_face(const Value& face);

struct Rule {
    std::string_view method;
    void (*handler)(State&, const Call&);
};

std::span<const Rule> object_rules();
std::span<const Rule> command_rules();

}  // namespace vidmm::trace::import::d3d9
