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
    using Rows = std::array<double, 9>;
    /** Changes one row of modes, as PlaneFft::Steps::scale does. */
    using Filter = std::function<void(int y, int z, float* modes)>;

    CpuMesh(const MeshLevel& level, int order, const Loops& loops, Workers& workers);

    void bin(const HostSample& sample);
    /** Spread the sources that a mesh of the same size has binned, with their strengths times `factor`. */
    void spread(const CpuMesh& binned, double factor);
    /** For spreading by other means. */
    MeshView view() { return {density.data(), {2, 1, 0}, layout.planeLength(), layout.rowLength}; }
    /** Add the potential of the charge spread so far, and start again with none. */
    void convolve(const HostSample& sample, double* potential);
    /** The same with another filter than applyKernel(). */
    void convolve(const HostSample& sample, double* potential, const Filter& filter);

    /** Multiply a row of modes by the level's spectrum in the cell with these reciprocal vectors. */
    void applyKernel(const Rows& reciprocal, int y, int z, float* modes) const;
    std::size_t floatsPerModeRow() const { return 2 * (static_cast<std::size_t>(level.size[0]) / 2 + 1); }

    std::size_t memory() const;

private:
    void solve(const Filter& filter);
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
