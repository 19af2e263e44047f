// Failing callbacks and lost devices. The validator sees whether each error is passed on, and the
// kernel whether anything leaks.
#include "wddm/conform/checks.hpp"
#include "wddm/conform/session.hpp"
#include "wddm/error.hpp"
#include "wddm/names.hpp"

namespace vidmm::wddm::conform {
namespace {

// A little of everything, by an application that carries on whatever fails. The runtime refuses the
// null that a failed creation leaves.
void carry_on(Session& session, const runtime::DeviceOptions& options) {
    App& app = session.open(options);
    const auto make = [&](const ResourceDesc& desc) {
        Resource* resource = nullptr;
        app.create(desc, resource);
        return resource;
    };
    const auto touch = [&](Resource* resource, Mode mode) {
        Mapping mapping;
        if (FAILED(app.lock(resource, {mode}, mapping))) return;
        if (mapping.data != nullptr) *mapping.data = std::byte{1};
        if (const HRESULT result = app.unlock(resource);
            FAILED(result) && session.kernel().is_removed(app.kernel_device())) {
            session.fail("LOST-4",
                         "an unlock gave " + result_name(result) + " after the device was lost");
        }
    };

    Resource* dynamic = make(ResourceDesc::dynamic_buffer(kSmallBuffer));
    Resource* fixed = make(ResourceDesc::buffer(kSmallBuffer));
    Resource* system = make(ResourceDesc::buffer(kSmallBuffer, D3DDDIPOOL_SYSTEMMEM));
    Resource* chain = make(ResourceDesc::flip_chain(16, 16, 2));
    ResourceDesc shared_desc = ResourceDesc::render_target(16, 16);
    shared_desc.flags.SharedResource = true;
    if (Resource* shared = make(shared_desc)) {
        Resource* view = nullptr;
        app.open(app.share(*shared), view);
        app.copy_surface(chain, 0, {}, view, 0, {0, 0, 16, 16});
        app.destroy(view);
    }
    app.copy_all(fixed, system);
    app.copy_all(fixed, dynamic);
    touch(dynamic, Mode::discard);
    touch(dynamic, Mode::no_overwrite);
    app.copy_all(fixed, dynamic);
    touch(fixed, Mode::plain);
    app.set_priority(fixed, D3DDDI_ALLOCATIONPRIORITY_LOW);
    app.query_residency({&fixed, 1});

    app.copy_all(fixed, dynamic);
    app.offer({&dynamic, 1}, D3DDDI_OFFER_PRIORITY_LOW);
    app.present(chain);
    app.offer({&fixed, 1}, D3DDDI_OFFER_PRIORITY_HIGH);
    app.flush();
    BOOL discarded = FALSE;
    app.reclaim({&dynamic, 1}, &discarded);
    app.reclaim({&fixed, 1}, &discarded);
    app.copy_all(fixed, dynamic);
    app.destroy(dynamic);
    session.close(app);
}

// Runs the application once for each callback that it causes, with `fault` in that one's place.
void sweep(Session& session, const runtime::DeviceOptions& options,
           const std::function<HRESULT(const Callback&)>& fault) {
    for (size_t target = 1;; ++target) {
        session.restart();
        std::atomic<size_t> count = 0;
        const Interception interception(session, [&](const Callback& callback) {
            return ++count == target ? fault(callback) : callback.forward();
        });
        try {
            carry_on(session, options);
        } catch (const OpenError&) {
            if (count < target) throw;  // Not for the fault.
        }
        if (count == 0) skip("the driver made no callback");
        if (count < target) return;
    }
}

HRESULT fail_with_error(const Callback& callback) {
    return callback.fail(E_FAIL);
}

void passes_errors_on(Session& session) {
    for (const Threading threading : {Threading::single, Threading::lagging_worker})
        sweep(session, {threading}, fail_with_error);
}

void reports_errors_from_void_functions(Session& session) {
    if (!session.has_d3d10_style()) skip("the driver does not export VidmmOpenD3D10");
    sweep(session, {.d3d10_style = true}, fail_with_error);
}

void survives_removal(Session& session) {
    session.validator.blame = {{"RES-6", "LOST-4"}, {"RES-7", "LOST-4"}, {"RES-14", "LOST-4"}};
    for (const Threading threading : {Threading::single, Threading::lagging_worker}) {
        sweep(session, {threading}, [&](const Callback& callback) {
            session.kernel().stop();
            return callback.forward();
        });
    }
}

void survives_timeout(Session& session) {
    session.restart(std::chrono::milliseconds(250));
    App& app = session.open();
    Resource* source = app.make(ResourceDesc::dynamic_buffer(kSmallBuffer));
    Resource* copy = app.make(ResourceDesc::dynamic_buffer(kSmallBuffer));
    need(app.copy_all(copy, source), "BufBlt");
    session.validator.blame = {{"LOST-2", "LOST-3"}};
    session.validator.gpu_hangs = true;
    session.gate.close();
    Mapping mapping;
    const HRESULT result = app.lock(copy, {Mode::read_only}, mapping);
    expect(result == D3DDDIERR_DEVICEREMOVED,
           "Lock gave " + result_name(result) + " behind work that hung");
}

}  // namespace

std::vector<Check> fault_checks() {
    return {
        {{"LOST-2"}, "has each callback fail in turn", passes_errors_on},
        {{"LOST-2"},
         "has each callback fail in turn, in the style of Direct3D 10",
         reports_errors_from_void_functions},
        {{"LOST-4", "LOST-2"}, "has the device removed at each callback in turn", survives_removal},
        {{"LOST-3"}, "waits for a GPU that hangs", survives_timeout},
    };
}

}  // namespace vidmm::wddm::conform
