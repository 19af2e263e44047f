// What opening makes of a record, and of descriptors, that are not as they were exported.
#include <fcntl.h>
#include <unistd.h>

#include "support/sharing.hpp"
#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr vidmm_result kBadRecord = VIDMM_ERROR_BAD_RECORD;

// Written from docs/sharing.md, as are the offsets below.
uint32_t reference_crc(std::span<const uint8_t> bytes) {
    uint32_t remainder = ~0U;
    for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
        const bool carry = ((remainder ^ bytes[bit / 8] >> bit % 8) & 1) != 0;
        remainder = remainder >> 1 ^ (carry ? 0xEDB88320 : 0);
    }
    return ~remainder;
}

uint32_t word_at(const vidmm_share& share, size_t offset) {
    uint32_t word = 0;
    for (size_t i = 0; i < 4; ++i) word |= uint32_t{share.record[offset + i]} << 8 * i;
    return word;
}

// Flips bits of a byte, and mends the checksum.
void forge(vidmm_share& share, size_t offset, uint8_t bits) {
    share.record[offset] ^= bits;
    const size_t end = share.record_size - 4;
    const uint32_t crc = reference_crc({share.record, end});
    for (size_t i = 0; i < 4; ++i) share.record[end + i] = static_cast<uint8_t>(crc >> 8 * i);
}

Share small_share(Rig& rig) {
    return export_shared(rig, create_shared(rig, {{.format = kRgba8}, {}}));
}

TEST(ShareRecord, IsLaidOutAsTheManualSays) {
    Rig rig;
    const vidmm_resource image =
        create_shared(rig, {{.format = kRgba8, .width = 48, .height = 20, .name = "sky"}});
    const Share exported = export_shared(rig, image);
    const vidmm_share& share = *exported.get();
    const std::string text(share.record, share.record + share.record_size);
    REQUIRE(text.starts_with("vidmmshr") && text.substr(108, 3) == "sky" && text.size() == 175);
    REQUIRE(std::equal(share.record + 16, share.record + 32, query_shared(rig, image).identity));
    const std::vector<std::pair<size_t, uint32_t>> words{
        {8, 1},   {12, 175},     {64, 1},   {68, 0},   {72, 1},
        {104, 3}, {127, kRgba8}, {131, 48}, {135, 20}, {171, reference_crc({share.record, 171})}};
    for (const auto& [offset, value] : words) EXPECT_EQ(word_at(share, offset), value) << offset;
}

TEST(ShareRecord, TheLargestFits) {
    Rig rig;
    const std::string name(VIDMM_MAX_SHARED_NAME, 'n');
    const std::vector<VkFormat> formats(16, kRgba8);
    const VkImageFormatListCreateInfo list{VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO, nullptr,
                                           16, formats.data()};
    const std::vector<Spec> specs(VIDMM_MAX_SHARED_CHILDREN,
                                  {.format = kRgba8,
                                   .width = 2,
                                   .height = 2,
                                   .image_flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT,
                                   .next = &list,
                                   .name = name.c_str()});
    const vidmm_resource original = create_shared(rig, specs);
    const Share share = export_shared(rig, original);
    REQUIRE(share.get()->record_size + VIDMM_MAX_SHARED_NAME <= VIDMM_MAX_SHARE_RECORD);
    const vidmm_resource view = open_shared(rig, share, specs);
    acquire(rig, original, 0);
    write_on_gpu(rig, original, 1);
    release(rig, original, 0);
    acquire(rig, view, 0);
    expect_on_gpu(rig, view, 1);
}

TEST(ShareRecord, CutShortAnywhereOrLengthenedIsRefused) {
    Rig rig;
    Share share = small_share(rig);
    uint32_t& size = share.get()->record_size;
    const uint32_t whole = size;
    for (size = 0; size < whole; ++size) REFUSED(kBadRecord, "cut short", try_open(rig.mm, share));
    for (const uint32_t longer : {whole + 1, VIDMM_MAX_SHARE_RECORD + 1, UINT32_MAX}) {
        size = longer;
        GIVES(kBadRecord, try_open(rig.mm, share));
    }
    size = whole;
    OK(try_open(rig.mm, share));
}

TEST(ShareRecord, AlteredAnywhereIsRefusedEvenWithAMendedChecksum) {
    Rig rig;
    Share share = small_share(rig);
    vidmm_share& bytes = *share.get();
    const uint64_t objects = rig.emulation().all_objects().created;
    const size_t descriptors = open_descriptors();
    for (size_t offset = 0; offset < bytes.record_size; ++offset) {
        const auto bit = static_cast<uint8_t>(1U << offset % 8);
        bytes.record[offset] ^= bit;
        REFUSED(kBadRecord, offset < 16 ? "record" : "altered", try_open(rig.mm, share));
        bytes.record[offset] ^= bit;
        if (offset >= bytes.record_size - 4) continue;
        forge(bytes, offset, bit);
        const bool is_uuid = offset >= 32 && offset < 64;
        GIVES(is_uuid ? VIDMM_ERROR_OTHER_DEVICE : kBadRecord, try_open(rig.mm, share));
        forge(bytes, offset, bit);
    }
    REQUIRE(rig.emulation().all_objects().created == objects && open_descriptors() == descriptors);
    OK(try_open(rig.mm, share));
    forge(bytes, 8, 3);
    REFUSED(kBadRecord, "version 2", try_open(rig.mm, share));
}

TEST(ShareRecord, OfAnotherDeviceOrDriverIsRefused) {
    Rig rig;
    Rig other_device({.profile = Profile::rebar});
    Rig other_driver({.driver = Driver::vulkan});
    REFUSED(VIDMM_ERROR_OTHER_DEVICE, "another device",
            try_open(rig.mm, small_share(other_device)));
    REFUSED(VIDMM_ERROR_OTHER_DEVICE, "another driver",
            try_open(rig.mm, small_share(other_driver)));
}

TEST(ShareRecord, WithAnyButItsOwnDescriptorsIsRefused) {
    Rig rig;
    Share share = small_share(rig);
    const Share twin = small_share(rig);
    vidmm_share& own = *share.get();
    const int other_file = open("/dev/null", O_RDWR);
    for (uint32_t index = 0; index < own.fd_count; ++index) {
        const int sibling = own.fds[(index + 1) % own.fd_count];
        for (const int wrong : {-1, other_file, sibling, twin.get()->fds[index]}) {
            const int right = std::exchange(own.fds[index], wrong);
            REFUSED(kBadRecord, "descriptor", try_open(rig.mm, share));
            own.fds[index] = right;
        }
    }
    for (const uint32_t count : {0U, 2U, 4U, UINT32_MAX}) {
        const uint32_t right = std::exchange(own.fd_count, count);
        REFUSED(kBadRecord, "needs 3 descriptors", try_open(rig.mm, share));
        own.fd_count = right;
    }
    REQUIRE(close(other_file) == 0);
    OK(try_open(rig.mm, share));
}

}  // namespace
}  // namespace vidmm::test
