// What a check works with: the whole stack around the driver, and an application on top.
#pragma once

#include <list>
#include <optional>

#include "wddm/conform/call_validator.hpp"
#include "wddm/runtime/device.hpp"

namespace vidmm::wddm::conform {

using runtime::LockDesc;
using runtime::Mapping;
using runtime::Resource;
using runtime::ResourceDesc;
using runtime::Threading;
using Mode = LockDesc::Mode;

// Ends a check early.
struct Stop {
    Note::Kind kind;
    std::string why;
};

[[noreturn]] void skip(const std::string& why);
// `otherwise` says what the driver did.
void expect(bool condition, const std::string& otherwise);
// A step that has to succeed. E_NOTIMPL skips the check.
void need(HRESULT result, const std::string& step);

// Large enough that no driver packs several into one allocation.
inline constexpr UINT kLargeBuffer = 1U << 20;
inline constexpr UINT kSmallBuffer = 8192;

// Contents are named by a seed. Every step stops the check if it fails.
class App : public runtime::Device {
public:
    using Device::Device;

    Resource* make(const ResourceDesc& desc);
    Resource* make(const ResourceDesc& desc, UINT seed);
    Mapping map(Resource* resource, const LockDesc& lock);
    // Locks, paints and unlocks.
    Mapping write(Resource* resource, UINT seed, const LockDesc& lock = {});
    // Has the GPU copy a buffer, or the first surface of anything else, to a new resource.
    Resource* snapshot(Resource* resource);
    [[nodiscard]] bool holds(Resource* resource, UINT seed, UINT surface = 0);
    // Flushes, and waits for the worker but not the GPU.
    void submit();

    void offer_one(Resource* resource,
                   D3DDDI_OFFER_PRIORITY priority = D3DDDI_OFFER_PRIORITY_NORMAL);
    // True if it was discarded.
    bool reclaim_one(Resource* resource);
};

void paint(const Resource& resource, const Mapping& mapping, UINT seed, UINT surface = 0);

class Session {
public:
    Session(devices::Gpu& gpu, const DriverEntryPoints& driver, Journal& journal);
    ~Session();

    // Closes everything, so that the next device is on a new adapter. A timeout of 0 is none.
    void restart(std::chrono::milliseconds timeout = {});
    App& open(const runtime::DeviceOptions& options = {});
    // With a worker that lags as far as it can. Skips the check for a driver without LockAsync.
    App& open_async(Threading threading = Threading::lagging_worker);
    void close(App& app);

    [[nodiscard]] kernel::Kernel& kernel() { return *kernel_; }
    [[nodiscard]] UINT driver_version() const { return adapter_->driver_version(); }
    [[nodiscard]] bool has_d3d10_style() const { return driver_.open_d3d10 != nullptr; }
    [[nodiscard]] std::vector<kernel::AllocationReport> allocations(const App& app) {
        return kernel_->allocations(app.kernel_device());
    }
    [[nodiscard]] uint64_t offered_bytes(const App& app);

    // A finding that does not stop the check.
    void fail(std::string_view rule, const std::string& what) {
        validator.violation(kernel::Severity::error, rule, what);
    }
    void warn(std::string_view rule, const std::string& what) {
        validator.violation(kernel::Severity::warning, rule, what);
    }

    Gate gate;
    CallValidator validator;

private:
    void shut_down();

    Journal& journal_;
    devices::Gpu& gpu_;
    DriverEntryPoints driver_;
    std::optional<kernel::Kernel> kernel_;
    std::optional<runtime::Adapter> adapter_;
    std::list<App> apps_;
};

// Sets the validator's `intercept` for a scope.
class Interception {
public:
    Interception(Session& session, std::function<HRESULT(const Callback&)> intercept)
        : validator_(session.validator) {
        validator_.intercept = std::move(intercept);
    }
    ~Interception() { validator_.intercept = nullptr; }
    Interception(const Interception&) = delete;
    Interception& operator=(const Interception&) = delete;

private:
    CallValidator& validator_;
};

}  // namespace vidmm::wddm::conform
