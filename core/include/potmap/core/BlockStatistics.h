#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "potmap/core/Geometry.h"
#include "potmap/core/Record.h"

namespace PotMap {

/** The running mean of an array over blocks, and the sum of squared deviations from that mean. */
struct Moments {
    std::vector<double> mean;
    std::vector<double> squaredDeviations;
};

/**
 * The spread of the means of equally long blocks of samples, in kJ/mol/e. Its size does not grow with the run.
 * The arrays are empty until the first block ends.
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

    /** Add the block whose means are `scale * sums`. If this throws, nothing has changed. */
    void addBlock(const Grid& grid, const std::vector<double>& sums, double scale);

    /** The standard error of each mean in `moments`; empty below two blocks. */
    std::vector<double> standardError(const Moments& moments) const;

    /** Move the arrays, if there are any, into a record, with names that start with `prefix`. */
    void moveTo(Record& record, const std::string& prefix);
    /** Take them out of a record that also has "num_blocks". */
    static BlockStatistics restore(Record& record, const std::string& prefix, const Grid& grid);
};

}  // namespace PotMap
