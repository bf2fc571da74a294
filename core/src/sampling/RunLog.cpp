#include "potmap/core/sampling/RunLog.h"

#include <algorithm>

namespace PotMap {

void RunLog::addField(const Vector3& field, double sampleWeight) {
    if (sampleWeight == 0)
        return;
    if (weight == 0)
        appliedField = field;
    weight += sampleWeight;
    for (int k = 0; k < 3; k++)
        appliedField[k] += sampleWeight / weight * (field[k] - appliedField[k]);
}

void RunLog::addStep(std::int64_t step, std::optional<double> temperature) {
    if (!isWhole)
        return;
    if (steps.empty() || (step < steps.back()[1] && steps.size() < MaxEntries))
        steps.push_back({step, step});
    auto& [first, last] = steps.back();
    first = std::min(first, step);
    last = std::max(last, step);

    if (!temperature || std::binary_search(temperatures.begin(), temperatures.end(), *temperature))
        return;
    temperatures.insert(std::upper_bound(temperatures.begin(), temperatures.end(), *temperature), *temperature);
    if (temperatures.size() > MaxEntries)
        temperatures.erase(temperatures.begin() + MaxEntries / 2);
}

void RunLog::write(Record& record) const {
    std::vector<std::int64_t> ends;
    for (const auto& [first, last] : steps)
        ends.insert(ends.end(), {first, last});
    record.set("step_ranges", ends);
    record.set("temperatures", temperatures);
    record.setVector("applied_field", appliedField);
}

void RunLog::save(Record& record) const {
    write(record);
    record.set("log_weight", weight);
    record.setInteger("log_is_whole", isWhole);
}

std::optional<RunLog> RunLog::restore(Record& record) {
    if (!record.has("log_weight"))
        return std::nullopt;
    RunLog log;
    const auto& ends = record.get<std::vector<std::int64_t>>("step_ranges");
    for (std::size_t i = 0; i + 1 < ends.size(); i += 2)
        log.steps.push_back({ends[i], ends[i + 1]});
    log.temperatures = record.get<std::vector<double>>("temperatures");
    log.appliedField = record.getVector("applied_field");
    log.weight = record.get<double>("log_weight");
    log.isWhole = record.getInteger("log_is_whole") != 0;
    return log;
}

}  // namespace PotMap
