#pragma once

#include <array>

#include "potmap/core/mesh/MeshPlan.h"
#include "potmap/host/HostSum.h"
#include "potmap/host/RealFft.h"

namespace PotMap {

/** One level of the mesh on the host, in plain loops. The level must outlive it. */
class HostMesh {
public:
    HostMesh(const MeshLevel& level, int order) : level(level), order(order), fft(level.size) {}

    std::size_t memory() const { return fft.memory(); }

    void spread(const HostSample& sample);
    /** For spreading by other means. */
    MeshView view();
    /** Add the potential of the charge spread so far, and start again with none. */
    void convolve(const HostSample& sample, double* potential);

private:
    /** The spread charge; after solve(), the potential's spline coefficients. Indexed [x][y][z]. */
    double* values() { return fft.values(); }
    /** Convolve the values with the level's part of K. */
    void solve(const Frame& frame);
    /** Add the potential at each grid point. */
    void interpolate(const HostSample& sample, double* potential);

    /** Call visit(value, weight) for each node that the splines at this position, in periods, cover. */
    template <class Visit>
    void forEachNode(const Vector3& periods, Visit visit);

    const MeshLevel& level;
    int order;
    RealFft fft;
};

}  // namespace PotMap
