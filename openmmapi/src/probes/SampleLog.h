#pragma once

#include <cstdint>
#include <vector>

#include "potmap/core/Record.h"
#include "potmap/core/average/BlockMeans.h"

namespace PotMap {

/** The step and the weight of every sample. Evenly spaced samples of one weight take no more room than one. */
class SampleLog {
public:
    std::int64_t size() const { return count; }

    /** Make room, so that adding this many samples allocates nothing. */
    void reserve(std::size_t more);
    void add(std::int64_t step, double weight);

    /** Of the samples from `first` up to `end`. */
    Weight weigh(std::int64_t first, std::int64_t end) const;
    /** Write "steps" and "weights", from sample `first` on. */
    void write(Record& record, std::int64_t first) const;

    void save(Record& record) const;
    void restore(Record& record);

private:
    /** It ends where the next begins. */
    struct Run {
        std::int64_t firstSample, firstStep, stride;
        double weight;

        std::int64_t stepOf(std::int64_t sample) const { return firstStep + (sample - firstSample) * stride; }
    };

    /** Call visit(run, first, end) for each run's part of these samples. */
    template <class Visit>
    void forEachRun(std::int64_t first, std::int64_t end, Visit visit) const;

    std::vector<Run> runs;
    std::int64_t count = 0;
};

}  // namespace PotMap
