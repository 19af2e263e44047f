// Sits on both sides of the driver. It sees each call go in and each callback come out, holds them
// against the rules, and lets a check tamper with them.
#pragma once

#include <map>
#include <set>

#include "wddm/conform/gate.hpp"
#include "wddm/conform/journal.hpp"
#include "wddm/runtime/adapter.hpp"

namespace vidmm::wddm::conform {

// A callback on its way to the kernel.
struct Callback {
    std::string_view name;    // Such as "pfnLockCb".
    std::string_view caller;  // The driver function that is running, or empty.
    void* args;
    std::function<HRESULT()> forward;

    template <typename Args>
    [[nodiscard]] Args& as() const {
        return *static_cast<Args*>(args);
    }
    // Gives `error`, and leaves things as a kernel that failed this way would.
    [[nodiscard]] HRESULT fail(HRESULT error) const;
};

// One in a process, since callbacks have no argument to find it by.
class CallValidator final : public runtime::Observer, public kernel::Observer {
public:
    CallValidator(Journal& journal, Gate& gate);
    ~CallValidator() override;

    static runtime::AdapterOptions adapter_options();

    // A check sets these while no other thread is in the driver.

    // Answers callbacks in the kernel's place.
    std::function<HRESULT(const Callback&)> intercept;
    // Sees a call's arguments before the driver does.
    std::function<void(const runtime::Call&)> adjust;
    // Files findings under another rule, where the check knows their cause; under "" drops them.
    std::map<std::string_view, std::string_view> blame;
    // A closed gate stays closed when the kernel waits.
    bool gpu_hangs = false;

    // Times that the kernel has waited for the GPU.
    [[nodiscard]] uint64_t stalls() const { return stalls_; }

    void violation(kernel::Severity severity, std::string_view rule,
                   const std::string& what) override;

private:
    // The driver function that a thread is in.
    struct Frame {
        runtime::Call call;
        std::string_view failed_callback;  // The first whose error has to be passed on.
        HRESULT failure = S_OK;
        bool ran_out_of_memory = false;
        bool allocated_primary = false;
    };

    template <auto kSlot, const char* kName, typename Args>
    static HRESULT APIENTRY relay(HANDLE handle, Args* args);

    void stalling() override;
    void resetting() override { gate_.open(); }
    void entering(const runtime::Call& call) override;
    void left(const runtime::Call& call, HRESULT result) override;
    HRESULT pass(HANDLE handle, bool is_adapter, const Callback& callback);

    void check_allocate(const D3DDDICB_ALLOCATE& args);
    void check_async_callback(const Callback& callback);
    void check_error_passed_on(HRESULT result);
    void check_creation(HANDLE handle, HRESULT result);
    void error(std::string_view rule, const std::string& what) {
        violation(kernel::Severity::error, rule, what);
    }
    void warning(std::string_view rule, const std::string& what) {
        violation(kernel::Severity::warning, rule, what);
    }

    static CallValidator* instance_;
    static thread_local Frame frame_;

    Journal& journal_;
    Gate& gate_;
    std::atomic<uint64_t> stalls_ = 0;

    std::mutex mutex_;          // Guards the rest.
    HANDLE adapter_ = nullptr;  // The runtime's handles.
    std::set<HANDLE> devices_;
    std::set<std::pair<std::string_view, kernel::Severity>> reported_;
};

}  // namespace vidmm::wddm::conform
