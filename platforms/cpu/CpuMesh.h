#pragma once

#include <cstdint>
#include <vector>

#include "Loops.h"
#include "PlaneFft.h"
#include "Workers.h"
#include "potmap/host/HostSum.h"

namespace PotMap {

/**
 * One level of the mesh. Charge adds up in double precision, so any number of samples can share a convolution, which
 * is in single precision. The level, loops and workers must outlive this.
 */
class CpuMesh {
public:
    CpuMesh(const MeshLevel& level, int order, const Loops& loops, Workers& workers);

    void bin(const HostSample& sample);
    void spread();
    /** Add the potential of the charge spread so far, and start again with none. */
    void convolve(const HostSample& sample, double* potential);

    std::size_t memory() const;

private:
    using Rows = std::array<double, 9>;

    void solve(const Rows& reciprocal);
    void interpolate(const Rows& reciprocal, const Grid& grid, double* potential);

    const MeshLevel& level;
    const Loops& loops;
    Workers& workers;
    MeshLayout layout;
    std::vector<double> density;
    PlaneFft fft;
    /** As a ModeRow needs them. */
    std::vector<float> table;
    std::vector<float> sharpeningX;
    /** Each thread's scratch for interpolation. */
    std::vector<float> scratch;

    /** Sorted by their first plane, and within that by bands of rows. */
    std::vector<MeshSource> sources;
    int numBands;
    std::vector<std::uint32_t> starts;
    std::vector<MeshSource> unsorted;
    std::vector<std::uint32_t> keys;
};

}  // namespace PotMap
