#pragma once

#include <vector>

#include "AlignedArray.h"
#include "Loops.h"
#include "Workers.h"

namespace PotMap {

/**
 * Spreads sources on a mesh. A mesh outgrows the caches, and each source touches dozens of its rows. So the mesh is cut
 * into strips of rows, and each strip is swept plane by plane. The sources go into a ring that holds the few planes
 * that they reach, and each finished plane is added to the mesh in one stream.
 *
 * The level, loops and workers must outlive this.
 */
class Spreader {
public:
    Spreader(const MeshLevel& level, const MeshLayout& layout, const Loops& loops, Workers& workers);

    void bin(const HostSample& sample);
    /** Add the binned sources to the targets. */
    void spread(const std::vector<SpreadTarget>& targets);

    std::size_t memory() const;

private:
    /** Only the planes from `first` up to `end` are written. */
    void sweep(int strip, int first, int end, float* ring, const std::vector<SpreadTarget>& targets) const;

    const MeshLevel& level;
    const Loops& loops;
    Workers& workers;
    MeshLayout layout;
    int numStrips;
    /** Of one plane of a ring, in floats. */
    std::size_t ringStride;
    /** One for each thread. They are zero between sweeps. */
    AlignedArray<float> rings;

    /** For each strip, and within that for each plane, the sources whose first node is there. */
    std::vector<std::vector<MeshSource>> bins;
};

}  // namespace PotMap
