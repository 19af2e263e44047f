// Real threads compete for one budget, and none may starve. Every request here fits, so each must
// succeed within a bound that is counted in the other threads' submissions and never in seconds.
#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <random>
#include <utility>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

class Contest {
public:
    Contest(Profile profile, uint64_t budget, Execution execution);
    void run();

private:
    enum Role : size_t { kDrawers = 2, kFirstGiant = kDrawers, kLoader = 4, kMaintainer, kThreads };
    // A lap is over once every other thread has submitted. A request takes two for the others'
    // batches, two for its own rounds, and one to fall into step. It may queue behind one request
    // of each other thread.
    static constexpr uint64_t kMostLaps = 5 * (kThreads - 1);
    // The manager keeps room for a request whose thread has asked within 250 ms.
    static constexpr std::chrono::milliseconds kLongPause{200};
    static constexpr uint64_t kLargeRequests = kIsSanitized ? 25 : 250;  // Of each giant.
    static constexpr uint64_t kEnded = UINT64_MAX;

    using Counts = std::array<uint64_t, kThreads>;

    struct Contender {
        size_t role;
        std::mt19937_64 random;
        vidmm_batch batch{};
    };

    void take_part(size_t role);
    [[nodiscard]] bool is_over() const { return stop_ || giants_done_ == 2; }
    void submit(Contender& self);
    [[nodiscard]] Counts submissions() const;
    void serve(Contender& self, const Call& call);
    void use(Contender& self, vidmm_resource resource);
    vidmm_resource create(Contender& self, const Spec& spec);
    vidmm_resource pick_small(Contender& self) { return small_[self.random() % small_.size()]; }

    void draw_small(Contender& self);
    void draw_large(Contender& self);
    void replace_large(Contender& self);
    void load(Contender& self);

    const uint64_t budget_;
    const bool is_one_heap_;
    Rig rig;
    Resources small_;
    std::array<vidmm_resource, 2> large_{};
    std::deque<vidmm_resource> loaded_;  // The loader's own.
    std::mutex large_turn_;
    std::array<std::atomic<uint64_t>, kThreads> submissions_{};
    std::atomic<int> giants_done_{0};
    std::atomic<uint64_t> rounds_{0};
    std::atomic<bool> stop_{false};
};

Contest::Contest(Profile profile, uint64_t budget, Execution execution)
    : budget_(budget),
      is_one_heap_(devices::describe_profile(profile).is_integrated),
      rig({.profile = profile,
           .execution = execution,
           .backs_memory = false,
           .video_heap = 2 * budget,
           .system_heap = 4 * budget,
           .budget = budget,
           .adjust = [](vidmm_manager_desc& desc) { desc.on_event = nullptr; }}) {
    // On one heap the small ones have a quarter of the budget, and otherwise more than all of it.
    const uint64_t count = is_one_heap_ ? 64 : 320;
    for (uint64_t i = 0; i < count; ++i) {
        const Spec spec{.size = budget / 1024 * (1 + i % 7),
                        .residence = i % 3 == 0 ? VIDMM_PREFERRED : VIDMM_REQUIRED};
        small_.push_back(rig.create_used(1, spec).front());
    }
    if (is_one_heap_) return;
    for (vidmm_resource& large : large_) {
        large = rig.create({.size = budget / 100 * 55, .residence = VIDMM_REQUIRED});
    }
}

void Contest::run() {
    std::vector<std::function<void()>> bodies;
    for (size_t role = 0; role < kThreads; ++role)
        bodies.emplace_back([=, this] { take_part(role); });
    run_threads(bodies, stop_);
    EXPECT_GT(rounds_, 0U) << "the threads never got in each other's way";
    EXPECT_LE(rig.emulation().local_usage().peak, budget_);
}

void Contest::take_part(size_t role) {
    Contender self{role, std::mt19937_64(role)};
    const struct Leave {
        Contender& self;
        std::atomic<uint64_t>& submissions;
        ~Leave() {
            if (self.batch.state != nullptr) vidmm_abandon(self.batch);
            submissions = kEnded;
        }
    } leave{self, submissions_[role]};

    const bool is_giant = role >= kFirstGiant && role < kLoader;
    if (role < kLoader) OK(vidmm_begin(rig.mm, kGraphics, &self.batch));
    for (uint64_t frame = 0; !is_over(); ++frame) {
        if (is_giant && frame == kLargeRequests) ++giants_done_;
        if (is_giant && frame < kLargeRequests) {
            is_one_heap_ ? replace_large(self) : draw_large(self);
        } else if (role == kLoader) {
            load(self);
        } else if (role == kMaintainer) {
            rig.maintain();
        } else {
            draw_small(self);
        }
        // The batch stays open for a while, as one does that is being recorded.
        std::this_thread::sleep_for(std::chrono::microseconds(100 + self.random() % 400));
        submit(self);
    }
}

// A thread that has no batch counts all the same, since its calls can be in the way too.
void Contest::submit(Contender& self) {
    if (self.batch.state != nullptr) {
        SERVED(vidmm_submit(self.batch, VK_NULL_HANDLE, nullptr));
        OK(vidmm_begin(rig.mm, kGraphics, &self.batch));
    }
    ++submissions_[self.role];
}

Contest::Counts Contest::submissions() const {
    Counts counts{};
    for (size_t role = 0; role < kThreads; ++role) counts[role] = submissions_[role];
    return counts;
}

void Contest::serve(Contender& self, const Call& call) {
    using Clock = std::chrono::steady_clock;
    Counts lap_start = submissions();
    Clock::time_point asked_before = Clock::now();
    for (uint64_t laps = 0;;) {
        const Clock::time_point asked = Clock::now();
        const vidmm_result result = rig.attempt(call);
        if (result != VIDMM_SUBMIT_FIRST) return rig.check(VIDMM_OK, result, call, nullptr);
        if (Clock::now() - std::exchange(asked_before, asked) > kLongPause) laps = 0;
        if (laps > kMostLaps) throw Failure(call.describe() + " starves");
        if (stop_) throw Failure("another thread has failed");
        ++rounds_;
        submit(self);
        REQUIRE(rig.attempt(CALL(vidmm_flush(rig.mm, VIDMM_ALL_QUEUES))) >= 0);
        std::this_thread::sleep_for(std::chrono::microseconds(100));

        const Counts now = submissions();
        const auto has_moved_on = [](uint64_t then, uint64_t count) {
            return count > then || count == kEnded;
        };
        if (std::ranges::equal(lap_start, now, has_moved_on)) {
            lap_start = now;
            ++laps;
        }
    }
}

void Contest::use(Contender& self, vidmm_resource resource) {
    const vidmm_use_item item{resource, self.random() % 2 == 0 ? VIDMM_READ : VIDMM_WRITE};
    serve(self, CALL(vidmm_use(self.batch, 1, &item, nullptr)));
    const vidmm_resource_info info = rig.query(resource);
    if (info.residence == VIDMM_REQUIRED) REQUIRE(rig.in_video(resource));
}

vidmm_resource Contest::create(Contender& self, const Spec& spec) {
    vidmm_resource resource = 0;
    serve(self, CALL(create_resource(rig.mm, spec, &resource)));
    return resource;
}

// They add up to less than a tenth of the budget.
void Contest::draw_small(Contender& self) {
    for (int draw = 0; draw < 12; ++draw) use(self, pick_small(self));
}

// Each of the two wants more than half of the budget.
void Contest::draw_large(Contender& self) {
    use(self, pick_small(self));
    use(self, large_[self.role - kFirstGiant]);
}

// One heap holds only one of the two, so they take turns. The turn passes while the batch is still
// open, and the other has to wait for what that references.
void Contest::replace_large(Contender& self) {
    std::unique_lock turn(large_turn_, std::defer_lock);
    while (!turn.try_lock()) {
        submit(self);
        std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    const vidmm_residence residence = self.random() % 2 == 0 ? VIDMM_REQUIRED : VIDMM_PREFERRED;
    const uint64_t size = budget_ / 100 * (51 + self.random() % 5);
    use(self, pick_small(self));
    const vidmm_resource large = create(self, {.size = size, .residence = residence});
    use(self, large);
    rig.destroy(large);
}

// So few are alive at once that their blocks leave room for the large ones.
void Contest::load(Contender& self) {
    if (loaded_.size() == 3) {
        rig.destroy(loaded_.front());
        loaded_.pop_front();
    }
    const Bytes bytes(4 * KiB + self.random() % (124 * KiB));
    const vidmm_resource buffer = create(self, {.size = bytes.size() + budget_ / 1024,
                                                .residence = VIDMM_PINNED,
                                                .flags = VIDMM_CREATE_VIDEO_MEMORY_ONLY});
    loaded_.push_back(buffer);
    const vidmm_region region{.size = bytes.size()};
    serve(self, CALL(vidmm_upload(rig.mm, buffer, &region, bytes.data(), bytes.size())));
}

TEST(Starvation, NoThreadStarvesWhileTwoEachWantMoreThanHalfOfTheBudget) {
    Contest(Profile::discrete, GiB, Execution::stepped).run();
    Contest(Profile::rebar, 256 * MiB, Execution::immediate).run();
    Contest(Profile::small_bar, 12 * GiB, Execution::stepped).run();
}

TEST(Starvation, NoThreadStarvesOnOneHeap) {
    Contest(Profile::integrated, GiB, Execution::stepped).run();
    Contest(Profile::intel_integrated, 256 * MiB, Execution::immediate).run();
}

}  // namespace
}  // namespace vidmm::test
