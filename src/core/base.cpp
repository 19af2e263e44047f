#include "core/base.hpp"

#include <cstdarg>
#include <cstdio>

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

}  // namespace vidmm::core
