// Has the GPU read resources back, and compares them with what the trace's writes put there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "trace/replay/batches.hpp"
#include "trace/replay/resource.hpp"

namespace vidmm::trace::replay {

struct Verdict {
    uint64_t verified_bytes = 0;
    uint64_t mismatches = 0;               // Read-backs in which a byte was wrong.
    std::vector<std::string> first_wrong;  // The first few, each as "line: what".
};

// Where the replay is.
struct Position {
    uint64_t line = 0;
    uint64_t writes = 0;  // So far, by the CPU or the GPU. A write's number is this count.
};

class Verifier {
public:
    // `verdict` is filled in as reads arrive, and must outlive the backend's work.
    Verifier(Backend& backend, Batches& batches, Position& position, Verdict& verdict)
        : backend_(backend), batches_(batches), position_(position), verdict_(verdict) {}

    // Before a no-overwrite. A trace has no fences, so it may overwrite what the program knew the
    // GPU was done with. Waits for the reads of those bytes, and returns the mode to write in.
    WriteMode prepare_no_overwrite(Resource& resource, const Piece& piece);
    // All contents became undefined.
    static void forget(Resource& resource);
    static void wrote(Resource& resource, const Piece& piece, uint64_t write_number);

    // After the open batch has referenced the resource.
    void used(Resource& resource, bool written);
    void check_moved(Resources& resources);
    void reclaimed(Resource& resource);
    void ending(Resource& resource);

private:
    enum class Through { batch, anything };

    void gpu_write(Resource& resource);
    void read_dynamic(Resource& resource);
    // Reads about `limit` of the defined bytes from `address` on, and returns where it stopped.
    uint64_t read_defined(Resource& resource, uint64_t address, uint64_t limit, Through through,
                          const char* when);
    void read(Resource& resource, const Piece& piece, Through through, const char* when);
    // A split ends the batch that referenced the resource.
    Backend::Answer reference_again(Resource& resource, bool written);

    Backend& backend_;
    Batches& batches_;
    Position& position_;
    Verdict& verdict_;
    uint64_t used_in_ = 0;  // The batch that the trace's current use went into.
    std::vector<Piece> stripes_;
    std::vector<std::byte> bytes_;
};

}  // namespace vidmm::trace::replay
