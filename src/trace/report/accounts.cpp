#include "trace/report/accounts.hpp"

#include <array>
#include <utility>

namespace vidmm::trace::report {
namespace {

constexpr size_t kMaxEnded = 2048;

constexpr std::array<uint64_t (*)(const Tallies&), 9> kMeasures{
    [](const Tallies& all) { return all.cost(); },
    [](const Tallies& all) { return all.of(Kind::uploaded).bytes; },
    [](const Tallies& all) { return all.of(Kind::paged_in).bytes; },
    [](const Tallies& all) { return all.of(Kind::paged_out).bytes; },
    [](const Tallies& all) { return all.of(Kind::missed).bytes; },
    [](const Tallies& all) { return all.of(Kind::waited).ns; },
    [](const Tallies& all) { return all.of(Kind::put_off).count; },
    [](const Tallies& all) { return all.of(Kind::renamed).count; },
    [](const Tallies& all) { return all.of(Kind::reclaimed_discarded).bytes; },
};

std::vector<Account> leaders_of(const std::vector<const Account*>& accounts) {
    std::vector<Account> leaders;
    std::vector<bool> is_leader(accounts.size());
    std::vector<uint64_t> weights(accounts.size());
    for (const auto measure : kMeasures) {
        for (size_t i = 0; i < accounts.size(); ++i) weights[i] = measure(accounts[i]->tallies);
        for (const size_t place : heaviest(weights, Accounts::kLeaders)) {
            if (weights[place] == 0 || is_leader[place]) continue;
            is_leader[place] = true;
            leaders.push_back(*accounts[place]);
        }
    }
    return leaders;
}

std::vector<const Account*> addresses_of(const std::vector<Account>& accounts) {
    std::vector<const Account*> addresses;
    addresses.reserve(accounts.size());
    for (const Account& account : accounts) addresses.push_back(&account);
    return addresses;
}

uint64_t earliness(const SubjectPtr& resource) {
    return UINT64_MAX - resource->line;
}

}  // namespace

void Accounts::note(const Happening& happening) {
    if (happening.resource == nullptr) return;
    if (happening.kind == Kind::created) {
        live_.emplace(happening.resource.get(), Account{happening.resource});
        return;
    }
    const auto found = live_.find(happening.resource.get());
    if (found == live_.end()) return;
    if (happening.kind != Kind::destroyed) return found->second.tallies.add(Tally::of(happening));

    ended_.push_back(std::move(found->second));
    live_.erase(found);
    if (ended_.size() == kMaxEnded) ended_ = leaders_of(addresses_of(ended_));
}

std::vector<Account> Accounts::leaders() const {
    std::vector<const Account*> all = addresses_of(ended_);
    for (const SubjectPtr& resource : survivors()) all.push_back(&live_.at(resource.get()));
    return leaders_of(all);
}

std::vector<SubjectPtr> Accounts::survivors() const {
    std::vector<SubjectPtr> resources;
    resources.reserve(live_.size());
    for (const auto& [subject, account] : live_) resources.push_back(account.resource);
    keep_heaviest(resources, resources.size(), earliness);
    return resources;
}

}  // namespace vidmm::trace::report
