#include "trace/replay/verifier.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "trace/replay/pattern.hpp"
#include "trace/text.hpp"

namespace vidmm::trace::replay {
namespace {

// A game writes its targets in every batch, so the GPU writes a stripe of one and not all of it.
// The stripe moves on each time, so that a lost write stays visible.
constexpr uint64_t kStripeBytes = 4096;
constexpr uint64_t kStripePlaces = 256;
// What a batch reads of the bytes of a dynamic resource that earlier batches have read.
constexpr uint64_t kRereadBytes = uint64_t{256} << 10;
constexpr size_t kMaxUnreadPieces = 256;
constexpr size_t kMaxDescribed = 10;

// What one read should bring, as the model stood when it was recorded.
class Expectation {
public:
    Expectation(const Resource& resource, const Piece& piece, uint64_t line, const char* when,
                Verdict& verdict)
        : id_(resource.id),
          name_(resource.name),
          region_(piece.region),
          mask_(piece.mask),
          line_(line),
          when_(when),
          verdict_(&verdict) {
        piece.for_each_span([&](uint64_t address, uint64_t size, uint64_t packed) {
            resource.model.writes.for_each(
                address, address + size, [&](uint64_t begin, uint64_t end, uint64_t write) {
                    runs_.push_back({begin, end - begin, packed + (begin - address), write});
                });
        });
    }

    void operator()(std::span<const std::byte> bytes) const {
        bool wrong = false;
        for (const Run& run : runs_) {
            verdict_->verified_bytes += run.size;
            if (wrong) continue;
            const std::span<const std::byte> found = bytes.subspan(run.packed, run.size);
            const Pattern pattern(id_, run.write_number, mask_);
            if (const auto index = pattern.first_difference(run.address, found)) {
                std::byte expected{};
                pattern.fill(run.address + *index, {&expected, 1});
                report(run.address + *index, found[*index], expected);
                wrong = true;
            }
        }
    }

private:
    struct Run {
        uint64_t address;
        uint64_t size;
        uint64_t packed;
        uint64_t write_number;
    };

    void report(uint64_t address, std::byte found, std::byte expected) const {
        if (++verdict_->mismatches > kMaxDescribed) return;
        verdict_->first_wrong.push_back(fmt::format(
            "{}: id {}{}, read {}: byte {}{} is {:#04x} and should be {:#04x}", line_, id_,
            name_.empty() ? "" : " " + excerpt(name_), when_, address,
            region_.aspect == 0 ? ""
                                : fmt::format(" (mip {}, layer {})", region_.mip, region_.layer),
            std::to_integer<int>(found), std::to_integer<int>(expected)));
    }

    Id id_;
    std::string name_;
    vidmm_region region_;
    TexelMask mask_;
    uint64_t line_;
    const char* when_;
    Verdict* verdict_;
    std::vector<Run> runs_;
};

void note_unread(Model::Version& version, const Piece& piece) {
    if (version.all_unread || piece.size() == 0) return;
    if (version.unread.size() == kMaxUnreadPieces || piece.size() > kMaxReadBytes) {
        version.all_unread = true;
        return;
    }
    if (piece.region.aspect == 0 && !version.unread.empty()) {
        Piece& last = version.unread.back();
        const uint64_t joined = last.size() + piece.size();
        if (last.address + last.size() == piece.address && joined <= kMaxReadBytes) {
            last = Piece::of_buffer(last.address, joined);
            return;
        }
    }
    version.unread.push_back(piece);
}

}  // namespace

WriteMode Verifier::prepare_no_overwrite(Resource& resource, const Piece& piece) {
    const Model::Version& version = resource.model.version;
    if (version.gpu_wrote) {
        // Only a plain lock is safe beside GPU writes in memory that is not coherent. Waiting here
        // keeps that lock's wait out of the manager's count.
        batches_.wait_for(resource.referenced_in);
        return WriteMode::sync;
    }
    uint64_t last_reader = 0;
    version.readers.for_each(
        piece.address, piece.address + piece.size(),
        [&](uint64_t, uint64_t, uint64_t batch) { last_reader = std::max(last_reader, batch); });
    batches_.wait_for(last_reader);
    return WriteMode::no_overwrite;
}

void Verifier::forget(Resource& resource) {
    resource.model.writes.clear();
    resource.model.version = {};
}

void Verifier::wrote(Resource& resource, const Piece& piece, uint64_t write_number) {
    piece.for_each_span([&](uint64_t address, uint64_t size, uint64_t) {
        resource.model.writes.assign(address, address + size, write_number);
    });
    if (resource.dynamic) note_unread(resource.model.version, piece);
}

void Verifier::used(Resource& resource, bool written) {
    used_in_ = resource.referenced_in;
    if (resource.dynamic) read_dynamic(resource);
    if (written && resource.model.gpu_written_in != batches_.submission()) gpu_write(resource);
}

void Verifier::gpu_write(Resource& resource) {
    Model& model = resource.model;
    const uint64_t write_number = ++position_.writes;
    stripes_.clear();
    resource.layout.stripe(model.gpu_writes++, kStripePlaces, kStripeBytes, stripes_);
    for (const Piece& piece : stripes_) {
        bytes_.resize(piece.size());
        Pattern(resource.id, write_number, piece.mask).fill(piece, bytes_);
        batches_.persist([&] {
            const Backend::Answer referenced = reference_again(resource, true);
            if (referenced != Backend::Answer::done) return referenced;
            return backend_.gpu_write(resource.id, piece, bytes_);
        });
        wrote(resource, piece, write_number);
    }
    model.gpu_written_in = batches_.submission();
    model.version.gpu_wrote = true;
}

void Verifier::read_dynamic(Resource& resource) {
    constexpr const char* kWhen = "by the batch that uses it";
    Model::Version& version = resource.model.version;
    if (version.all_unread) {
        read_defined(resource, 0, UINT64_MAX, Through::batch, kWhen);
    } else {
        for (const Piece& piece : version.unread) read(resource, piece, Through::batch, kWhen);
        if (version.read_in != 0 && version.read_in != batches_.submission()) {
            if (version.reread_from >= resource.model.writes.end()) version.reread_from = 0;
            version.reread_from =
                read_defined(resource, version.reread_from, kRereadBytes, Through::batch, kWhen);
        }
    }
    version.unread.clear();
    version.all_unread = false;
    version.read_in = batches_.submission();
}

void Verifier::check_moved(Resources& resources) {
    std::vector<Id> moved = backend_.take_moved();
    std::ranges::sort(moved);
    moved.erase(std::unique(moved.begin(), moved.end()), moved.end());
    for (const Id id : moved) {
        const auto found = resources.find(id);
        // An offer cannot be read, and is checked when it is reclaimed.
        if (found == resources.end() || found->second.offered) continue;
        Resource& resource = found->second;
        if (resource.dynamic) {
            resource.model.version.all_unread = true;
        } else {
            read_defined(resource, 0, UINT64_MAX, Through::anything, "after it moved");
        }
    }
}

void Verifier::reclaimed(Resource& resource) {
    // A read outside a batch would make the next lock of a dynamic resource wait.
    if (resource.dynamic) {
        resource.model.version.all_unread = true;
    } else {
        read_defined(resource, 0, UINT64_MAX, Through::anything, "after it was reclaimed intact");
    }
}

void Verifier::ending(Resource& resource) {
    if (resource.offered && !backend_.reclaim(resource.id)) return;
    // A discard references its buffer, so reading that outside the batch would split the batch.
    const bool referenced = resource.just_discarded && !resource.layout.is_image();
    read_defined(resource, 0, UINT64_MAX, referenced ? Through::batch : Through::anything,
                 "before it ended");
}

uint64_t Verifier::read_defined(Resource& resource, uint64_t address, uint64_t limit,
                                Through through, const char* when) {
    const RunMap& writes = resource.model.writes;
    while (limit != 0) {
        const std::optional<uint64_t> first = writes.first_from(address);
        if (!first) break;
        const Piece piece = resource.layout.piece_at(
            *first, std::min({limit, kMaxReadBytes, writes.end() - *first}));
        read(resource, piece, through, when);
        address = piece.address + piece.size();
        limit -= std::min(limit, piece.size());
    }
    return address;
}

void Verifier::read(Resource& resource, const Piece& piece, Through through, const char* when) {
    batches_.persist([&] {
        Expectation expectation(resource, piece, position_.line, when, verdict_);
        if (through == Through::anything && resource.referenced_in != batches_.open()) {
            return backend_.read_back(resource.id, piece, std::move(expectation));
        }
        const Backend::Answer referenced = reference_again(resource, false);
        if (referenced != Backend::Answer::done) return referenced;
        return backend_.read(resource.id, piece, std::move(expectation));
    });
    if (!resource.dynamic || resource.layout.is_image()) return;
    resource.model.writes.for_each(
        piece.address, piece.address + piece.size(), [&](uint64_t begin, uint64_t end, uint64_t) {
            resource.model.version.readers.assign(begin, end, batches_.open());
        });
}

Backend::Answer Verifier::reference_again(Resource& resource, bool written) {
    const bool same_batch = used_in_ == batches_.open();
    if (resource.referenced_in == batches_.open() && (same_batch || !written)) {
        return Backend::Answer::done;
    }
    const Reference reference{resource.id, written};
    const Backend::Answer answer = backend_.use({&reference, 1});
    if (answer == Backend::Answer::done) resource.referenced_in = batches_.open();
    return answer;
}

}  // namespace vidmm::trace::replay
