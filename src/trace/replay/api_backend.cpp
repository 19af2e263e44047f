#include "trace/replay/api_backend.hpp"

#include <cstring>
#include <string>
#include <unordered_map>
#include <utility>

#include "trace/replay/event_queue.hpp"
#include "trace/replay/image_support.hpp"
#include "trace/replay/manager.hpp"
#include "trace/replay/scratch_ring.hpp"
#include "trace/replay/verify_commands.hpp"

namespace vidmm::trace::replay {
namespace {

constexpr uint64_t kReadRingBytes = uint64_t{16} << 20;
constexpr uint64_t kPatternRingBytes = kApiScratchBytes - 2 * kReadRingBytes;
static_assert(kPatternRingBytes >= kMaxReadBytes && kReadRingBytes >= kMaxReadBytes);

vidmm_residence api_residence(std::optional<Residence> residence) {
    if (residence == Residence::pinned) return VIDMM_PINNED;
    return residence == Residence::required ? VIDMM_REQUIRED : VIDMM_PREFERRED;
}

vidmm_offer_priority api_priority(OfferPriority priority) {
    if (priority == OfferPriority::low) return VIDMM_OFFER_LOW;
    return priority == OfferPriority::high ? VIDMM_OFFER_HIGH : VIDMM_OFFER_NORMAL;
}

uint32_t api_flags(bool dynamic) {
    return dynamic ? uint32_t{VIDMM_CREATE_DYNAMIC} : 0;
}

// What the manager's messages call the resource.
std::string api_name(Id id, std::string_view name) {
    return name.empty() ? "id " + std::to_string(id) : std::string(name);
}

void copy_rows(const vidmm_mapping& mapping, const Piece& piece, const std::byte* bytes) {
    for (uint32_t slice = 0; slice < piece.slices; ++slice) {
        auto* out = static_cast<std::byte*>(mapping.data) + slice * mapping.slice_pitch;
        for (uint32_t row = 0; row < piece.rows; ++row, bytes += piece.row_bytes) {
            std::memcpy(out + row * mapping.row_pitch, bytes, piece.row_bytes);
        }
    }
}

class ApiBackend final : public Backend {
public:
    ApiBackend(devices::Gpu& gpu, const BackendOptions& options)
        : gpu_(gpu), options_(options), commands_(gpu), manager_(describe_manager()) {
        if (options.verify) {
            const uint64_t before = gpu.emulation().local_usage().committed;
            const uint64_t calls_before = gpu.emulation().allocation_calls();
            scratch_ = std::make_unique<Scratch>(manager_);
            scratch_local_bytes_ = gpu.emulation().local_usage().committed - before;
            scratch_allocations_ = gpu.emulation().allocation_calls() - calls_before;
        }
    }

    ~ApiBackend() override {
        if (batch_) vidmm_abandon(*batch_);
        for (const auto& [id, entry] : entries_) vidmm_destroy(mm(), entry.handle);
    }

    VkFormat usable_format(const CreateImage& image) override {
        return supported_format(gpu_, image);
    }

    Answer create(const CreateBuffer& buffer) override {
        const VkBufferCreateInfo info{
            .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
            .size = buffer.size,
            .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT |
                     VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
        };
        const std::string name = api_name(buffer.id, buffer.name);
        const vidmm_buffer_desc desc{.flags = api_flags(buffer.dynamic),
                                     .info = &info,
                                     .residence = api_residence(buffer.residence),
                                     .name = name.c_str(),
                                     .tag = buffer.id};
        Entry entry{.mapped = buffer.dynamic, .size = buffer.size};
        const Answer answer = manager_.answer(vidmm_create_buffer(mm(), &desc, &entry.handle));
        if (answer == Answer::done) entries_.emplace(buffer.id, entry);
        return answer;
    }

    Answer create(const CreateImage& image) override {
        const VkImageCreateInfo info = image_create_info(image);
        const std::string name = api_name(image.id, image.name);
        const vidmm_image_desc desc{.flags = api_flags(image.dynamic),
                                    .info = &info,
                                    .residence = api_residence(image.residence),
                                    .name = name.c_str(),
                                    .tag = image.id};
        Entry entry;
        for (const AspectFormat& format : aspect_formats(info.format)) {
            entry.bound.aspects |= format.aspect;
        }
        const Answer answer = manager_.answer(vidmm_create_image(mm(), &desc, &entry.handle));
        if (answer == Answer::done) entries_.emplace(image.id, entry);
        return answer;
    }

    void destroy(Id id) override {
        manager_.check(vidmm_destroy(mm(), entries_.at(id).handle));
        entries_.erase(id);
    }

    Answer write(Id id, WriteMode mode, const Piece& piece,
                 std::span<const std::byte> bytes) override {
        const Entry& entry = entries_.at(id);
        if (mode == WriteMode::discard) {
            return entry.mapped ? discard(entry, piece, bytes)
                                : lock_and_copy(entry, VIDMM_LOCK_DISCARD, piece, bytes);
        }
        if (mode == WriteMode::no_overwrite) {
            return lock_and_copy(entry, VIDMM_LOCK_NO_OVERWRITE, piece, bytes);
        }
        if (entry.mapped) return lock_and_copy(entry, 0, piece, bytes);
        return options_.fills ? upload(entry, piece.region, bytes)
                              : upload_without_contents(entry, piece.region, bytes);
    }

    bool in_video_memory(Id id) override {
        return query(entries_.at(id)).residency == VIDMM_IN_VIDEO_MEMORY;
    }

    Answer use(std::span<const Reference> ids) override {
        items_.clear();
        used_.clear();
        for (const Reference& reference : ids) {
            used_.push_back(&entries_.at(reference.id));
            const uint32_t access = reference.written ? VIDMM_READ | VIDMM_WRITE : VIDMM_READ;
            items_.push_back({used_.back()->handle, access});
        }
        bindings_.resize(items_.size());
        const Answer answer = manager_.answer(vidmm_use(
            batch(), static_cast<uint32_t>(items_.size()), items_.data(), bindings_.data()));
        if (answer != Answer::done) return answer;
        for (size_t i = 0; i < used_.size(); ++i) used_[i]->bound.binding = bindings_[i];
        for (size_t i = 0; i < used_.size(); ++i) note_system_use(ids[i].id, *used_[i]);
        return answer;
    }

    std::vector<Id> take_system_uses() override { return std::exchange(system_uses_, {}); }

    uint64_t submit() override {
        VkCommandBuffer commands = commands_.end();
        if (commands != VK_NULL_HANDLE) {
            const vidmm_use_item rings[] = {{scratch_->patterns.resource(), VIDMM_READ},
                                            {scratch_->reads.resource(), VIDMM_WRITE}};
            manager_.check(vidmm_use(batch(), 2, rings, nullptr));
        }
        // Everything belongs to one queue, so its ticket leaves nothing for vidmm_flush.
        uint64_t value = 0;
        manager_.check(vidmm_submit(batch(), commands, &value));
        batch_.reset();
        commands_.submitted(value);
        for_each_ring([&](ScratchRing& ring) { ring.submitted(value); });
        return value;
    }

    void wait(uint64_t submission) override {
        manager_.check(vidmm_wait(mm(), 0, submission, VIDMM_NO_LIMIT));
        commands_.finished(submission);
        for_each_ring([&](ScratchRing& ring) { ring.finished(submission); });
    }

    void end_frame() override {
        uint32_t count = 0;
        const vidmm_change* changes = nullptr;  // Of sets, which a trace does not have.
        manager_.check(vidmm_maintain(mm(), 0, &count, &changes));
    }

    void offer(Id id, OfferPriority priority) override {
        manager_.check(vidmm_offer(mm(), 1, &entries_.at(id).handle, api_priority(priority)));
    }

    bool reclaim(Id id) override {
        vidmm_contents contents = VIDMM_DISCARDED;
        manager_.check(vidmm_reclaim(mm(), 1, &entries_.at(id).handle, &contents));
        return contents == VIDMM_INTACT;
    }

    void set_budget(uint64_t bytes) override {
        const uint64_t room = VIDMM_NO_LIMIT - scratch_local_bytes_;
        manager_.check(vidmm_set_budget(mm(), std::min(bytes, room) + scratch_local_bytes_));
    }

    Answer trim() override { return manager_.answer(vidmm_trim(mm(), 0, 0)); }

    ManagerFigures figures() override {
        vidmm_stats stats{.struct_size = sizeof stats};
        manager_.check(vidmm_get_stats(mm(), &stats));
        return {
            .budget_bytes = stats.video_budget - std::min(stats.video_budget, scratch_local_bytes_),
            .paged_in_bytes = stats.paged_in_bytes,
            .paged_out_bytes = stats.paged_out_bytes,
            .compacted_bytes = stats.compacted_bytes,
            .peak_rename_bytes = stats.peak_rename_bytes,
            .cpu_waits = stats.cpu_waits,
            .scratch_local_bytes = scratch_local_bytes_,
            .scratch_allocations = scratch_allocations_,
        };
    }

    uint64_t own_splits() override { return 0; }

    vidmm_manager* settled_manager() override { return mm(); }
    vidmm_resource handle(Id id) override { return entries_.at(id).handle; }

    Answer gpu_write(Id id, const Piece& piece, std::span<const std::byte> bytes) override {
        ScratchRing& ring = scratch_->patterns;
        const std::optional<uint64_t> offset = ring.find_room(bytes.size());
        if (!offset) return Answer::submit_first;
        ring.put(*offset, bytes);
        commands_.copy_in(entries_.at(id).bound, piece, ring.buffer(), *offset);
        return Answer::done;
    }

    Answer read(Id id, const Piece& piece, Receiver receiver) override {
        ScratchRing& ring = scratch_->reads;
        const std::optional<uint64_t> offset = ring.find_room(piece.size());
        if (!offset) return Answer::submit_first;
        ring.expect(*offset, piece.size(), std::move(receiver));
        commands_.copy_out(entries_.at(id).bound, piece, ring.buffer(), *offset);
        return Answer::done;
    }

    Answer read_back(Id id, const Piece& piece, Receiver receiver) override {
        ScratchRing& ring = scratch_->read_backs;
        std::optional<uint64_t> offset = ring.find_room(piece.size());
        if (!offset) {
            // These copies do not need the open batch, so it stays whole.
            manager_.check(vidmm_flush(mm(), 0));
            manager_.check(vidmm_wait(mm(), 0, VIDMM_NO_LIMIT, VIDMM_NO_LIMIT));
            ring.finished(VIDMM_NO_LIMIT);
            offset = 0;
        }
        const Answer answer = manager_.answer(
            vidmm_read_back(mm(), entries_.at(id).handle, &piece.region, ring.resource(), *offset));
        if (answer == Answer::done) ring.expect(*offset, piece.size(), std::move(receiver));
        return answer;
    }

    std::vector<Id> take_moved() override { return std::exchange(moved_, {}); }

private:
    struct Entry {
        vidmm_resource handle = 0;
        bool mapped = false;
        uint64_t size = 0;  // Of a buffer.
        Bound bound;
        uint64_t used_in = 0;  // A count of `batches_begun_`.
    };

    // Batches reference the first two. The third cannot be referenced while copies into it are
    // queued.
    struct Scratch {
        explicit Scratch(const Manager& manager)
            : patterns(manager, VIDMM_INTENT_UPLOAD, kPatternRingBytes, "replay patterns"),
              reads(manager, VIDMM_INTENT_READBACK, kReadRingBytes, "replay reads"),
              read_backs(manager, VIDMM_INTENT_READBACK, kReadRingBytes, "replay read-backs") {}

        ScratchRing patterns;
        ScratchRing reads;
        ScratchRing read_backs;
    };

    vidmm_manager_desc describe_manager() {
        vidmm_manager_desc desc = gpu_.manager_desc();
        desc.policy = options_.policy;
        if (!options_.verify && options_.events == nullptr) return desc;
        desc.user = this;
        desc.events = options_.events != nullptr ? EventQueue::kKinds : VIDMM_EVENTS_MOVES;
        desc.on_event = [](void* user, const vidmm_event* event) {
            auto& backend = *static_cast<ApiBackend*>(user);
            if (backend.options_.verify && is_move(*event)) backend.moved_.push_back(event->tag);
            if (backend.options_.events != nullptr) backend.options_.events->push(*event);
        };
        return desc;
    }

    [[nodiscard]] vidmm_manager* mm() const { return manager_.get(); }

    vidmm_batch batch() {
        if (!batch_) {
            vidmm_batch opened{};
            manager_.check(vidmm_begin(mm(), 0, &opened));
            batch_ = opened;
            ++batches_begun_;
        }
        return *batch_;
    }

    template <class Visit>
    void for_each_ring(Visit&& visit) {
        if (!scratch_) return;
        visit(scratch_->patterns);
        visit(scratch_->reads);
        visit(scratch_->read_backs);
    }

    [[nodiscard]] vidmm_resource_info query(const Entry& entry) const {
        vidmm_resource_info info{.struct_size = sizeof info};
        manager_.check(vidmm_query(mm(), entry.handle, &info));
        return info;
    }

    // What a batch references stays where it is, so one look a batch is enough.
    void note_system_use(Id id, Entry& entry) {
        if (entry.mapped || std::exchange(entry.used_in, batches_begun_) == batches_begun_) return;
        if (query(entry).residency == VIDMM_IN_SYSTEM_MEMORY) system_uses_.push_back(id);
    }

    Answer upload(const Entry& entry, const vidmm_region& region,
                  std::span<const std::byte> bytes) {
        return manager_.answer(
            vidmm_upload(mm(), entry.handle, &region, bytes.data(), bytes.size()));
    }

    // The manager writes an idle buffer in place if its memory is mapped, which would touch as many
    // pages as the trace has. That takes no staging, so one byte has the same effect as all.
    Answer upload_without_contents(const Entry& entry, const vidmm_region& region,
                                   std::span<const std::byte> bytes) {
        constexpr size_t kLeastGuessedBytes = size_t{256} << 10;
        const vidmm_resource_info before = query(entry);
        // A wrong guess stages a byte more than the host device would, so only large writes guess.
        const bool is_unplaced = before.residency == VIDMM_NO_STORAGE;
        const bool expects_mapped = is_unplaced
                                        ? placed_in_mapped_ && bytes.size() >= kLeastGuessedBytes
                                        : gpu_.host()->is_mapped(before.memory);
        if (expects_mapped && before.kind == VIDMM_KIND_BUFFER && before.busy == VK_FALSE &&
            !bytes.empty()) {
            const Answer answer =
                upload(entry, {.offset = region.offset, .size = 1}, bytes.first(1));
            if (answer != Answer::done || drop_if_mapped(entry)) return answer;
        }
        const Answer answer = upload(entry, region, bytes);
        if (answer != Answer::done) return answer;
        const bool is_mapped = drop_if_mapped(entry);
        if (is_unplaced) placed_in_mapped_ = is_mapped;
        return answer;
    }

    bool drop_if_mapped(const Entry& entry) {
        VkDeviceMemory memory = query(entry).memory;
        if (!gpu_.host()->is_mapped(memory)) return false;
        gpu_.host()->drop_contents(memory);
        return true;
    }

    Answer discard(const Entry& entry, const Piece& piece, std::span<const std::byte> bytes) {
        // A pointer would count as a write of the bytes that are left for later.
        const bool is_whole = bytes.size() == entry.size;
        vidmm_buffer_range range{};
        const Answer answer =
            manager_.answer(vidmm_discard(batch(), entry.handle, is_whole ? &range : nullptr));
        if (answer != Answer::done || bytes.empty()) return answer;
        if (!is_whole) return lock_and_copy(entry, VIDMM_LOCK_NO_OVERWRITE, piece, bytes);
        if (options_.fills) std::memcpy(range.data, bytes.data(), bytes.size());
        return answer;
    }

    Answer lock_and_copy(const Entry& entry, uint32_t flags, const Piece& piece,
                         std::span<const std::byte> bytes) {
        const vidmm_lock_desc desc{.flags = flags, .region = piece.region};
        vidmm_mapping mapping{};
        const Answer answer = manager_.answer(vidmm_lock(mm(), entry.handle, &desc, &mapping));
        if (answer != Answer::done) return answer;
        if (options_.fills) copy_rows(mapping, piece, bytes.data());
        manager_.check(vidmm_unlock(mm(), entry.handle, mapping.cookie));
        return answer;
    }

    devices::Gpu& gpu_;
    const BackendOptions options_;
    std::vector<Id> moved_;
    VerifyCommands commands_;  // Outlives the manager, whose end waits for the GPU.
    Manager manager_;
    std::unique_ptr<Scratch> scratch_;  // Null without verification.
    uint64_t scratch_local_bytes_ = 0;
    uint64_t scratch_allocations_ = 0;
    std::unordered_map<Id, Entry> entries_;
    std::optional<vidmm_batch> batch_;  // Begun when it is first needed.
    uint64_t batches_begun_ = 0;
    std::vector<Id> system_uses_;
    // The last upload that gave a resource its storage got mapped memory, so the next should too.
    bool placed_in_mapped_ = false;

    // Kept for their capacity.
    std::vector<Entry*> used_;
    std::vector<vidmm_use_item> items_;
    std::vector<vidmm_binding> bindings_;
};

}  // namespace

std::unique_ptr<Backend> make_api_backend(devices::Gpu& gpu, const BackendOptions& options) {
    return std::make_unique<ApiBackend>(gpu, options);
}

}  // namespace vidmm::trace::replay
