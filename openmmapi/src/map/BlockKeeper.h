#pragma once

#include <future>
#include <optional>

#include "map/PoissonChannels.h"
#include "potmap/core/average/Average.h"
#include "potmap/internal/SampleKernel.h"

namespace PotMap {

/**
 * Brings what the kernels hold into an average, and ends the blocks. Where the kernel allows it, a block's values are
 * dealt with on another thread while the simulation goes on. The arguments must outlive this.
 */
class BlockKeeper {
public:
    BlockKeeper(SampleKernel& kernel, std::optional<PoissonChannels>& poisson, Average& average)
        : kernel(kernel), poisson(poisson), average(average) {
        restart();
    }
    BlockKeeper(const BlockKeeper&) = delete;
    BlockKeeper& operator=(const BlockKeeper&) = delete;
    ~BlockKeeper();

    /** Say that the kernel has been given a sample. */
    void expectSums() { needsCollection = true; }
    /** Count samples that the kernel or the average has been given. */
    void addSamples(int count, bool haveWeight);
    void endFullBlock();

    /** The samples that can be added before the block may be full. */
    std::int64_t roomInBlock() const;
    bool blockHasWeight() const { return hasWeight; }

    /** Bring the average's tally up to date. */
    void count();
    /** Bring all of the average up to date. Only then may its values and blocks be used. */
    void collect();

    /** Replace the average, and forget what the kernel holds. */
    void replace(Average other);

private:
    void restart();
    void awaitBlock();

    SampleKernel& kernel;
    std::optional<PoissonChannels>& poisson;
    Average& average;
    bool needsCollection = false;
    /** An upper bound on the samples in the open block, since a device skips samples without telling. */
    std::int64_t samplesInBlock = 0;
    /** A lower bound on its length, since blocks only grow; 0 if there are no blocks. */
    std::int64_t blockLength = 0;
    bool hasWeight = false;
    std::future<void> ending;
};

}  // namespace PotMap
