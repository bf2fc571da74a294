#pragma once

#include <array>

#include "CpuMesh.h"

namespace PotMap {

/**
 * Lets samples whose boxes are stretched a little against each other share one convolution of a cell mesh, which is
 * done in the first one's box. For each way in which the box stretches, a second mesh takes the charges times that
 * stretch, and is convolved with the kernel's derivative. What remains is of second order.
 */
class BoxMoments {
public:
    /** The plan must allow it, and `mesh` is its level. Both must outlive this. */
    BoxMoments(const SumPlan& plan, CpuMesh& mesh)
        : level(plan.mesh.value().levels[0]), tolerance(plan.sharingTolerance.value()), mesh(mesh) {}

    /** The largest stretch that keeps within the tolerance. It is 0 until a convolution has measured it. */
    double getSlack() const { return slack; }

    /** Set the stretch of the sources that come next. This may fail; spread() does not. */
    void setStretch(const Vector3& stretch);
    /** Spread the sources that the mesh has binned, and their moments. */
    void spread();
    /** Convolve the mesh and the moments, in the box that the stretches refer to. */
    void convolve(const HostSample& reference, double* potential);

    std::size_t memory() const;

private:
    struct Moment {
        /** A small correction, so single precision is enough. Empty until it is needed. */
        AlignedArray<float> values;
        double factor = 0;
        bool hasCharge = false;
    };

    /** Convolve, and find the slack from how the kernel curves where these charges have their power. */
    void measure(const HostSample& reference, double* potential);

    const MeshLevel& level;
    double tolerance;
    CpuMesh& mesh;
    std::array<Moment, 3> moments;
    double slack = 0;
};

}  // namespace PotMap
