#pragma once

#include <array>
#include <optional>

#include "CpuMesh.h"

namespace PotMap {

/**
 * Lets samples whose boxes are stretched a little against each other share one convolution of a cell mesh, which is
 * done in the first one's box. For each way in which the box stretches, a second mesh takes the charges times that
 * stretch, and is convolved with the kernel's derivative. What remains is of second order.
 */
class BoxMoments {
public:
    /** The plan must allow it. All arguments must outlive this. */
    BoxMoments(const SumPlan& plan, const Loops& loops, Workers& workers);

    /** The largest stretch that keeps within the tolerance. It is 0 until a convolution has measured it. */
    double getSlack() const { return slack; }

    /** Set the stretch of the sources that come next. This may fail; spread() does not. */
    void setStretch(const Vector3& stretch);
    /** Add the moments of the sources that `mesh` has binned. */
    void spread(const CpuMesh& mesh);
    /** Convolve `mesh` and the moments, in the box that the stretches refer to. */
    void convolve(CpuMesh& mesh, const HostSample& reference, double* potential);

    std::size_t memory() const;

private:
    struct Moment {
        std::optional<CpuMesh> mesh;
        double factor = 0;
        bool hasCharge = false;
    };

    /** Convolve, and find the slack from how the kernel curves where these charges have their power. */
    void measure(CpuMesh& mesh, const HostSample& reference, double* potential);

    const SumPlan& plan;
    const Loops& loops;
    Workers& workers;
    MeshLevel level;
    std::array<Moment, 3> moments;
    double slack = 0;
};

}  // namespace PotMap
