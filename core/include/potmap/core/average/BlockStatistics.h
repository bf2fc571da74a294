#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "potmap/core/Geometry.h"
#include "potmap/core/Record.h"

namespace PotMap {

/** The running mean of an array over blocks, and the sum of squared deviations from that mean. */
struct Moments {
    std::vector<double> mean;
    std::vector<double> squaredDeviations;
    /** The sum of the deviations themselves, weighted like their squares. Empty while the blocks weigh the same. */
    std::vector<double> deviations = {};
};

/**
 * The spread of the means of equally long blocks of samples, in the unit of the values. Its size does not grow with the
 * run. The arrays are empty until the first block ends. A block that weighs w times the mean counts w times in the
 * mean, and w^2 times in the squared deviations.
 */
struct BlockStatistics {
    std::int64_t numBlocks = 0;
    Moments points;
    /** Plane means along x, y and z. Neighbouring points are correlated, so these do not follow from `points`. */
    std::array<Moments, 3> profiles;
    /** The plane means of the latest block. */
    std::array<std::vector<double>, 3> lastProfiles;
    /**
     * Per plane, the sum of squared differences between successive blocks. Independent blocks make it twice the
     * squared deviations; less means that blocks are too short.
     */
    std::array<std::vector<double>, 3> squaredSteps;

    /** The sum of w^2. */
    double squaredWeights = 0;

    /** Allocate what the next block needs, so that adding it cannot fail. */
    void reserve(const Grid& grid, double share);

    /**
     * Add the block whose means are `scale * sums`. If this throws, nothing has changed.
     *
     * @param share  its share of the weight of all blocks up to it; by default, that of an equal
     */
    void addBlock(const Grid& grid, const std::vector<double>& sums, double scale,
                  std::optional<double> share = std::nullopt, int numThreads = 1);

    /** The standard error of each mean in `moments`; empty below two blocks. */
    std::vector<double> standardError(const Moments& moments) const;

    /** Move the arrays, if there are any, into a record, with names that start with `prefix`. */
    void moveTo(Record& record, const std::string& prefix);
    /** Take them out of a record that also has "num_blocks". */
    static BlockStatistics restore(Record& record, const std::string& prefix, const Grid& grid);
};

}  // namespace PotMap
