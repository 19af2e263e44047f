// Any bytes are imported or refused, and the reader accepts whatever the import has emitted.
#include <cstdint>

#include "trace/import/import.hpp"
#include "trace/reader.hpp"
#include "trace/writer.hpp"

using namespace vidmm::trace;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    std::string text = "{\"op\":\"trace\",\"version\":1}\n";
    const auto emit = [&](const Event& event) { append_line(text, event); };
    try {
        LineSource dump =
            LineSource::from_memory({reinterpret_cast<const char*>(data), size}, "input");
        vidmm::trace::import::import_dump(dump, emit, {3});
    } catch (const InputError&) {
    }
    Reader reader(LineSource::from_memory(text, "imported"));
    while (reader.next() != nullptr) {
    }
    return 0;
}
