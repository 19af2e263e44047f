// Plays a trace's events on a backend, and counts what only the replayer can see.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "trace/replay/event_correlator.hpp"
#include "trace/replay/verifier.hpp"

namespace vidmm::trace::replay {

struct PlayerFigures {
    uint64_t named_bytes = 0;
    uint64_t miss_bytes = 0;
    uint64_t system_use_bytes = 0;
    uint64_t splits = 0;
    uint64_t reclaimed_intact = 0;
    uint64_t reclaimed_discarded = 0;
    std::map<VkFormat, VkFormat> substitutes;  // For formats that the device lacks.
};

class Player {
public:
    // A null `verdict` turns verification off. `correlator` may be null too. Without `fills`, the
    // bytes of writes are zeros and not patterns.
    Player(Backend& backend, Residence default_residence, bool fills, Verdict* verdict,
           EventCorrelator* correlator);

    // `event` comes from a Reader.
    void play(const Event& event, uint64_t line);
    // Submits what the trace left open and waits for the GPU.
    void finish();
    // After `finish`: verifies the resources that the trace never destroyed.
    void verify_survivors();

    [[nodiscard]] const PlayerFigures& figures() const { return figures_; }

private:
    using OwnWork = EventCorrelator::OwnWork;

    template <class Step>
    void verify(Step&& step) {
        if (!verifier_) return;
        const OwnWork own(correlator_);
        step(*verifier_);
    }

    void on(CreateBuffer buffer);
    void on(CreateImage image);
    void on(const Write& write);
    void on(const Use& use);
    void on(Submit);
    void on(Frame);
    void on(const Offer& offer);
    void on(const Reclaim& reclaim);
    void on(const Budget& budget);
    void on(Trim);
    void on(const Destroy& destroy);

    template <class Create>
    void add(const Create& create, Resource resource, std::optional<ImageShape> image);
    void fill(Resource& resource);
    bool may_waste(const Resource& resource);
    void write_piece(Resource& resource, WriteMode mode, const Piece& piece);
    void list(Id id, bool written);
    void count_use(Resource& resource);
    void count_system_uses(uint64_t submission);
    void submit();
    void check_moved();
    void emit(Kind kind, const Resource& resource, uint64_t bytes);

    Backend& backend_;
    EventCorrelator* correlator_;
    Residence default_residence_;
    bool fills_;
    Batches batches_;
    Position position_;
    std::optional<Verifier> verifier_;
    Resources resources_;
    PlayerFigures figures_;
    uint64_t wasted_bytes_ = 0;
    uint64_t ended_unused_in_ = 0;    // The last batch in which a resource ended just discarded.
    uint64_t remade_in_vain_in_ = 0;  // The last in which a remade one did.

    // Kept for their capacity.
    std::vector<Reference> listed_ids_;
    std::vector<Resource*> listed_;
    std::vector<Piece> pieces_;
    std::vector<std::byte> bytes_;
};

}  // namespace vidmm::trace::replay
