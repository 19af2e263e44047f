// Offer and reclaim. A check's name begins with the certification area that it belongs to.
#include <algorithm>
#include <thread>

#include "wddm/conform/checks.hpp"
#include "wddm/conform/session.hpp"
#include "wddm/names.hpp"

namespace vidmm::wddm::conform {
namespace {

Resource* make_cache(App& app, UINT seed) {
    return app.make(ResourceDesc::buffer(kLargeBuffer), seed);
}

void discard_offers(Session& session, App& app) {
    app.submit();
    need(session.kernel().trim(), "discarding the offers");
}

void has_both_functions(Session& session) {
    const D3DDDI_DEVICEFUNCS& funcs = session.open().funcs();
    if (session.driver_version() < D3D_UMD_INTERFACE_VERSION_WIN8)
        skip("the driver is older than WDDM 1.2");
    expect(funcs.pfnOfferResources != nullptr && funcs.pfnReclaimResources != nullptr,
           "the driver lacks OfferResources or ReclaimResources");
}

void offer_and_reclaim_two(Session& session, App& app) {
    const std::array caches{make_cache(app, 1), make_cache(app, 2)};
    const uint64_t before = session.offered_bytes(app);
    need(app.offer(caches, D3DDDI_OFFER_PRIORITY_NORMAL), "OfferResources");
    app.submit();
    expect(session.offered_bytes(app) >= before + caches.size() * kLargeBuffer,
           "an offer did not reach the memory manager");
    std::array<BOOL, 2> discarded{};
    need(app.reclaim(caches, discarded.data()), "ReclaimResources");
    if (discarded[0] == FALSE)
        expect(app.holds(app.snapshot(caches[0]), 1), "a reclaimed resource cannot be used");
    if (discarded[1] == FALSE)
        expect(app.holds(caches[1], 2), "a reclaimed resource cannot be used");
}

void forwards_offers(Session& session) {
    offer_and_reclaim_two(session, session.open());
}

void forwards_dxgi_offers(Session& session) {
    if (!session.has_d3d10_style()) skip("the driver does not export VidmmOpenD3D10");
    offer_and_reclaim_two(session, session.open({.d3d10_style = true}));
}

void issues_batched_offers(Session& session) {
    App& app = session.open();
    Resource* chain = app.make(ResourceDesc::flip_chain(32, 32, 2));
    for (const bool presents : {false, true}) {
        Resource* cache = make_cache(app, 1);
        const uint64_t before = session.offered_bytes(app);
        app.snapshot(cache);
        app.offer_one(cache);
        need(presents ? app.present(chain) : app.flush(), presents ? "Present" : "Flush");
        expect(session.offered_bytes(app) >= before + kLargeBuffer,
               std::string("an offer was still batched after ") + (presents ? "Present" : "Flush"));
    }
}

void offers_behind_commands(Session& session) {
    App& app = session.open();
    session.validator.blame = {{"OFFER-10", "OFFER-4"}};
    Resource* cache = make_cache(app, 1);
    Resource* copy = app.snapshot(cache);
    app.offer_one(cache);
    need(session.kernel().trim(), "discarding the offers");
    discard_offers(session, app);
    expect(app.holds(copy, 1), "a command that came before an offer read discarded contents");
}

void offers_latest_instance(Session& session) {
    App& app = session.open({Threading::lagging_worker});
    Resource* buffer = app.make(ResourceDesc::dynamic_buffer(kLargeBuffer), 1);
    app.snapshot(buffer);
    app.write(buffer, 2, {Mode::discard});
    app.write(buffer, 3, {Mode::discard});
    app.offer_one(buffer);
    app.submit();
    if (!app.reclaim_one(buffer))
        expect(app.holds(app.snapshot(buffer), 3),
               "an intact reclaim brought back an older instance");
}

void cancels_batched_offer(Session& session) {
    App& app = session.open();
    session.validator.blame = {{"OFFER-10", "OFFER-12"}};
    Resource* cache = make_cache(app, 1);
    app.snapshot(cache);
    app.offer_one(cache);
    expect(!app.reclaim_one(cache),
           "a resource was called discarded although commands that use it had not run");
    discard_offers(session, app);
    expect(app.holds(cache, 1), "an offer took effect after its reclaim");

    app.offer_one(cache);
    app.submit();
    const Interception failure(session, [](const Callback& callback) {
        return callback.name == "pfnReclaimAllocationsCb" ? callback.fail(E_INVALIDARG)
                                                          : callback.forward();
    });
    app.reclaim({&cache, 1}, nullptr);  // The validator judges the result.
}

void releases_memory(Session& session) {
    App& app = session.open();
    const auto discarded_bytes = [&] {
        vidmm_stats stats{.struct_size = sizeof(stats)};
        vidmm_get_stats(session.kernel().manager(), &stats);
        return stats.discarded_bytes;
    };
    Resource* texture = app.make(ResourceDesc::texture(D3DDDIFMT_A8R8G8B8, 512, 512, 2));
    ResourceDesc master = texture->desc;
    master.pool = D3DDDIPOOL_SYSTEMMEM;
    need(app.copy_all(texture, app.make(master)), "TexBlt");
    app.offer_one(texture);
    discard_offers(session, app);
    expect(discarded_bytes() >= (512 * 512 + 256 * 256) * sizeof(D3DCOLOR),
           "offering a texture did not release all its mips");

    Resource* chain = app.make(ResourceDesc::flip_chain(256, 256, 2));
    for (const UINT surface : {0U, 1U})
        need(app.fill(chain, surface, {0, 0, 256, 256}, 0), "ColorFill");
    const uint64_t before = discarded_bytes();
    need(app.minimize(), "offering a minimised swap chain");
    discard_offers(session, app);
    if (discarded_bytes() == before)
        session.warn("OFFER-2", "a minimised swap chain released no memory");
    bool was_discarded = false;
    need(app.restore(was_discarded), "reclaiming a swap chain");
    need(app.present(chain), "Present");
}

void trims(Session& session) {
    App& app = session.open();
    if (app.funcs().pfnFlush1 == nullptr) skip("the driver has no Flush1");
    Resource* doomed = make_cache(app, 1);
    Resource* kept = app.snapshot(doomed);
    HANDLE handle = doomed->runtime_handle;
    need(app.destroy(doomed), "DestroyResource");
    need(app.trim(), "Flush1 with D3DDDI_TRIM_MEMORY");
    expect(std::ranges::count(session.allocations(app), handle,
                              &kernel::AllocationReport::resource) == 0,
           "a destroyed resource still had allocations after a trim");
    discard_offers(session, app);
    expect(app.holds(kept, 1), "a trim lost the contents of a live resource");
}

void tells_the_truth(Session& session) {
    App& app = session.open();
    const std::array caches{make_cache(app, 1), make_cache(app, 2), make_cache(app, 3)};
    Resource* bystander = make_cache(app, 4);
    app.offer_one(caches[1]);
    discard_offers(session, app);
    app.offer_one(caches[0]);
    app.offer_one(caches[2]);
    app.submit();
    std::array<BOOL, 3> discarded{TRUE, FALSE, TRUE};
    need(app.reclaim(caches, discarded.data()), "ReclaimResources");
    expect(discarded[1] != FALSE, "a discarded resource was reported intact");
    expect(discarded[0] == FALSE && discarded[2] == FALSE,
           "an intact resource was reported discarded");
    expect(app.holds(caches[0], 1) && app.holds(caches[2], 3) && app.holds(bystander, 4),
           "a discard changed another resource");
    app.write(caches[1], 5);
    expect(app.holds(app.snapshot(caches[1]), 5), "a discarded resource cannot be filled again");

    app.offer_one(bystander);
    app.submit();
    need(app.reclaim({&bystander, 1}, nullptr), "ReclaimResources without pDiscarded");
}

void reports_partial_loss(Session& session) {
    App& app = session.open();
    ResourceDesc desc = ResourceDesc::texture(D3DDDIFMT_A8R8G8B8, 512, 512, 3);
    desc.flags.Dynamic = true;
    Resource* texture = app.make(desc, 1);
    app.offer_one(texture);
    app.submit();
    const Interception last_is_lost(session, [](const Callback& callback) {
        const HRESULT result = callback.forward();
        if (callback.name != "pfnReclaimAllocationsCb" || FAILED(result)) return result;
        const auto& args = callback.as<D3DDDICB_RECLAIMALLOCATIONS>();
        if (args.pDiscarded != nullptr) args.pDiscarded[args.NumAllocations - 1] = TRUE;
        return result;
    });
    expect(app.reclaim_one(texture),
           "a texture was reported intact although its last allocation was discarded");
}

void passes_priorities(Session& session) {
    App& app = session.open();
    for (const auto priority : {D3DDDI_OFFER_PRIORITY_LOW, D3DDDI_OFFER_PRIORITY_NORMAL,
                                D3DDDI_OFFER_PRIORITY_HIGH, D3DDDI_OFFER_PRIORITY_AUTO}) {
        // One is offered at once, and one behind a command.
        const std::array caches{make_cache(app, 1), make_cache(app, 2)};
        app.snapshot(caches[1]);
        need(app.offer(caches, priority), "OfferResources");
        app.submit();
        const auto count = std::ranges::count(session.allocations(app), priority,
                                              &kernel::AllocationReport::offer);
        expect(count >= 2, "an offer at priority " + std::to_string(priority) +
                               " reached the memory manager at another, or not at all");
    }
}

void offers_from_threads(Session& session) {
    constexpr UINT kRounds = 20;
    const std::array apps{&session.open({Threading::worker}), &session.open({Threading::worker})};
    std::array<std::exception_ptr, 2> failures;
    const auto churn = [&](UINT index) {
        App& app = *apps[index];
        try {
            Resource* cache = app.make(ResourceDesc::buffer(65536), index * 100);
            Resource* copy = app.make(ResourceDesc::buffer(65536));
            for (UINT seed = index * 100; seed < index * 100 + kRounds; ++seed) {
                need(app.copy_all(copy, cache), "BufBlt");
                app.offer_one(cache, D3DDDI_OFFER_PRIORITY_LOW);
                app.submit();
                if (seed % 3 == index) need(session.kernel().trim(), "discarding the offers");
                expect(app.reclaim_one(cache) || app.holds(cache, seed),
                       "an intact resource had changed");
                expect(app.holds(copy, seed),
                       "a command that came before an offer read other contents");
                app.write(cache, seed + 1);
            }
        } catch (...) {
            failures[index] = std::current_exception();
        }
    };
    std::thread other(churn, 1);
    churn(0);
    other.join();
    for (const std::exception_ptr& failure : failures) {
        if (failure) std::rethrow_exception(failure);
    }
}

}  // namespace

std::vector<Check> offer_checks() {
    return {
        {{"OFFER-1"}, "basic function: has both functions", has_both_functions},
        {{"OFFER-2", "OFFER-8", "OFFER-10"},
         "basic function: offers and reclaims",
         forwards_offers},
        {{"OFFER-2"}, "basic function: offers and reclaims through DXGI", forwards_dxgi_offers},
        {{"OFFER-3"}, "basic function: issues batched offers", issues_batched_offers},
        {{"OFFER-12"}, "basic function: cancels a batched offer", cancels_batched_offer},
        {{"OFFER-2"}, "memory release: gives up a texture and a swap chain", releases_memory},
        {{"OFFER-18"}, "memory release: trims", trims},
        {{"OFFER-4"}, "data consistency: offers behind commands", offers_behind_commands},
        {{"OFFER-5"}, "data consistency: offers a renamed buffer", offers_latest_instance},
        {{"OFFER-11"}, "data consistency: tells intact from discarded", tells_the_truth},
        {{"OFFER-11"}, "data consistency: reports the loss of one mip", reports_partial_loss},
        {{"OFFER-9"}, "priority: passes each one on", passes_priorities},
        {{"OFFER-19"}, "thread safety: two devices offer beside discards", offers_from_threads},
    };
}

}  // namespace vidmm::wddm::conform
