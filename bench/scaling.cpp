// Whether cost follows the work done and not what exists: each row times one operation among 10,000
// resources and among 100,000. The phantom device's cost for a call depends on neither.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <future>
#include <limits>
#include <memory>
#include <random>
#include <stdexcept>
#include <thread>

#include "population.hpp"

namespace vidmm::bench {
namespace {

constexpr uint32_t kCreatesInARound = 1000;

Resources make_buffers(Subject& subject, uint32_t count, uint64_t size,
                       const vidmm_buffer_desc& desc) {
    Resources buffers(count);
    for (vidmm_resource& buffer : buffers)
        buffer = subject.create_buffer(size, kStorageUsage, desc);
    return buffers;
}

void destroy_all(Subject& subject, Resources& resources) {
    for (const vidmm_resource resource : resources) check(vidmm_destroy(subject.mm, resource));
    resources.clear();
}

// Each workload below has an untimed `prepare`, and a `round` that returns its operations.

// A frame references a hot tenth of the buffers, always the same, and a tenth that are absent.
template <vidmm_policy policy, size_t kBatches = 4>
class PageIns {
public:
    PageIns(const Device& device, uint32_t count)
        : all_(with_budget(device, policy), device, count, 1.25), tenth_(count / 10) {}

    void prepare() {
        absent_ = all_.next_absent(tenth_, tenth_);
        if (absent_.size() < tenth_) throw std::runtime_error("too little was evicted");
    }

    uint64_t round() {
        for (size_t i = 0; i < tenth_; ++i) {
            if (i != 0 && i % (tenth_ / kBatches) == 0) all_.subject.submit();
            all_.subject.use(all_.buffers[i], VIDMM_READ);
            all_.subject.use(absent_[i], VIDMM_READ);
        }
        all_.subject.end_frame();
        return tenth_;
    }

private:
    Population all_;
    size_t tenth_;
    Resources absent_;
};

// Each pinned buffer displaces about one movable one, whatever their number.
class DisplacingCreates {
public:
    DisplacingCreates(const Device& device, uint32_t count)
        : all_(with_budget(device), device, count, 1.25), twentieth_(count / 20) {}

    void prepare() {
        destroy_all(all_.subject, pinned_);
        finish_frames(all_.subject);
        all_.page_in(all_.next_absent(size_t{2} * twentieth_));
    }

    uint64_t round() {
        pinned_ = make_buffers(all_.subject, twentieth_, all_.mean_size, {});
        all_.subject.end_frame();
        return twentieth_;
    }

private:
    Population all_;
    uint32_t twentieth_;
    Resources pinned_;
};

// Pinned buffers fill the budget, so each further one finds no room and goes to system memory.
class SpillingCreates {
public:
    SpillingCreates(const Device& device, uint32_t count)
        : subject_(device, with_budget(device)), size_(kScalingBudget / count + KiB) {
        make_buffers(subject_, count, size_, {});
    }

    void prepare() {
        destroy_all(subject_, spilled_);
        finish_frames(subject_);
    }

    uint64_t round() {
        spilled_ = make_buffers(subject_, kCreatesInARound, size_, {});
        subject_.end_frame();
        return spilled_.size();
    }

private:
    Subject subject_;
    uint64_t size_;
    Resources spilled_;
};

// The releases have not been submitted when the buffers are destroyed.
class HandOverDestroys {
public:
    HandOverDestroys(const Device& device, uint32_t count)
        : queues_{device.desc.queues[0], {VK_NULL_HANDLE, 1}},
          subject_(device, describe(device)),
          count_(count) {}

    void prepare() {
        buffers_ =
            shuffled(make_buffers(subject_, count_, 64 * KiB, {.residence = VIDMM_REQUIRED}));
        for (const vidmm_resource buffer : buffers_) subject_.use(buffer, VIDMM_WRITE);
        finish_frames(subject_);
        for (const vidmm_resource buffer : buffers_) check(vidmm_hand_over(subject_.mm, buffer, 1));
        buffers_ = shuffled(std::move(buffers_));
    }

    uint64_t round() {
        destroy_all(subject_, buffers_);
        finish_frames(subject_);
        return count_;
    }

private:
    [[nodiscard]] vidmm_manager_desc describe(const Device& device) const {
        vidmm_manager_desc desc = with_budget(device);
        desc.queues = queues_.data();
        desc.queue_count = static_cast<uint32_t>(queues_.size());
        return desc;
    }

    const std::array<vidmm_queue_desc, 2> queues_;
    Subject subject_;
    uint32_t count_;
    Resources buffers_;
};

// One operation is an addition and its removal.
class SetAdds {
public:
    SetAdds(const Device& device, uint32_t count)
        : subject_(device, with_budget(device)),
          member_(subject_.create_buffer(64 * KiB, kStorageUsage, {.residence = VIDMM_REQUIRED})),
          sets_(count) {
        const vidmm_group_desc desc{};
        for (vidmm_resource& set : sets_) check(vidmm_create_set(subject_.mm, &desc, &set));
        removals_ = shuffled(sets_);
    }

    void prepare() {}

    uint64_t round() {
        vidmm_manager* mm = subject_.mm;
        for (const vidmm_resource set : sets_) check(vidmm_set_add(mm, set, member_, nullptr));
        for (const vidmm_resource set : removals_) check(vidmm_set_remove(mm, set, member_));
        subject_.end_frame();
        return sets_.size();
    }

private:
    Subject subject_;
    vidmm_resource member_;
    Resources sets_;
    Resources removals_;
};

// A frame discards a random tenth, so some versions live long and hold their ring blocks.
class RandomDiscards {
public:
    RandomDiscards(const Device& device, uint32_t count)
        : subject_(device, with_budget(device)),
          buffers_(make_buffers(subject_, count, 256, {.flags = VIDMM_CREATE_DYNAMIC})) {}

    void prepare() {}

    uint64_t round() {
        constexpr size_t kFrames = 20;
        const size_t tenth = buffers_.size() / 10;
        for (size_t frame = 0; frame < kFrames; ++frame) {
            for (size_t i = 0; i < tenth; ++i) {
                const vidmm_resource buffer = buffers_[random_() % buffers_.size()];
                vidmm_buffer_range range;
                subject_.persist([&] { return vidmm_discard(subject_.batch(), buffer, &range); });
            }
            subject_.end_frame();
        }
        return kFrames * tenth;
    }

private:
    Subject subject_;
    Resources buffers_;
    std::minstd_rand random_{1};
};

// The offered buffers fill the budget, and the open batch references them, so their offers stay
// pending. Each new buffer is used at once, since only then does it need room.
class CreatesBesideOffers {
public:
    CreatesBesideOffers(const Device& device, uint32_t count)
        : subject_(device, with_budget(device)),
          size_(kScalingBudget / count + KiB),
          offered_(make_buffers(subject_, count, size_, kPreferred)) {
        use_and_offer();
    }

    void prepare() {
        destroy_all(subject_, created_);
        check(vidmm_reclaim(subject_.mm, offer_count(), offered_.data(), nullptr));
        finish_frames(subject_);
        use_and_offer();
    }

    uint64_t round() {
        created_.resize(kCreatesInARound);
        for (vidmm_resource& buffer : created_) {
            buffer = subject_.create_buffer(size_, kStorageUsage, kPreferred);
            subject_.use(buffer, VIDMM_WRITE);
        }
        return kCreatesInARound;
    }

private:
    static constexpr vidmm_buffer_desc kPreferred{.residence = VIDMM_PREFERRED};

    [[nodiscard]] uint32_t offer_count() const { return static_cast<uint32_t>(offered_.size()); }

    void use_and_offer() {
        for (const vidmm_resource buffer : offered_) subject_.use(buffer, VIDMM_WRITE);
        check(vidmm_offer(subject_.mm, offer_count(), offered_.data(), VIDMM_OFFER_NORMAL));
    }

    Subject subject_;
    uint64_t size_;
    Resources offered_;
    Resources created_;
};

// A round lasts until the frames after the call have brought video memory within the new budget.
class BudgetHalvings {
public:
    BudgetHalvings(const Device& device, uint32_t count)
        : all_(with_budget(device), device, count, 0.9) {}

    void prepare() {
        check(vidmm_set_budget(all_.subject.mm, kScalingBudget));
        all_.page_in(all_.next_absent(all_.buffers.size()));
    }

    uint64_t round() {
        constexpr int kMaxFrames = 10'000;
        Subject& subject = all_.subject;
        const uint64_t before = subject.stats().video_committed;
        check(vidmm_set_budget(subject.mm, kScalingBudget / 2));
        for (int frames = 0; subject.stats().video_committed > kScalingBudget / 2; ++frames) {
            if (frames == kMaxFrames) throw std::runtime_error("the lower budget was never met");
            subject.end_frame();
        }
        return (before - subject.stats().video_committed) / all_.mean_size;
    }

    // The longest vidmm_query of another thread during a round, in milliseconds.
    double longest_query_ms() {
        std::atomic<bool> is_done = false;
        std::future<double> longest = std::async(std::launch::async, [&] {
            Latencies latencies;
            do {
                vidmm_resource_info info{.struct_size = sizeof info};
                latencies([&] { check(vidmm_query(all_.subject.mm, all_.buffers[0], &info)); });
                // Without a pause, this thread would be the one that holds the lock.
                std::this_thread::sleep_for(std::chrono::microseconds(50));
            } while (!is_done);
            return latencies.percentile(100) / 1e6;
        });
        try {
            round();
        } catch (...) {
            is_done = true;
            throw;
        }
        is_done = true;
        return longest.get();
    }

private:
    Population all_;
};

// Movable raw memory takes 125% of the budget. A view of 1,000 moves on by 20 in each frame, and
// the program accepts all that is proposed. The time is the manager's alone: no object is made.
class Relocations {
public:
    Relocations(const Device& device, uint32_t count)
        : subject_(device, with_budget(device)), memory_(count) {
        const uint64_t mean = kScalingBudget / count * 5 / 4;
        std::mt19937 random(1);
        std::uniform_int_distribution<uint64_t> size(mean / 2, mean * 3 / 2);
        for (vidmm_resource& each : memory_) {
            const vidmm_memory_desc desc{.flags = VIDMM_CREATE_MOVABLE | VIDMM_CREATE_LINEAR,
                                         .requirements = {size(random), 256, UINT32_MAX}};
            check(vidmm_allocate_memory(subject_.mm, &desc, &each));
        }
        memory_ = shuffled(std::move(memory_));
    }

    void prepare() {}

    uint64_t round() {
        const auto seen = static_cast<uint32_t>(std::min<size_t>(1000, memory_.size() / 10));
        uint64_t accepted = 0;
        for (int frame = 0; frame < 50; ++frame) {
            first_ = (first_ + std::max(seen / 50, 1U)) % (memory_.size() - seen);
            check(vidmm_touch(subject_.mm, seen, &memory_[first_]));
            subject_.end_frame();
            vidmm_notices notices{};
            check(vidmm_get_notices(subject_.mm, &notices));
            for (const vidmm_relocation& move :
                 std::span(notices.relocations, notices.relocation_count))
                check(vidmm_accept(subject_.batch(), move.memory));
            accepted += notices.relocation_count;
        }
        return std::max<uint64_t>(accepted, 1);
    }

private:
    Subject subject_;
    Resources memory_;
    size_t first_ = 0;
};

template <class Workload>
Contender among(const Device& device, uint32_t count, const char* variant) {
    const auto work = std::make_shared<Workload>(device, count);
    return {fmt::format("{}among {}", variant, count), [work] { return work->round(); },
            [work] { work->prepare(); }};
}

// The time of an operation among many resources, then among a tenth as many.
template <class Workload>
std::vector<Score> race_sizes(const Run& run, const char* variant = "") {
    // Half the usual, so that the whole group stays short.
    constexpr double kAllowanceSeconds = 2;
    const Device device(Path::phantom);
    const uint32_t many = many_resources(run);
    return run.race(
        {among<Workload>(device, many, variant), among<Workload>(device, many / 10, variant)},
        Clock::thread, kAllowanceSeconds);
}

// Reports the speed among many as a share of that among few, for the variant where it is least.
void report_scaling(Run& run, const char* key, const std::vector<std::vector<Score>>& variants,
                    std::optional<double> at_least = {}) {
    double worst = std::numeric_limits<double>::max();
    std::vector<Score> scores;
    for (const std::vector<Score>& pair : variants) {
        worst = std::min(worst, pair[1].value / pair[0].value);
        scores.insert(scores.end(), pair.begin(), pair.end());
    }
    run.report({.key = key, .value = worst, .at_least = at_least}, scores);
}

}  // namespace

void page_in_scaling(Run& run) {
    report_scaling(run, "page_in_scaling",
                   {race_sizes<PageIns<VIDMM_POLICY_DEFAULT>>(run, "default policy, "),
                    race_sizes<PageIns<VIDMM_POLICY_DEFAULT, 1>>(run, "in one batch, "),
                    race_sizes<PageIns<VIDMM_POLICY_LRU>>(run, "LRU, ")},
                   0.7);
}

void pinned_create_scaling(Run& run) {
    report_scaling(run, "pinned_create_scaling",
                   {race_sizes<DisplacingCreates>(run, "evicting, "),
                    race_sizes<SpillingCreates>(run, "spilling, ")});
}

void hand_over_scaling(Run& run) {
    report_scaling(run, "hand_over_destroy_scaling", {race_sizes<HandOverDestroys>(run)});
}

void set_add_scaling(Run& run) {
    report_scaling(run, "set_add_scaling", {race_sizes<SetAdds>(run)});
}

void random_discard_scaling(Run& run) {
    report_scaling(run, "random_discard_scaling", {race_sizes<RandomDiscards>(run)});
}

void pending_offer_scaling(Run& run) {
    report_scaling(run, "pending_offers_scaling", {race_sizes<CreatesBesideOffers>(run)});
}

void relocation_scaling(Run& run) {
    report_scaling(run, "relocation_scaling", {race_sizes<Relocations>(run)});
}

void budget_halving_scaling(Run& run) {
    report_scaling(run, "halve_budget_scaling", {race_sizes<BudgetHalvings>(run)});

    const Device device(Path::phantom);
    BudgetHalvings halvings(device, many_resources(run));
    // The median, since the system too can hold a thread up.
    std::array<double, 3> waits{};
    for (double& wait : waits) {
        halvings.prepare();
        wait = halvings.longest_query_ms();
    }
    std::ranges::sort(waits);
    run.report({"halve_budget_query_wait_ms", waits[waits.size() / 2], "ms"});
}

}  // namespace vidmm::bench
