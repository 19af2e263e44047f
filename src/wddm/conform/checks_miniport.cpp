// The miniport, reached through its user-mode driver.
#include <cstring>

#include "wddm/conform/checks.hpp"
#include "wddm/conform/session.hpp"

namespace vidmm::wddm::conform {
namespace {

void describes_allocations(Session& session) {
    App& app = session.open();
    ResourceDesc hidden = ResourceDesc::render_target(100, 100);
    hidden.flags.NotLockable = true;
    for (const ResourceDesc& desc :
         {ResourceDesc::buffer(1), ResourceDesc::dynamic_buffer(kSmallBuffer),
          ResourceDesc::buffer(100, D3DDDIPOOL_NONLOCALVIDMEM),
          ResourceDesc::buffer(100, D3DDDIPOOL_SYSTEMMEM), hidden,
          ResourceDesc::flip_chain(64, 64, 2)}) {
        app.snapshot(app.make(desc));  // Some drivers allocate at the first use.
    }
    app.submit();

    const Interception cut_short(session, [](const Callback& callback) {
        if (callback.name != "pfnAllocateCb") return callback.forward();
        auto& args = callback.as<D3DDDICB_ALLOCATE>();
        for (UINT i = 0; i < args.NumAllocations; ++i)
            args.pAllocationInfo[i].PrivateDriverDataSize = 0;
        return callback.forward();
    });
    Resource* resource = nullptr;
    app.create(ResourceDesc::buffer(kLargeBuffer), resource);  // The kernel judges the status.
}

void outlives_its_creator(Session& session) {
    App& owner = session.open();
    App& other = session.open();
    ResourceDesc desc = ResourceDesc::render_target(50, 50);
    desc.flags.SharedResource = true;
    const runtime::SharedResource shared = owner.share(*owner.make(desc, 1));
    Resource* view = nullptr;
    need(other.open(shared, view), "OpenResource");
    session.close(owner);

    App& late = session.open();
    Resource* late_view = nullptr;
    need(late.open(shared, late_view), "OpenResource, after the creator's device had ended,");
    expect(other.holds(other.snapshot(view), 1) && late.holds(late.snapshot(late_view), 1),
           "a shared resource changed when its creator's device ended");
}

void survives_null_handles(Session& session) {
    App& app = session.open();
    app.snapshot(app.make(ResourceDesc::buffer(kSmallBuffer), 1));
    // The kernel judges the statuses. A miniport that never asks has nothing to fail.
    session.kernel().set_stress({.hide_handles = true});
    Resource* resource = nullptr;
    app.create(ResourceDesc::buffer(kLargeBuffer), resource);
    app.flush();
    session.kernel().set_stress({});
}

void copy_three_times(App& app) {
    Resource* source = app.make(ResourceDesc::dynamic_buffer(kSmallBuffer));
    Resource* copy = app.make(ResourceDesc::dynamic_buffer(kSmallBuffer));
    for (const UINT seed : {1U, 2U, 3U}) {
        app.write(source, seed);
        need(app.copy_buffer(copy, 0, source, {0, 1000}), "BufBlt");
        need(app.copy_buffer(copy, 1000, source, {1000, kSmallBuffer - 1000}), "BufBlt");
        expect(app.holds(copy, seed),
               "copy " + std::to_string(seed) + " went to or came from the wrong address");
    }
}

// From the second time on nothing has moved, so the kernel does not patch.
void prepatches(Session& session) {
    copy_three_times(session.open());
}

void patches_repeatedly(Session& session) {
    App& app = session.open();
    session.kernel().set_stress({.relocate = true});
    copy_three_times(app);
}

void validates_commands(Session& session) {
    constexpr size_t kMostWords = 64;
    // A refusal is right. What the GPU trips over is the miniport's fault.
    session.validator.blame = {{"ALLOC-14", ""}, {"KMD-12", "KMD-11"}};
    App& app = session.open();
    Resource* source = app.make(ResourceDesc::render_target(32, 32), 1);
    Resource* copy = app.make(ResourceDesc::render_target(32, 32));
    app.submit();
    size_t words = 1;
    for (size_t word = 0; word < words && !session.kernel().is_removed(app.kernel_device());
         ++word) {
        const Interception damage(session, [&](const Callback& callback) {
            if (callback.name != "pfnRenderCb") return callback.forward();
            const auto& args = callback.as<D3DDDICB_RENDER>();
            words = std::min(args.CommandLength / sizeof(UINT), kMostWords);
            for (kernel::Context& context : app.kernel_device().contexts) {
                const UINT huge = 0x7FFFFFF0;
                if (&context == args.hContext && word < words)
                    std::memcpy(&context.lent.commands.at(args.CommandOffset + word * sizeof(UINT)),
                                &huge, sizeof(huge));
            }
            return callback.forward();
        });
        app.copy_surface(copy, 0, {}, source, 0, {0, 0, 16, 16});
        app.flush();
    }
}

}  // namespace

std::vector<Check> miniport_checks() {
    return {
        {{"KMD-1", "KMD-3", "KMD-4"},
         "describes each kind of allocation, and refuses bad private data",
         describes_allocations},
        {{"KMD-2"}, "keeps a shared resource after its creator's device", outlives_its_creator},
        {{"KMD-10"}, "gets NULL from the handle callbacks", survives_null_handles},
        {{"KMD-11"}, "runs commands that need no patching", prepatches},
        {{"KMD-11"}, "gets a command with each word damaged in turn", validates_commands},
        {{"KMD-12"}, "patches twice, to new addresses", patches_repeatedly},
    };
}

}  // namespace vidmm::wddm::conform
