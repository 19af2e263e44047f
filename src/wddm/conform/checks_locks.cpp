// Lock and Unlock, on one thread.
#include "wddm/conform/checks.hpp"
#include "wddm/conform/session.hpp"
#include "wddm/names.hpp"

namespace vidmm::wddm::conform {
namespace {

void synchronises(Session& session) {
    App& app = session.open();
    for (const ResourceDesc& desc :
         {ResourceDesc::buffer(kSmallBuffer), ResourceDesc::dynamic_buffer(kSmallBuffer)}) {
        Resource* source = app.make(desc, 1);
        Resource* copy = app.snapshot(source);
        session.gate.close();
        app.write(source, 2);
        need(app.finish(), "Flush");
        expect(app.holds(copy, 1),
               "a write through Lock overtook a command that reads the resource");
        expect(app.holds(app.snapshot(source), 2),
               "Lock did not show what a command before it had written");
    }
}

void does_not_wait(Session& session) {
    App& app = session.open();
    Resource* buffer = app.make(ResourceDesc::dynamic_buffer(kSmallBuffer), 1);
    Resource* source = app.make(ResourceDesc::dynamic_buffer(kSmallBuffer), 2);
    need(app.copy_all(buffer, source), "BufBlt");
    session.gate.close();
    Mapping mapping;
    const HRESULT result = app.lock(buffer, {.do_not_wait = true}, mapping);
    expect(result == D3DDDIERR_WASSTILLDRAWING,
           "Lock with DoNotWait gave " + result_name(result) + " for a busy resource");
    // With no Flush from the application: one that polls would otherwise do so for ever.
    need(session.kernel().wait(), "waiting for the GPU");
    need(app.lock(buffer, {.do_not_wait = true}, mapping),
         "Lock with DoNotWait, once the GPU was idle,");
}

void renames_on_discard(Session& session) {
    App& app = session.open();
    Resource* buffer = app.make(ResourceDesc::dynamic_buffer(kSmallBuffer), 0);
    std::array<Resource*, 4> copies{};
    for (Resource*& copy : copies) copy = app.make(ResourceDesc::dynamic_buffer(kSmallBuffer));
    session.gate.close();
    const uint64_t stalls = session.validator.stalls();
    for (UINT i = 0; i < copies.size(); ++i) {
        if (i != 0) app.write(buffer, i, {Mode::discard});
        need(app.copy_all(copies[i], buffer), "BufBlt");
        if (i == 1) app.submit();
    }
    if (session.validator.stalls() != stalls)
        session.warn("LOCK-13", "a lock with Discard waited for the GPU");
    for (UINT i = 0; i < copies.size(); ++i) {
        expect(app.holds(copies[i], i), "the command after discard " + std::to_string(i) +
                                            " read other contents than that wrote");
    }
}

void retries_a_failed_discard(Session& session) {
    App& app = session.open();
    Resource* buffer = app.make(ResourceDesc::dynamic_buffer(kSmallBuffer), 1);
    Resource* before = app.snapshot(buffer);
    session.validator.blame = {{"LOCK-14", "LOCK-12"}};  // From a retry without the flush.
    const Interception no_instance(session, [](const Callback& callback) {
        if (callback.name != "pfnLockCb") return callback.forward();
        const D3DDDICB_LOCKFLAGS flags = callback.as<D3DDDICB_LOCK>().Flags;
        return flags.Discard && !flags.NoExistingReference ? D3DDDIERR_WASSTILLDRAWING
                                                           : callback.forward();
    });
    app.write(buffer, 2, {Mode::discard});
    Resource* after = app.snapshot(buffer);
    expect(app.holds(before, 1) && app.holds(after, 2),
           "commands around the retried discard read the wrong contents");
}

void nests_locks(Session& session) {
    App& app = session.open();
    for (const ResourceDesc& desc :
         {ResourceDesc::buffer(kSmallBuffer), ResourceDesc::dynamic_buffer(kSmallBuffer)}) {
        Resource* buffer = app.make(desc);
        const Mapping outer = app.map(buffer, {});
        Mapping inner;
        const HRESULT nested = app.lock(buffer, {.range = D3DDDIRANGE{100, 50}}, inner);
        expect(SUCCEEDED(nested), "a second Lock gave " + result_name(nested));
        expect(inner.data == outer.data + 100,
               "a second Lock, of a range, points elsewhere than into the first");
        need(app.unlock(buffer), "the inner Unlock");
        paint(*buffer, outer, 1);
        need(app.unlock(buffer), "the outer Unlock");
        expect(app.holds(app.snapshot(buffer), 1),
               "what was written between the two unlocks was lost");

        D3DDDIARG_UNLOCK args{buffer->driver_handle};
        const HRESULT extra = app.call({"Unlock", &args, buffer}, app.funcs().pfnUnlock, &args);
        expect(extra == E_INVALIDARG, "an Unlock with no lock gave " + result_name(extra));
    }
}

void draws_from_locked(Session& session) {
    App& app = session.open();
    ResourceDesc desc = ResourceDesc::buffer(kSmallBuffer);
    desc.flags.MightDrawFromLocked = true;
    Resource* buffer = app.make(desc);
    const Mapping mapping = app.map(buffer, {});
    for (const UINT seed : {1U, 2U}) {
        paint(*buffer, mapping, seed);
        expect(app.holds(app.snapshot(buffer), seed),
               "a command did not see what was written through a lock that is still held");
    }
}

void locks_in_every_way(Session& session) {
    App& app = session.open();
    ResourceDesc dynamic_texture = ResourceDesc::texture(D3DDDIFMT_A8R8G8B8, 30, 20);
    dynamic_texture.flags.Dynamic = true;
    for (const ResourceDesc& desc :
         {ResourceDesc::buffer(kSmallBuffer), ResourceDesc::dynamic_buffer(kSmallBuffer),
          ResourceDesc::buffer(kSmallBuffer, D3DDDIPOOL_NONLOCALVIDMEM),
          ResourceDesc::render_target(30, 20), dynamic_texture}) {
        Resource* resource = app.make(desc);
        UINT seed = 0;
        for (const Mode mode : {Mode::plain, Mode::discard, Mode::no_overwrite}) {
            if ((mode == Mode::discard && !desc.flags.Dynamic) ||
                (mode == Mode::no_overwrite && !desc.is_buffer()))
                continue;
            app.write(resource, ++seed, {mode});
            expect(app.holds(app.snapshot(resource), seed) && app.holds(resource, seed),
                   "what was written through a lock did not arrive");
        }
    }
    for (const kernel::AllocationReport& each : session.allocations(app)) {
        if (each.is_locked)
            session.warn(
                "LOCK-16",
                "an allocation stayed locked after the application's last unlock and a submission");
    }
}

}  // namespace

std::vector<Check> lock_checks() {
    return {
        {{"LOCK-17"}, "locks behind unsubmitted commands", synchronises},
        {{"LOCK-17"}, "locks a busy resource with DoNotWait", does_not_wait},
        {{"LOCK-13", "LOCK-14"}, "discards between commands", renames_on_discard},
        {{"LOCK-12"}, "discards when no instance is free", retries_a_failed_discard},
        {{"LOCK-19"}, "nests buffer locks", nests_locks},
        {{"LOCK-15"}, "uses a buffer that is locked", draws_from_locked},
        {{"LOCK-16", "LOCK-2", "LOCK-3", "LOCK-5", "LOCK-6", "LOCK-8", "LOCK-9"},
         "locks each kind of resource in each way",
         locks_in_every_way},
    };
}

}  // namespace vidmm::wddm::conform
