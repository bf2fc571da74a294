#pragma once

#include <optional>
#include <vector>

#include "Loops.h"
#include "PlaneFft.h"
#include "Spreader.h"
#include "Workers.h"
#include "potmap/host/HostSum.h"

namespace PotMap {

/**
 * One level of the mesh. It works in single precision, but moves its charge into double precision now and then, so any
 * number of samples can share a convolution. The level, loops and workers must outlive this.
 */
class CpuMesh {
public:
    using Rows = std::array<double, 9>;
    /** Changes one row of modes, as PlaneFft::Steps::scale does. */
    using Filter = std::function<void(int y, int z, float* modes)>;

    CpuMesh(const MeshLevel& level, int order, const Loops& loops, Workers& workers,
            std::optional<int> interpolationOrder = std::nullopt);

    void bin(const HostSample& sample) { spreader.bin(sample); }
    /** Spread the binned sources, here and on the other targets. */
    void spread(std::vector<SpreadTarget> others);
    /** An array that can be such a target. */
    AlignedArray<float> makeTarget() const { return AlignedArray<float>(layout.length()); }
    /** Right after a convolution, take a target's charge for this mesh's own. */
    void takeCharge(AlignedArray<float>& target);
    /** For spreading by other means. */
    MeshView view();

    /** Add the potential of the charge spread so far, and start again with none. */
    void convolve(const HostSample& sample, double* potential);
    /** The same with another filter than applyKernel(). */
    void convolve(const HostSample& sample, double* potential, const Filter& filter);

    /** Multiply a row of modes by the level's spectrum in the cell with these reciprocal vectors. */
    void applyKernel(const Rows& reciprocal, int y, int z, float* modes) const;
    std::size_t floatsPerModeRow() const { return 2 * (static_cast<std::size_t>(level.size[0]) / 2 + 1); }

    std::size_t memory() const;

private:
    void settle();
    void solve(const Filter& filter);
    void interpolate(const Rows& reciprocal, const Grid& grid, double* potential);

    const MeshLevel& level;
    const Loops& loops;
    Workers& workers;
    /** With the splines of spreading, and the same with those of interpolation. */
    MeshLayout layout, readLayout;
    Spreader spreader;
    /** Between convolutions, its values are the charge of the latest `numRecent` calls of spread(). */
    PlaneFft fft;
    int numRecent = 0;
    /** The rest of the charge. */
    std::vector<double> settled;
    bool hasSettled = false;
    /** As a ModeRow needs them. */
    std::vector<float> table;
    std::vector<float> sharpeningX;
    /** Each thread's scratch for interpolation. */
    std::vector<float> scratch;
};

}  // namespace PotMap
