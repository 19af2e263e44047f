// Calls into the C API that a Rig checks, and may repeat. The macros use the `rig` that is in
// scope.
#pragma once

#include <vidmm/vidmm.h>

#include <stdexcept>
#include <string>

namespace vidmm::test {

// Ends the test. Helpers throw it, since a GoogleTest assertion leaves only its own function.
struct Failure : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Thrown in place of Failure when a call rightly reports a loss that the test injected.
struct DeviceLost : Failure {
    using Failure::Failure;
};

// Refers to a lambda, so it lasts only for the expression that makes it.
class Call {
public:
    template <class Lambda>
    Call(const Lambda& lambda, const char* text, const char* file, int line)
        : lambda_(&lambda),
          invoke_([](const void* erased) { return (*static_cast<const Lambda*>(erased))(); }),
          text_(text),
          file_(file),
          line_(line) {}

    vidmm_result operator()() const { return invoke_(lambda_); }

    [[nodiscard]] std::string describe() const {
        return std::string(file_) + ":" + std::to_string(line_) + ": " + text_;
    }

private:
    const void* lambda_;
    vidmm_result (*invoke_)(const void*);
    const char* text_;
    const char* file_;
    int line_;
};

}  // namespace vidmm::test

#define CALL(...) ::vidmm::test::Call([&] { return __VA_ARGS__; }, #__VA_ARGS__, __FILE__, __LINE__)

#define OK(...) rig.expect(VIDMM_OK, CALL(__VA_ARGS__))
#define GIVES(result, ...) rig.expect(result, CALL(__VA_ARGS__))
// An error whose message holds `name`.
#define REFUSED(result, name, ...) rig.expect(result, CALL(__VA_ARGS__), name)
// Succeeds once its requests to submit first have been met.
#define SERVED(...) rig.expect_served(VIDMM_OK, CALL(__VA_ARGS__))
#define REFUSED_WHEN_SERVED(result, name, ...) rig.expect_served(result, CALL(__VA_ARGS__), name)

// For helpers and threads, where a GoogleTest assertion would not end the test.
#define REQUIRE(...)                                                                        \
    ((__VA_ARGS__) ? void()                                                                 \
                   : throw ::vidmm::test::Failure(__FILE__ ":" + std::to_string(__LINE__) + \
                                                  ": not true: " #__VA_ARGS__))

// For Vulkan calls. An injected fault fires once, and the call that it hits does nothing.
#define INSIST(call) REQUIRE((call) == VK_SUCCESS || (call) == VK_SUCCESS)
