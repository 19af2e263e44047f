#include "trace/replay/player.hpp"

#include <algorithm>

#include "trace/image.hpp"
#include "trace/replay/pattern.hpp"

namespace vidmm::trace::replay {

Player::Player(Backend& backend, Residence default_residence, bool fills, Verdict* verdict,
               EventCorrelator* correlator)
    : backend_(backend),
      correlator_(correlator),
      default_residence_(default_residence),
      fills_(fills),
      batches_(backend, correlator) {
    if (verdict != nullptr) verifier_.emplace(backend_, batches_, position_, *verdict);
}

void Player::play(const Event& event, uint64_t line) {
    position_.line = line;
    if (correlator_ != nullptr) correlator_->begin_line(line, event);
    std::visit([this](const auto& op) { on(op); }, event);
}

void Player::finish() {
    batches_.drain();
    count_system_uses(batches_.submission() - 1);
    figures_.splits = batches_.splits() + backend_.own_splits();
    if (correlator_ != nullptr) correlator_->finish();
}

void Player::verify_survivors() {
    if (!verifier_) return;
    for (auto& [id, resource] : resources_) verifier_->ending(resource);
    batches_.drain();
}

void Player::on(CreateBuffer buffer) {
    buffer.residence = buffer.residence.value_or(default_residence_);
    add(buffer, {.layout = Layout(buffer.size), .bytes = buffer.size}, std::nullopt);
}

void Player::on(CreateImage image) {
    const ImageShape asked = image.shape;
    image.residence = image.residence.value_or(default_residence_);
    image.shape.format = backend_.usable_format(image);
    if (image.shape.format != asked.format) figures_.substitutes[asked.format] = image.shape.format;
    add(image, {.layout = Layout(image.shape), .bytes = image_bytes(asked), .target = image.target},
        asked);
}

template <class Create>
void Player::add(const Create& create, Resource resource, std::optional<ImageShape> image) {
    resource.id = create.id;
    resource.name = create.name;
    resource.dynamic = create.dynamic;
    // The open batch keeps what a discard has referenced, even once it is destroyed. So where
    // buffers are remade again and again and not drawn from, the version that they start with
    // stands for the first discard. Doing it once, as at a change of level, is replayed as it is.
    resource.is_remade = ended_unused_in_ == batches_.open();
    resource.just_discarded = create.dynamic && remade_in_vain_in_ == batches_.open();
    if (correlator_ != nullptr) {
        resource.info = correlator_->creating({create.id, resource.name, resource.bytes, image,
                                               *create.residence, create.dynamic, resource.target});
    }
    batches_.persist([&] { return backend_.create(create); });
    if (correlator_ != nullptr) correlator_->created();
    fill(resources_.emplace(create.id, std::move(resource)).first->second);
}

void Player::fill(Resource& resource) {
    if (resource.dynamic) return;
    // The filling stands for the program's first upload, but programs draw into their targets.
    const OwnWork own(resource.target ? correlator_ : nullptr);
    if (resource.target && correlator_ != nullptr)
        correlator_->set_only_filling(*resource.info, true);
    ++position_.writes;
    for (uint64_t address = 0; address < resource.layout.size();) {
        const Piece piece = resource.layout.piece_at(address, kMaxWriteBytes);
        write_piece(resource, WriteMode::sync, piece);
        address += piece.size();
    }
}

void Player::on(const Write& write) {
    Resource& resource = resources_.at(write.id);
    if (correlator_ != nullptr) correlator_->writing(resource.info);
    const bool mapped = resource.dynamic && !resource.layout.is_image();
    ++position_.writes;
    pieces_.clear();
    resource.layout.split(write, kMaxWriteBytes, pieces_);
    const bool discards = write.mode == WriteMode::discard;
    const bool renames = discards && (!resource.just_discarded || may_waste(resource));
    if (discards) Verifier::forget(resource);
    for (const Piece& piece : pieces_) {
        WriteMode mode = WriteMode::sync;
        if (renames && &piece == pieces_.data()) {
            mode = WriteMode::discard;
        } else if (discards && piece.size() == 0) {
            continue;
        } else if (mapped && (write.mode != WriteMode::sync || resource.just_discarded)) {
            // A discard references its buffer, so a plain lock would wait for a batch that has no
            // command for it.
            mode = WriteMode::no_overwrite;
            verify(
                [&](Verifier& verifier) { mode = verifier.prepare_no_overwrite(resource, piece); });
        }
        write_piece(resource, mode, piece);
    }
}

// A version that no use has seen is as good as a fresh one, and renaming it wastes it until its
// batch has run. Programs do that now and then, and are replayed as they are. One that goes on, as
// a minimised game does, would pile up versions that no work can read.
bool Player::may_waste(const Resource& resource) {
    constexpr uint64_t kMaxWastedBytes = uint64_t{1} << 20;
    constexpr uint64_t kPageBytes = 4096;  // What even the smallest version can take.
    const uint64_t bytes = wasted_bytes_ + std::max(resource.bytes, kPageBytes);
    if (bytes > kMaxWastedBytes) return false;
    wasted_bytes_ = bytes;
    return true;
}

void Player::write_piece(Resource& resource, WriteMode mode, const Piece& piece) {
    if (bytes_.size() < piece.size()) bytes_.resize(piece.size());
    const std::span<std::byte> bytes(bytes_.data(), piece.size());
    if (fills_) Pattern(resource.id, position_.writes, piece.mask).fill(piece, bytes);
    batches_.persist([&] { return backend_.write(resource.id, mode, piece, bytes); });
    if (!resource.dynamic || resource.layout.is_image())
        emit(Kind::uploaded, resource, bytes.size());
    if (mode == WriteMode::discard) {
        resource.just_discarded = true;
        resource.referenced_in = 0;
    }
    if (verifier_) Verifier::wrote(resource, piece, position_.writes);
}

void Player::on(const Use& use) {
    listed_ids_.clear();
    listed_.clear();
    for (const Id id : use.read) list(id, false);
    for (const Id id : use.write) list(id, true);
    if (listed_.empty()) return;

    for (Resource* resource : listed_) count_use(*resource);
    batches_.persist([&] { return backend_.use(listed_ids_); });
    for (Resource* resource : listed_) {
        resource->referenced_in = batches_.open();
        resource->just_discarded = false;
        if (correlator_ != nullptr) correlator_->used(*resource->info);
    }
    count_system_uses(batches_.submission());
    verify([&](Verifier& verifier) {
        for (size_t i = 0; i < listed_.size(); ++i)
            verifier.used(*listed_[i], listed_ids_[i].written);
    });
}

void Player::list(Id id, bool written) {
    Resource& resource = resources_.at(id);
    if (resource.list_index >= listed_.size() || listed_[resource.list_index] != &resource) {
        resource.list_index = listed_.size();
        listed_.push_back(&resource);
        listed_ids_.push_back({id, false});
    }
    listed_ids_[resource.list_index].written |= written;
}

// Counts once for each of the trace's submissions, however often that was split.
void Player::count_use(Resource& resource) {
    if (resource.dynamic || resource.referenced_in == batches_.open()) return;
    const uint64_t submission = batches_.submission();
    if (resource.counted_in == 0) resource.missed_in = submission;
    if (resource.counted_in != submission) figures_.named_bytes += resource.bytes;
    resource.counted_in = submission;
    if (resource.missed_in != submission && !backend_.in_video_memory(resource.id)) {
        figures_.miss_bytes += resource.bytes;
        resource.missed_in = submission;
        emit(Kind::missed, resource, resource.bytes);
    }
}

void Player::count_system_uses(uint64_t submission) {
    for (const Id id : backend_.take_system_uses()) {
        const auto found = resources_.find(id);
        if (found == resources_.end()) continue;
        Resource& resource = found->second;
        if (resource.counted_in != submission || resource.in_system_in == submission) continue;
        resource.in_system_in = submission;
        figures_.system_use_bytes += resource.bytes;
        emit(Kind::system_use, resource, resource.bytes);
    }
}

void Player::submit() {
    batches_.submit();
    count_system_uses(batches_.submission() - 1);
}

void Player::on(Submit) {
    submit();
    check_moved();
}

void Player::on(Frame) {
    submit();
    batches_.end_frame();
    check_moved();
}

void Player::on(const Offer& offer) {
    Resource& resource = resources_.at(offer.id);
    if (correlator_ != nullptr) resource.info->offer_priority = offer.priority;
    emit(Kind::offered, resource, resource.bytes);
    backend_.offer(offer.id, offer.priority);
    resource.offered = true;
}

void Player::on(const Reclaim& reclaim) {
    Resource& resource = resources_.at(reclaim.id);
    resource.offered = false;
    if (backend_.reclaim(reclaim.id)) {
        ++figures_.reclaimed_intact;
        emit(Kind::reclaimed_intact, resource, resource.bytes);
        verify([&](Verifier& verifier) { verifier.reclaimed(resource); });
    } else {
        ++figures_.reclaimed_discarded;
        emit(Kind::reclaimed_discarded, resource, resource.bytes);
        resource.referenced_in = 0;
        resource.just_discarded = false;
        Verifier::forget(resource);
        fill(resource);
    }
}

void Player::on(const Budget& budget) {
    if (correlator_ != nullptr)
        correlator_->note({.kind = Kind::budget_set, .bytes = budget.bytes});
    backend_.set_budget(budget.bytes);
}

void Player::on(Trim) {
    // What the open batch references could be neither dropped nor moved.
    batches_.split();
    batches_.persist([&] { return backend_.trim(); });
    if (correlator_ != nullptr) correlator_->note({.kind = Kind::trimmed});
    check_moved();
}

void Player::on(const Destroy& destroy) {
    Resource& resource = resources_.at(destroy.id);
    verify([&](Verifier& verifier) { verifier.ending(resource); });
    if (correlator_ != nullptr) correlator_->destroying(resource.info);
    if (resource.just_discarded) ended_unused_in_ = batches_.open();
    if (resource.just_discarded && resource.is_remade) remade_in_vain_in_ = batches_.open();
    backend_.destroy(destroy.id);
    count_system_uses(batches_.submission());
    resources_.erase(destroy.id);
}

void Player::check_moved() {
    verify([&](Verifier& verifier) { verifier.check_moved(resources_); });
}

void Player::emit(Kind kind, const Resource& resource, uint64_t bytes) {
    if (correlator_ == nullptr) return;
    correlator_->note({.kind = kind, .resource = resource.info, .bytes = bytes});
}

}  // namespace vidmm::trace::replay
