// What each resource has cost. Of those that have ended, only the leaders are remembered.
#pragma once

#include <unordered_map>
#include <vector>

#include "trace/report/tallies.hpp"

namespace vidmm::trace::report {

struct Account {
    SubjectPtr resource;
    Tallies tallies;
};

class Accounts {
public:
    static constexpr size_t kLeaders = 25;

    void note(const Happening& happening);

    // The first kLeaders by each measure that the page sorts by.
    [[nodiscard]] std::vector<Account> leaders() const;
    // In order of creation.
    [[nodiscard]] std::vector<SubjectPtr> survivors() const;

private:
    std::unordered_map<const replay::Subject*, Account> live_;
    std::vector<Account> ended_;
};

}  // namespace vidmm::trace::report
