#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "potmap/core/average/BlockMeans.h"
#include "potmap/core/average/BlockStatistics.h"
#include "potmap/core/average/Sums.h"
#include "potmap/core/fit/FitPlan.h"
#include "potmap/core/fit/GridLayout.h"
#include "potmap/core/settings/Channels.h"

namespace PotMap {

/** The state of one running map, apart from what a kernel still holds. */
class Average {
public:
    /** The channels must outlive this. */
    Average(const Settings& settings, const std::vector<Channel>& channels);

    // The first sample decides these, and the sums get their length.
    std::optional<GridLayout> layout;
    std::optional<FitPlan> fit;

    /** Its values, weights and box cover the loose samples: those that no finished block holds. Its counts cover all.
     */
    Sums sums;
    /** The weight that counts as 1 in the sums, which lets single precision hold weights of any size. */
    double weightUnit = 1;

    /** The length that the next block must have; 0 if there are no blocks. */
    std::int64_t samplesPerBlock() const { return isAutomatic ? blockMeans.samplesPerBlock() : fixedLength; }
    std::int64_t numLooseSamples() const { return sums.tally.numSamples - blockedSamples; }
    /**
     * Turn the loose samples into a block. If this throws, nothing has changed.
     *
     * @return the work on the values, which may run on another thread. Until it is done, only the tally, the weights,
     * the layout and the fit may be used.
     */
    [[nodiscard]] std::function<void()> endBlock(int numThreads = 1);
    void changeWeightUnit(double unit);

    Weight weight() const { return blockedWeight + looseWeight(); }
    /** Fill `values` with a channel's mean over all samples, in its own unit. */
    void computeMean(std::size_t channel, std::vector<double>& values) const;
    Box meanBox() const;

    /** Per channel. They count no block unless the blocks are of a fixed length. */
    const std::vector<BlockStatistics>& getStatistics() const { return statistics; }
    const BlockMeans& getBlockMeans() const { return blockMeans; }

    /** The host's memory, per grid point and channel, for this and for one map that is read from it. */
    double bytesPerValue() const;

    Record save() const;
    /** Fill a new average. Throws std::invalid_argument if the record does not fit. */
    void restore(Record& record, int numParticles);

private:
    Weight looseWeight() const;
    /** Move the sums, whose weights add up to `total`, into a block that has this share of all the weight. */
    void moveValues(const Grid& grid, BlockMeans::Block block, double share, double total, int numThreads);
    const std::vector<double>& blockedMean(std::size_t channel) const;
    std::vector<std::string> prefixes() const;

    const std::vector<Channel>* channels;
    bool isAutomatic;
    int fixedLength;
    int maxBlocks;

    // Of the finished blocks together.
    std::int64_t blockedSamples = 0;
    Weight blockedWeight;
    Box blockedBox{};
    /** With automatic blocks, per channel; the statistics of fixed blocks have means of their own. */
    std::vector<std::vector<double>> blockedMeans;

    std::vector<BlockStatistics> statistics;
    BlockMeans blockMeans;
};

}  // namespace PotMap
