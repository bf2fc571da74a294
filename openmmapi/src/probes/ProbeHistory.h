#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

#include "potmap/core/Record.h"
#include "potmap/internal/ProbeKernel.h"
#include "probes/SampleLog.h"

namespace PotMap {

/**
 * What the host keeps of each sample: its step, its weight and its row of the series.
 *
 * Blocks start one sample long and merge in pairs, as BlockMeans' do. They are cut by attempts, skipped samples
 * included, because the host does not know which samples a device will skip when it assigns them.
 */
class ProbeHistory {
public:
    /** A sample that the kernel has and the history has not. */
    struct Attempt {
        std::int64_t step;
        double weight;
    };

    explicit ProbeHistory(std::size_t rowLength) : rowLength(rowLength) {}

    /** The attempts in each block when there have been this many in all. */
    static std::int64_t blockLength(std::int64_t numAttempts);

    std::int64_t numSamples() const { return log.size(); }
    double totalWeight() const { return log.weigh(0, numSamples()).sum; }
    std::int64_t numSkipped() const { return static_cast<std::int64_t>(skipped.size()); }
    std::int64_t numAttempts() const { return numSamples() + numSkipped(); }
    bool wasSkipped(std::int64_t attempt) const { return std::binary_search(skipped.begin(), skipped.end(), attempt); }
    /** The rows of the series that have not been discarded. */
    std::int64_t numRows() const { return numSamples() - firstRow; }
    /** The blocks that hold an attempt, the incomplete one included. */
    int numUsedBlocks() const;

    /** Make room, so that adding this many attempts allocates nothing large. */
    void reserve(std::size_t count);
    void add(const std::vector<Attempt>& attempts, ProbeKernel::Batch batch);
    void addSkipped() { skipped.push_back(numAttempts()); }
    void discardRows(std::int64_t end);

    /** Write "first_row", and "steps", "weights" and "series" from there on: sample `first`, or the first kept. */
    void writeRows(Record& record, std::int64_t first) const;
    /** Write the weights and the numbers of samples, in all and of the complete blocks. */
    void writeWeights(Record& record) const;

    void save(Record& record) const;
    void restore(Record& record);

private:
    struct Chunk {
        std::int64_t firstSample, numSamples;
        SeriesRows rows;
    };

    void writeSeries(Record& record, std::int64_t first) const;

    std::size_t rowLength;
    SampleLog log;
    /** The numbers of the attempts that were skipped, in increasing order. */
    std::vector<std::int64_t> skipped;
    std::int64_t firstRow = 0;
    std::deque<Chunk> chunks;
};

}  // namespace PotMap
