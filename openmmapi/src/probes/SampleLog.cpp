#include "probes/SampleLog.h"

#include <algorithm>

namespace PotMap {

void SampleLog::reserve(std::size_t more) {
    if (runs.size() + more > runs.capacity())
        runs.reserve(2 * runs.size() + more);
}

void SampleLog::add(std::int64_t step, double weight) {
    if (!runs.empty() && runs.back().firstSample == count - 1)
        runs.back().stride = step - runs.back().firstStep;
    if (runs.empty() || runs.back().weight != weight || runs.back().stepOf(count) != step)
        runs.push_back({count, step, 0, weight});
    count++;
}

template <class Visit>
void SampleLog::forEachRun(std::int64_t first, std::int64_t end, Visit visit) const {
    auto next =
        std::partition_point(runs.begin(), runs.end(), [&](const Run& run) { return run.firstSample <= first; });
    while (first < end) {
        const std::int64_t stop = next == runs.end() ? end : std::min(end, next->firstSample);
        visit(next[-1], first, stop);
        first = stop;
        next += next == runs.end() ? 0 : 1;
    }
}

Weight SampleLog::weigh(std::int64_t first, std::int64_t end) const {
    Weight total;
    forEachRun(first, end, [&](const Run& run, std::int64_t from, std::int64_t to) {
        const auto length = static_cast<double>(to - from);
        total = total + Weight{length * run.weight, run.weight > 0 ? length : 0};
    });
    return total;
}

void SampleLog::write(Record& record, std::int64_t first) const {
    std::vector<std::int64_t> steps;
    std::vector<double> weights;
    steps.reserve(count - first);
    weights.reserve(count - first);
    forEachRun(first, count, [&](const Run& run, std::int64_t from, std::int64_t to) {
        weights.insert(weights.end(), to - from, run.weight);
        for (std::int64_t sample = from; sample < to; sample++)
            steps.push_back(run.stepOf(sample));
    });
    record.set("steps", std::move(steps));
    record.set("weights", std::move(weights));
}

void SampleLog::save(Record& record) const {
    std::vector<std::int64_t> numbers;
    std::vector<double> weights;
    for (const Run& run : runs) {
        numbers.insert(numbers.end(), {run.firstSample, run.firstStep, run.stride});
        weights.push_back(run.weight);
    }
    record.setInteger("num_samples", count);
    record.set("runs", std::move(numbers));
    record.set("run_weights", std::move(weights));
}

void SampleLog::restore(Record& record) {
    count = record.getInteger("num_samples");
    const auto& weights = record.get<std::vector<double>>("run_weights");
    const auto numbers = record.take<std::int64_t>("runs", 3 * weights.size());
    runs.clear();
    for (std::size_t i = 0; i < weights.size(); i++) {
        const std::int64_t first = numbers[3 * i];
        Record::require(first < count && (i == 0 ? first == 0 : first > runs.back().firstSample), "runs");
        runs.push_back({first, numbers[3 * i + 1], numbers[3 * i + 2], weights[i]});
    }
    Record::require(count == 0 || !runs.empty(), "runs");
}

}  // namespace PotMap
