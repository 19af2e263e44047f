// Any bytes are read or refused, and the events that were read survive being written and read
// again.
#include <cstdint>
#include <cstdlib>

#include "trace/line_source.hpp"
#include "trace/reader.hpp"
#include "trace/writer.hpp"

namespace {

using namespace vidmm::trace;

void rewrite(std::string_view bytes, std::string& text) {
    text = "{\"op\":\"trace\",\"version\":1}\n";
    Reader reader(LineSource::from_memory(bytes, "input"));
    while (const Event* event = reader.next()) append_line(text, *event);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    std::string first;
    try {
        rewrite({reinterpret_cast<const char*>(data), size}, first);
    } catch (const InputError&) {
    }
    std::string second;
    rewrite(first, second);
    if (first != second) std::abort();
    return 0;
}
