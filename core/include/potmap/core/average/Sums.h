#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "potmap/core/Geometry.h"
#include "potmap/core/Portable.h"

namespace PotMap {

/** Which frames an average holds: see portable/hash.h. */
using FrameSketch = std::array<Word, NUM_SKETCH_BUCKETS>;

/** A frame's hash covers the particles whose index has none of these bits: a few hundred, spread evenly. */
inline int hashMask(int numParticles) {
    int mask = 0;
    while (numParticles / (mask + 1) > 256)
        mask = 2 * mask + 1;
    return mask;
}

/** That hash, of positions of which only those particles' need to be set. */
Word hashFrame(const std::vector<Vector3>& positions);

/** All that samples add up to apart from their values. A device keeps one with the same layout. */
struct Tally {
    std::int64_t numSamples = 0;
    std::int64_t numSkipped = 0;
    /** The samples in which the group that the grid follows may have been put together wrongly. */
    std::int64_t numDoubtful = 0;
    double weight = 0;
    double squaredWeight = 0;
    /** Weighted. */
    Box box{};
    FrameSketch frames{};

    void addSample(const Box& sampleBox, double sampleWeight, bool isDoubtful, Word hash);
    /** Add another, whose weights are to be multiplied by `factor`. */
    void add(const Tally& other, double factor = 1);
};

/** Weighted sums over samples. */
struct Sums {
    /** Per channel, the strength times K at each grid point, summed over the channel's own particles. */
    std::vector<std::vector<double>> values;
    Tally tally;
    /** FitPlan::offsets, as the latest sample left them. */
    std::vector<Vector3> fitOffsets;
};

}  // namespace PotMap
