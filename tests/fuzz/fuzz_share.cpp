// Any bytes are refused as a share record, or opened without a misuse of Vulkan or a leak. What
// decodes also encodes to the same bytes.
//
// No mutation would get past the checksum, the UUIDs or the descriptors, so these are mended.
#include <vidmm/vidmm.hpp>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "api/entry.hpp"
#include "devices/gpu.hpp"
#include "os/keyed_mutex.hpp"

namespace {

using namespace vidmm;

void expect(bool condition, const char* what) {
    if (condition) return;
    std::fprintf(stderr, "not true: %s\n", what);
    std::abort();
}

void set_record(vidmm_share& share, std::span<const uint8_t> bytes) {
    std::ranges::copy(bytes, share.record);
    share.record_size = static_cast<uint32_t>(bytes.size());
}

// As a creator on this device would have exported it.
Share make_genuine(vulkan::ShareRecord& record, const Manager& manager) {
    Share share;
    vidmm_share& out = *share.get();
    out.fd_count = 1;
    record.origin = manager.get()->device.identity();
    for (vulkan::SharedPart& part : record.parts) {
        const uint64_t size = std::min<uint64_t>(part.memory_size, VIDMM_MAX_RESOURCE_SIZE);
        const int memory = out.fds[out.fd_count++] = os::SharedFile::create(size).release();
        part.file = os::file_id(memory).value_or(os::FileId{});
    }
    const core::Vector<uint8_t> bytes = vulkan::encode_record(record);
    set_record(out, bytes);
    out.fds[0] = os::KeyedMutex::create(bytes).release();
    return share;
}

void take_turn(const Manager& manager, vidmm_resource view) {
    std::array<vidmm_resource, VIDMM_MAX_SHARED_CHILDREN> parts{view};
    const uint32_t count = std::max(manager.get_children(view, parts).value, 1U);
    expect(manager.acquire_shared(view, 0, 0) == VIDMM_OK, "the mutex starts free");
    Batch batch = manager.begin().value;
    for (const vidmm_resource part : std::span(parts).first(count)) {
        expect(batch.use(std::array{vidmm_use_item{part, VIDMM_WRITE}}) == VIDMM_OK, "usable");
    }
    expect(batch.submit().code == VIDMM_OK, "the batch is submitted");
    expect(manager.release_shared(view, 0) == VIDMM_SUBMIT_FIRST && manager.flush() == VIDMM_OK &&
               manager.release_shared(view, 0) == VIDMM_OK,
           "it is released after one flush");
}

void open_record(const Manager& manager, std::span<const uint8_t> input) {
    Share raw;
    set_record(*raw.get(), input);
    expect(!manager.open_shared({.share = raw.get()}), "nothing opens without descriptors");

    constexpr size_t kEnvelope = 20;
    if (input.size() < kEnvelope) return;
    const std::span bytes(raw.get()->record, input.size());
    vulkan::seal_record(bytes);
    std::optional<vulkan::ShareRecord> record;
    try {
        record.emplace(vulkan::decode_record(bytes, std::pmr::new_delete_resource()));
    } catch (const core::Error& error) {
        return expect(error.code == VIDMM_ERROR_BAD_RECORD, "a refusal is for a bad record");
    }
    expect(std::ranges::equal(vulkan::encode_record(*record), bytes), "it encodes as it came");

    const Share share = make_genuine(*record, manager);
    if (const auto view = manager.open_shared({.share = share.get()})) {
        take_turn(manager, view.value);
    }
}

auto count_descriptors() {
    return std::distance(std::filesystem::directory_iterator("/dev/fd"), {});
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    if (size > VIDMM_MAX_SHARE_RECORD) return 0;
    static devices::Gpu gpu({.driver = devices::Driver::host, .host = {.backs_memory = false}});
    static const Manager manager = Manager::create(gpu.manager_desc()).value;
    const auto descriptors = count_descriptors();
    open_record(manager, {data, size});
    expect(manager.get_children(0).value == 0, "no resource is left");
    expect(gpu.emulation().objects(devices::ObjectKind::memory).live == 0, "no memory is left");
    expect(count_descriptors() == descriptors, "no descriptor is left");
    for (const std::string& message : gpu.take_messages()) expect(false, message.c_str());
    return 0;
}
