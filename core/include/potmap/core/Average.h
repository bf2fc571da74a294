#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "potmap/core/BlockStatistics.h"
#include "potmap/core/GridLayout.h"
#include "potmap/core/Record.h"
#include "potmap/core/SamplePlan.h"

namespace PotMap {

/** 1/(4 pi epsilon_0) in kJ nm/mol/e^2: OpenMM's ONE_4PI_EPS0. */
inline constexpr double CoulombConstant = 138.93545764438198;

/** The state of one running average, apart from what a kernel still holds. */
struct Average {
    std::optional<GridLayout> layout;
    /** The potential covers the samples since the last block ended; the box and the counts cover all. */
    Sums sums;
    BlockStatistics blocks;

    /** The samples that no finished block holds. */
    std::int64_t numLooseSamples(int samplesPerBlock) const {
        return sums.numSamples - blocks.numBlocks * samplesPerBlock;
    }

    /** Turn the loose samples into a block. */
    void endBlock(int samplesPerBlock);

    /** Fill `values` with the mean potential over all samples, in kJ/mol/e. */
    void computeMean(int samplesPerBlock, std::vector<double>& values) const;

    Box meanBox() const;

    Record save() const;
    /** Throws std::invalid_argument if the arrays do not fit the grid. */
    static Average restore(Record& record);
};

}  // namespace PotMap
