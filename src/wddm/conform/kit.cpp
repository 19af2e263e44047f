#include "wddm/conform/kit.hpp"

#include <algorithm>

#include "wddm/conform/checks.hpp"
#include "wddm/conform/process.hpp"
#include "wddm/conform/rules.hpp"
#include "wddm/conform/session.hpp"
#include "wddm/error.hpp"

namespace vidmm::wddm::conform {
namespace {

// While a library's own initialisers run.
constexpr std::string_view kLoading = "loading";
// A driver that cannot be opened has broken this rule, and not that of every check.
constexpr std::string_view kOpeningRule = "RES-15";

void run_scenario(const Check& check, devices::Gpu& gpu, const DriverEntryPoints& driver,
                  Journal& journal) {
    Session session(gpu, driver, journal);
    try {
        check.run(session);
    } catch (const Stop& stop) {
        journal.write(stop.kind, stop.why);
    } catch (const OpenError& error) {
        journal.write(Note::Kind::error, error.what(), kOpeningRule);
        journal.write(Note::Kind::stopped, error.what());
    }
}

Verdict finding(const Check& check, std::string_view rule, Result result, const std::string& what) {
    return {std::string(rule), std::string(check.name), result,
            what + ". The driver should " + std::string(demand_of(rule)) + "."};
}

// Gives a verdict on each of the check's rules, and on any other that the driver broke.
std::vector<Verdict> judge(const Check& check, const std::vector<Note>& notes,
                           const std::string& ending) {
    std::vector<Verdict> verdicts;
    for (const std::string_view rule : check.rules)
        verdicts.push_back(
            {std::string(rule), std::string(check.name), Result::pass, std::string(check.name)});
    const auto record = [&](const Verdict& verdict) {
        const auto known = std::ranges::find(verdicts, verdict.rule, &Verdict::rule);
        if (known == verdicts.end()) {
            verdicts.push_back(verdict);
        } else if (verdict.result > known->result) {
            *known = verdict;
        }
    };
    const auto leave_undecided = [&](const std::string& why) {
        for (const std::string_view rule : check.rules)
            record({std::string(rule), std::string(check.name), Result::skip, why});
    };

    std::string place;
    std::string cause;  // The first broken rule. What goes wrong after it proves nothing more.
    bool is_done = false;
    for (const Note& note : notes) {
        switch (note.kind) {
            case Note::Kind::at: place = note.text; break;
            case Note::Kind::warning:
                record(finding(check, note.rule, Result::warn, note.text));
                break;
            case Note::Kind::error:
                record(finding(check, note.rule, Result::fail, note.text));
                if (cause.empty()) cause = note.rule;
                break;
            case Note::Kind::stopped:
                if (cause.empty())
                    record(finding(check, cause = check.rules[0], Result::fail, note.text));
                leave_undecided("the check stopped when " + cause + " was broken");
                break;
            case Note::Kind::skipped: leave_undecided(note.text); break;
            case Note::Kind::no_driver: throw BadInput(note.text);
            case Note::Kind::no_device: throw std::runtime_error(note.text);
            case Note::Kind::done: is_done = true; break;
        }
    }
    if (is_done && ending.empty()) return verdicts;
    const std::string how = ending.empty() ? "ended the process" : ending;
    if (place == kLoading) throw BadInput("the driver " + how + " while it was being loaded");
    // The checks of errors make callbacks fail there too.
    const bool is_opening =
        (place == "OpenAdapter" || place == "CreateDevice" || place == kOpeningMiniport) &&
        !check.rules[0].starts_with("LOST");
    record(finding(check, is_opening ? kOpeningRule : check.rules[0], Result::fail,
                   place.empty() ? "the check " + how + " outside the driver's functions"
                                 : "the driver " + how + " in " + place));
    leave_undecided("the check " + how);
    return verdicts;
}

}  // namespace

std::vector<Verdict> run_checks(const Plan& plan) {
    if (!plan.rule.empty() && demand_of(plan.rule).empty())
        throw BadInput(plan.rule + " is not a rule that the kit checks");
    std::vector<Verdict> all;
    for (size_t index = 0; index < all_checks().size(); ++index) {
        const Check& check = all_checks()[index];
        if (!plan.rule.empty() && std::ranges::count(check.rules, plan.rule) == 0) continue;
        const TemporaryFile journal;
        const std::string ending = run_self(plan.arguments(index, journal.path()), plan.limit);
        for (const Verdict& verdict : judge(check, Journal::read(journal.path()), ending)) {
            // One bug can show in every check. Outside its own, it is listed once.
            const auto repeats = [&](const Verdict& earlier) {
                return earlier.rule == verdict.rule && earlier.result == verdict.result;
            };
            if (std::ranges::count(check.rules, verdict.rule) == 0 &&
                std::ranges::any_of(all, repeats))
                continue;
            if (plan.on_verdict) plan.on_verdict(verdict);
            all.push_back(verdict);
        }
    }
    return all;
}

void run_check(const Subject& subject, size_t index, const std::string& path) {
    crash_quietly();
    Journal journal(path);
    DriverEntryPoints driver = reference_driver();
    std::optional<devices::Gpu> gpu;
    try {
        journal.write(Note::Kind::at, kLoading);
        if (!subject.driver.empty()) driver = load_driver(subject.driver, subject.miniport);
        journal.write(Note::Kind::at);
        gpu.emplace(subject.gpu);
    } catch (const OpenError& error) {
        return journal.write(Note::Kind::no_driver, error.what());
    } catch (const std::runtime_error& error) {
        return journal.write(Note::Kind::no_device, error.what());
    }
    run_scenario(all_checks().at(index), *gpu, driver, journal);
    gpu->close();
    for (const std::string& message : gpu->take_messages())
        journal.write(Note::Kind::stopped, "the Vulkan device objected: " + message);
    journal.write(Note::Kind::done);
}

}  // namespace vidmm::wddm::conform
