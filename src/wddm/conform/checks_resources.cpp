// Handles, resources, allocations, command buffers, priority and residency.
#include <algorithm>
#include <cstring>

#include "wddm/conform/checks.hpp"
#include "wddm/conform/session.hpp"
#include "wddm/names.hpp"

namespace vidmm::wddm::conform {
namespace {

ResourceDesc shared_target() {
    ResourceDesc desc = ResourceDesc::render_target(96, 40);
    desc.flags.SharedResource = true;
    return desc;
}

Resource* open_view(App& app, App& owner, const Resource& resource) {
    Resource* view = nullptr;
    need(app.open(owner.share(resource), view), "OpenResource");
    return view;
}

void opens_adapter_and_device(Session& session) {
    App& app = session.open();
    expect(session.driver_version() != 0, "OpenAdapter left DriverVersion 0");
    expect(app.driver_handle() != &app.kernel_device(), "CreateDevice left hDevice unchanged");
    const D3DDDI_DEVICEFUNCS& funcs = app.funcs();
    expect(funcs.pfnCreateResource != nullptr || funcs.pfnCreateResource2 != nullptr,
           "the device has no CreateResource");
    expect(funcs.pfnOpenResource != nullptr && funcs.pfnDestroyResource != nullptr &&
               funcs.pfnDestroyDevice != nullptr,
           "the device lacks OpenResource, DestroyResource or DestroyDevice");
    expect(funcs.pfnLock != nullptr && funcs.pfnUnlock != nullptr &&
               (funcs.pfnFlush != nullptr || funcs.pfnFlush1 != nullptr),
           "the device lacks Lock, Unlock or Flush");
    // Each has to call back with its own handle.
    App& second = session.open();
    expect(second.driver_handle() != app.driver_handle(), "two devices got the same hDevice");
    app.make(ResourceDesc::buffer(kSmallBuffer));
    second.make(ResourceDesc::buffer(kSmallBuffer));
}

void pairs_handles(Session& session) {
    App& app = session.open();
    std::set<HANDLE> handles;
    for (const ResourceDesc& desc :
         {ResourceDesc::buffer(100), ResourceDesc::buffer(100),
          ResourceDesc::dynamic_buffer(kSmallBuffer),
          ResourceDesc::buffer(kSmallBuffer, D3DDDIPOOL_SYSTEMMEM),
          ResourceDesc::texture(D3DDDIFMT_DXT1, 64, 64, 7), ResourceDesc::render_target(33, 17)}) {
        expect(handles.insert(app.make(desc)->driver_handle).second,
               "two live resources got the same hResource");
    }
}

void frees_what_it_made(Session& session) {
    App& app = session.open();
    for (const ResourceDesc& desc :
         {ResourceDesc::buffer(kSmallBuffer), ResourceDesc::dynamic_buffer(kSmallBuffer),
          ResourceDesc::render_target(64, 64)}) {
        Resource* resource = app.make(desc, 1);
        if (desc.flags.Dynamic) app.write(resource, 2, {Mode::discard});
        need(app.destroy(resource), "DestroyResource");
    }
}

void shares_across_devices(Session& session) {
    App& owner = session.open();
    App& other = session.open();
    Resource* original = owner.make(shared_target(), 1);
    expect(owner.share(*original).handle != 0, "a shared resource has no kernel resource");
    Resource* view = open_view(other, owner, *original);
    expect(other.holds(other.snapshot(view), 1),
           "another device saw other contents in a shared resource");
    need(other.destroy(view), "DestroyResource");
    expect(owner.holds(original, 1), "closing a view changed the shared resource");
}

void never_renames_shared(Session& session) {
    App& owner = session.open();
    App& other = session.open();
    ResourceDesc desc = ResourceDesc::texture(D3DDDIFMT_A8R8G8B8, 64, 64);
    desc.flags.SharedResource = desc.flags.Dynamic = true;
    const auto kinds = [&](App& app, const Resource* resource) {
        std::vector<std::pair<size_t, UINT>> found;
        for (const kernel::AllocationReport& each : session.allocations(app)) {
            if (each.resource == resource->runtime_handle)
                found.emplace_back(each.info.Size, each.info.SupportedWriteSegmentSet);
        }
        return found;
    };
    Resource* original = owner.make(desc, 1);
    expect(kinds(owner, original) == kinds(other, other.make(desc)),
           "one description gave two devices different allocations");

    Resource* view = open_view(other, owner, *original);
    owner.snapshot(original);
    owner.write(original, 2, {Mode::discard});
    need(owner.finish(), "Flush");
    expect(other.holds(other.snapshot(view), 2),
           "after a discard, another device still saw the old contents");
}

void addresses_surfaces(Session& session) {
    App& app = session.open();
    ResourceDesc flat = ResourceDesc::texture(D3DDDIFMT_A8R8G8B8, 37, 21, 5);
    ResourceDesc cube = ResourceDesc::texture(D3DDDIFMT_DXT1, 16, 16, 3);
    cube.flags.Texture = false;
    cube.flags.CubeMap = true;
    cube.chains = 6;
    ResourceDesc volume = ResourceDesc::texture(D3DDDIFMT_A8R8G8B8, 9, 6, 2);
    volume.flags.Texture = false;
    volume.flags.Volume = true;
    volume.depth = 4;
    for (ResourceDesc desc : {flat, cube, volume}) {
        desc.flags.Dynamic = true;
        Resource* source = app.make(desc);
        Resource* copy = app.make(desc);
        const auto count = static_cast<UINT>(source->surfaces.size());
        for (UINT i = 0; i < count; ++i) app.write(source, i, {Mode::plain, i});
        for (UINT i = 0; i < count; ++i)
            expect(app.holds(source, i, i),
                   "surface " + std::to_string(i) + " changed when others were written");
        need(app.copy_all(copy, source), desc.flags.Volume ? "VolBlt" : "TexBlt");
        for (UINT i = 0; i < count; ++i)
            expect(app.holds(copy, i, i),
                   "surface " + std::to_string(i) + " of a copied texture is wrong");
    }
}

void reports_lack_of_memory(Session& session) {
    App& app = session.open();
    const Interception no_memory(session, [](const Callback& callback) {
        return callback.name == "pfnAllocateCb" ? callback.fail(E_OUTOFMEMORY) : callback.forward();
    });
    for (const ResourceDesc& desc : {ResourceDesc::buffer(kLargeBuffer),
                                     ResourceDesc::render_target(512, 512), shared_target()}) {
        // The validator judges the result. A driver that allocates late may succeed.
        Resource* resource = nullptr;
        if (SUCCEEDED(app.create(desc, resource))) app.destroy(resource);
    }
}

void ignores_what_does_not_apply(Session& session) {
    App& app = session.open();
    session.validator.blame = {{"RES-10", "RES-11"}, {"ALLOC-9", "RES-11"}};
    session.validator.adjust = [](const runtime::Call& call) {
        if (call.function != "CreateResource") return;
        auto& args = *static_cast<D3DDDIARG_CREATERESOURCE*>(call.args);
        if (!args.Flags.VertexBuffer) args.Fvf = 0xFFFFFFFF;
        args.MipLevels = 77;
        args.RefreshRate = {0xDEAD, 0};
        args.VidPnSourceId = 3;
    };
    for (const ResourceDesc& desc :
         {ResourceDesc::buffer(kSmallBuffer), ResourceDesc::render_target(40, 24)}) {
        expect(app.holds(app.snapshot(app.make(desc, 1)), 1),
               "stray members changed how a resource is laid out");
    }
}

void submits_before_freeing(Session& session) {
    App& app = session.open();
    Resource* source = app.make(ResourceDesc::buffer(kSmallBuffer), 1);
    Resource* copy = app.snapshot(source);
    session.gate.close();
    need(app.destroy(source), "DestroyResource");
    app.make(ResourceDesc::dynamic_buffer(kSmallBuffer), 2);
    expect(app.holds(copy, 1), "a copy out of a resource was lost when that was destroyed");
}

void reaches_system_memory(Session& session) {
    App& app = session.open();
    for (ResourceDesc desc :
         {ResourceDesc::buffer(5000), ResourceDesc::texture(D3DDDIFMT_A8R8G8B8, 19, 11)}) {
        desc.flags.Dynamic = true;
        Resource* video = app.make(desc);
        desc.flags.Dynamic = false;
        desc.pool = D3DDDIPOOL_SYSTEMMEM;
        Resource* system = app.make(desc);
        for (const UINT seed : {1U, 2U}) {
            app.write(system, seed);
            need(app.copy_all(video, system), "a blit from system memory");
            expect(app.holds(video, seed),
                   "a blit from system memory did not see what the runtime had written there");
        }
    }
}

void marks_primaries(Session& session) {
    App& app = session.open();
    ResourceDesc desc = ResourceDesc::flip_chain(64, 48, 3);
    desc.source = 1;
    Resource* chain = app.make(desc);
    app.make(ResourceDesc::render_target(64, 48));
    for (UINT frame = 0; frame < 4; ++frame) {
        need(app.fill(chain, chain->back_buffer, {0, 0, 64, 48}, frame), "ColorFill");
        need(app.present(chain), "Present");
    }
}

// Enough commands to fill any first command buffer, each with its own pixel to show for it.
void lists_what_commands_use(Session& session) {
    constexpr LONG kSide = 40;
    App& app = session.open();
    Resource* target = app.make(ResourceDesc::render_target(kSide, kSide));
    for (LONG i = 0; i < kSide * kSide; ++i) {
        need(app.fill(target, 0, {i % kSide, i / kSide, i % kSide + 1, i / kSide + 1},
                      static_cast<D3DCOLOR>(i)),
             "ColorFill");
        if (i == 10 || i == 20) app.submit();
    }
    Resource* copy = app.snapshot(target);
    const Mapping mapping = app.map(copy, {Mode::read_only});
    for (size_t i = 0; i < size_t{kSide} * kSide; ++i) {
        D3DCOLOR color = 0;
        std::memcpy(&color, mapping.data + i / kSide * mapping.pitch + i % kSide * sizeof(color),
                    sizeof(color));
        expect(color == i, "fill " + std::to_string(i) + " of a long run did not arrive");
    }
}

void adopts_buffers_after_failure(Session& session) {
    App& app = session.open();
    Resource* source = app.make(ResourceDesc::buffer(kSmallBuffer), 1);
    app.snapshot(source);
    {
        const Interception failure(session, [](const Callback& callback) {
            return callback.name == "pfnRenderCb" ? callback.fail(E_OUTOFMEMORY)
                                                  : callback.forward();
        });
        app.flush();
    }
    expect(app.holds(app.snapshot(source), 1), "commands were lost after a failed pfnRenderCb");
}

void forwards_priority(Session& session) {
    App& app = session.open();
    Resource* resource = app.make(ResourceDesc::buffer(kLargeBuffer), 1);
    need(app.set_priority(resource, D3DDDI_ALLOCATIONPRIORITY_HIGH), "SetPriority");
    app.submit();
    const auto has_it = [](const kernel::AllocationReport& each) {
        return each.info.AllocationPriority == D3DDDI_ALLOCATIONPRIORITY_HIGH;
    };
    if (!std::ranges::any_of(session.allocations(app), has_it))
        session.warn("RESID-1", "no allocation got the priority that SetPriority was given");
}

void reports_least_resident(Session& session) {
    App& app = session.open();
    std::array<Resource*, 3> resources{};
    for (Resource*& resource : resources)
        resource = app.make(ResourceDesc::buffer(kLargeBuffer), 1);
    for (const auto& [odd_one, wanted] :
         {std::pair{D3DDDI_RESIDENCYSTATUS_RESIDENTINGPUMEMORY, S_OK},
          std::pair{D3DDDI_RESIDENCYSTATUS_RESIDENTINSHAREDMEMORY, S_RESIDENT_IN_SHARED_MEMORY},
          std::pair{D3DDDI_RESIDENCYSTATUS_NOTRESIDENT, S_NOT_RESIDENT}}) {
        size_t answers = 0;
        const Interception second_is_odd(session, [&, odd = odd_one](const Callback& callback) {
            const HRESULT result = callback.forward();
            if (callback.name != "pfnQueryResidencyCb" || FAILED(result)) return result;
            const auto& args = callback.as<D3DDDICB_QUERYRESIDENCY>();
            for (UINT i = 0; i < (args.hResource != nullptr ? 1 : args.NumAllocations); ++i) {
                args.pResidencyStatus[i] =
                    ++answers == 2 ? odd : D3DDDI_RESIDENCYSTATUS_RESIDENTINGPUMEMORY;
            }
            return result;
        });
        const HRESULT result = app.query_residency(resources);
        need(result, "QueryResourceResidency");
        expect(answers >= 2, "QueryResourceResidency did not ask the kernel about each resource");
        expect(result == wanted, "QueryResourceResidency gave " + result_name(result) +
                                     " for answers that make it " + result_name(wanted));
    }
}

}  // namespace

std::vector<Check> resource_checks() {
    return {
        {{"RES-15"}, "opens an adapter and two devices", opens_adapter_and_device},
        {{"RES-2", "RES-5", "ALLOC-1"}, "gives each resource its own handle", pairs_handles},
        {{"RES-6", "RES-14", "ALLOC-10"}, "frees what it allocated", frees_what_it_made},
        {{"RES-4", "RES-7", "KMD-6"}, "shares a resource across devices", shares_across_devices},
        {{"RES-8"}, "discards a shared resource in place", never_renames_shared},
        {{"RES-9"}, "addresses mips, faces and slices", addresses_surfaces},
        {{"RES-10"}, "creates when memory has run out", reports_lack_of_memory},
        {{"RES-11"}, "ignores members that do not apply", ignores_what_does_not_apply},
        {{"RES-13"}, "destroys a resource that commands use", submits_before_freeing},
        {{"ALLOC-5"}, "blits from the runtime's system memory", reaches_system_memory},
        {{"ALLOC-9"}, "creates and presents a flip chain", marks_primaries},
        {{"ALLOC-14", "ALLOC-12", "ALLOC-13"},
         "fills several command buffers",
         lists_what_commands_use},
        {{"ALLOC-13"}, "goes on after a failed submission", adopts_buffers_after_failure},
        {{"RESID-1", "RESID-2"}, "sets a priority", forwards_priority},
        {{"RESID-3", "RESID-2"}, "reports the least resident resource", reports_least_resident},
    };
}

}  // namespace vidmm::wddm::conform
