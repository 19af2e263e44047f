#include "core/base/error.hpp"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace vidmm::core {

void fail(vidmm_result code, const char* format, ...) {
    Error error;
    error.code = code;
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(error.text.data(), error.text.size(), format, arguments);
    va_end(arguments);
    throw Error(error);
}

void assertion_failed(const char* condition, const char* file, int line) noexcept {
    std::fprintf(stderr, "vidmm: %s:%d: not true: %s\n", file, line, condition);
    std::abort();
}

}  // namespace vidmm::core
