#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "potmap/core/Record.h"

namespace PotMap {

/** The weights of some samples. Their squares are not kept, since those could overflow. */
struct Weight {
    double sum = 0;
    /** The square of the sum over the sum of the squares. */
    double effectiveSamples = 0;

    /** This part's share of a whole; 0 if the whole weighs nothing. */
    double shareOf(const Weight& whole) const { return whole.sum > 0 ? sum / whole.sum : 0; }
};

Weight operator+(const Weight& a, const Weight& b);

/**
 * The means of successive blocks of samples, for some arrays. Blocks start one sample long. Whenever there are
 * `maxBlocks`, an even number, neighbours merge in pairs, so memory does not grow with the run.
 */
class BlockMeans {
public:
    struct Block {
        std::int64_t numSamples = 0;
        Weight weight;
        /** One for each array. Single precision is far finer than the spread between blocks. */
        std::vector<std::vector<float>> means;
    };

    explicit BlockMeans(int maxBlocks = 32) : maxBlocks(maxBlocks) {}

    /** The length that the next block must have. */
    std::int64_t samplesPerBlock() const { return blocks.empty() ? 1 : blocks.front().numSamples; }
    const std::vector<Block>& getBlocks() const { return blocks; }

    /** If this throws, nothing has changed. */
    void add(Block block);
    /** Add the arrays of the same blocks in `other`, from its array `first` on. */
    void addArrays(const BlockMeans& other, std::ptrdiff_t first);

    /**
     * The standard errors of an array's `mean` over all samples, whose weights add up to `totalWeight`. Those that no
     * block holds count as a last, short one. It is Python's estimator: a jackknife that allows for the correlation of
     * neighbouring blocks. Empty below two blocks.
     */
    std::vector<double> standardError(std::size_t array, const std::vector<double>& mean, double totalWeight) const;

    /**
     * Write "block_samples", "block_weights", "block_effective_samples" and, for each array and block,
     * "<prefix>block_means/<block>".
     */
    void save(Record& record, const std::vector<std::string>& prefixes) const {
        BlockMeans(*this).moveTo(record, prefixes);
    }
    /** The same without a copy. */
    void moveTo(Record& record, const std::vector<std::string>& prefixes);
    /** Take the blocks out of a record, in which array i must have `lengths[i]` values. */
    void restore(Record& record, const std::vector<std::string>& prefixes, const std::vector<std::size_t>& lengths);

private:
    int maxBlocks;
    std::vector<Block> blocks;
};

}  // namespace PotMap
