#include "stack.hpp"

#include <gmock/gmock.h>
#include <simdjson.h>
#include <unistd.h>

#include <mutex>
#include <sstream>

#include "devices/conventions.hpp"
#include "witness.hpp"

namespace vidmm::test {
namespace {

constexpr unsigned kHangSeconds = 120;

std::mutex printed_mutex;
std::string printed;

// The stream is replaced and not the file, so that the report of a crash is not lost.
FILE* open_copying_stderr() {
    const auto write_both = [](void*, const char* text, size_t size) {
        const std::lock_guard lock(printed_mutex);
        printed.append(text, size);
        return write(STDERR_FILENO, text, size);
    };
    FILE* stream = fopencookie(nullptr, "w", {.write = write_both});
    setbuf(stream, nullptr);
    return stream;
}

void prepare_process() {
    stderr = open_copying_stderr();
    // The loader ignores the second variable if the first is set.
    const char* name = getenv("VK_LAYER_PATH") != nullptr ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH";
    std::string path = VIDMM_LAYER_PATH;
    if (const char* others = getenv(name)) path += std::string(":") + others;
    setenv(name, path.c_str(), 1);
    check(volkInitialize());
}

void set_variables(const Settings& settings) {
    std::map<std::string, std::string> variables = settings.variables;
    variables.insert({
        {"VIDMM_PAGING", settings.paging},
        {"VIDMM_STRESS", settings.stress ? "1" : ""},
        {"VIDMM_BUDGET", settings.budget != 0 ? std::to_string(settings.budget) : ""},
        {"VIDMM_STATS", test_folder() / "stats.json"},
        {"VIDMM_RECORD", ""},
        {"VK_KHRONOS_VALIDATION_SYNCVAL_SUBMIT_TIME_VALIDATION",
         settings.has_host_signals ? "false" : ""},
        {"VIDMM_EMULATE", settings.profile},
        {"VIDMM_VIDEO_MEMORY", std::to_string(settings.video_memory)},
    });
    for (const auto& [name, value] : variables) {
        if (value.empty()) {
            unsetenv(name.c_str());
        } else {
            setenv(name.c_str(), value.c_str(), 1);
        }
    }
}

VkBool32 fail_on_message(VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                         const VkDebugUtilsMessengerCallbackDataEXT* data, void*) {
    ADD_FAILURE() << data->pMessage;
    return VK_FALSE;
}

// The emulation's sparse binding needs a driver that works in the process's own memory.
VkPhysicalDevice find_lavapipe(VkInstance instance) {
    for (VkPhysicalDevice physical : devices::ask_list<VkPhysicalDevice>(
             [&](uint32_t*count, auto*out) { vkEnumeratePhysicalDevices(instance, count, out); })) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(physical, &properties);
        if (std::string(properties.deviceName).find("llvmpipe") != std::string::npos)
            return physical;
    }
    return VK_NULL_HANDLE;
}

}  // namespace

void check(VkResult result, const char* file, int line) {
    if (result == VK_SUCCESS) return;
    throw std::runtime_error(
        (testing::Message() << file << ":" << line << ": VkResult " << result).GetString());
}

void skip(const std::string& reason) {
    [&] { GTEST_SKIP() << reason; }();
    // GoogleTest takes this exception to have been reported already.
    throw testing::AssertionException({testing::TestPartResult::kSkip, "", 0, ""});
}

std::filesystem::path test_folder() {
    const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
    return std::filesystem::path(VIDMM_TEST_FILES) / test.test_suite_name() / test.name();
}

Stats read_stats(int device) {
    const std::string name = device == 1 ? "stats" : "stats." + std::to_string(device);
    simdjson::dom::parser parser;
    const simdjson::dom::element json = parser.load(test_folder() / (name + ".json"));
    return {json["submissions"],
            json["budget_bytes"],
            json["peak_local_bytes"],
            json["spilled_bytes"],
            json["paged_in_bytes"],
            json["paged_out_bytes"],
            std::string(json["paging"].get_string().value())};
}

Stack::Stack(const Settings& settings) : api(settings.api) {
    static std::once_flag once;
    std::call_once(once, prepare_process);
    alarm(kHangSeconds);
    std::filesystem::remove_all(test_folder());
    std::filesystem::create_directories(test_folder());
    set_variables(settings);
    witness::pretend_to_be(settings.driver);

    const VkDebugUtilsMessengerCreateInfoEXT messenger{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = fail_on_message,
    };
    const auto synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    const VkValidationFeaturesEXT validation{VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, &messenger,
                                             1, &synchronization};
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .apiVersion = api};
    const char* const extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                      VK_EXT_DEBUG_REPORT_EXTENSION_NAME,
                                      VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    .pNext = &validation,
                                    .pApplicationInfo = &application,
                                    .enabledLayerCount = std::size(kLayers),
                                    .ppEnabledLayerNames = kLayers,
                                    .enabledExtensionCount = std::size(extensions),
                                    .ppEnabledExtensionNames = extensions};
    VkInstance made = VK_NULL_HANDLE;
    const VkResult result = vkCreateInstance(&info, nullptr, &made);
    if (result == VK_ERROR_INITIALIZATION_FAILED) return;
    check(result);
    instance = made;
    volkLoadInstance(instance);
    check(vkCreateDebugUtilsMessengerEXT(instance, &messenger, nullptr, &messenger_));
    physical = find_lavapipe(instance);
}

Stack::~Stack() {
    if (instance != VK_NULL_HANDLE) {
        vkDestroyDebugUtilsMessengerEXT(instance, messenger_, nullptr);
        vkDestroyInstance(instance, nullptr);
    }
    EXPECT_THAT(take_lines(), testing::IsEmpty());
    alarm(0);
}

void Stack::skip_unless_threads_may_signal() const {
    for (const auto& layer :
         devices::ask_list<VkLayerProperties>(vkEnumerateInstanceLayerProperties)) {
        if (layer.layerName == std::string_view("VK_LAYER_KHRONOS_validation") &&
            layer.specVersion < VK_MAKE_API_VERSION(0, 1, 4, 0))
            skip("validation before 1.4 loses a signal from another thread");
    }
}

std::vector<std::string> Stack::take_lines() {
    const std::lock_guard lock(printed_mutex);
    std::istringstream text(std::exchange(printed, ""));
    std::vector<std::string> lines;
    for (std::string line; std::getline(text, line);) {
        if (line.starts_with("vidmm: ")) lines.push_back(line);
    }
    return lines;
}

}  // namespace vidmm::test
