#pragma once

#include <cstddef>
#include <vector>

#include "openmm/internal/ContextImpl.h"
#include "potmap/internal/SampleKernel.h"

namespace PotMap {

struct Source {
    Vector3 position;
    double charge;
};

/** One sample's charged sources in the grid's frame, where point (i, j, k) is at (i hx, j hy, k hz). */
struct HostSample {
    Grid grid;
    Frame frame{};
    /**
     * Every image within the plan's reach, so that no sum needs to know about periodicity. Empty if a cell mesh
     * carries all of K.
     */
    std::vector<Source> images;
    /** For a cell mesh, each source once, in cell coordinates in [0, 1]. */
    std::vector<Source> inCell;
    /** The sources out of reach, if the plan counts strays. */
    std::vector<Source> strays;
};

/** A kernel that computes on the host, for a Context of any platform. Subclasses supply the loops. */
class HostKernel : public SampleKernel {
public:
    HostKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : SampleKernel(platform), context(context) {}

    void configure(const SamplePlan& newPlan) final;
    void setCharges(const std::vector<double>& newCharges) final { charges = newCharges; }
    bool addSample(const SampleGeometry& geometry, bool report, Sums& sums) final;
    void convolve(Sums& sums) final { convolveMeshes(sample, sums.potential.data()); }
    void count(Sums& /*sums*/) final {}
    void collect(Sums& /*sums*/) override {}
    SampleTimings timeSamples(const SampleGeometry& geometry, int count, Sums& sums) final;

protected:
    /** Free what the last plan needed, and allocate for the new one. */
    virtual void allocate() = 0;
    /** Sort the sample's sources as accumulate() needs them. This may allocate; accumulate() must not fail. */
    virtual void bin(HostSample& sample) = 0;
    /** Add the direct sum, or add the remainder and the strays and spread the charge. Return the pairs evaluated. */
    virtual double accumulate(const HostSample& sample, double* potential) = 0;
    /** Only the sample's grid and frame are of use here. */
    virtual void convolveMeshes(const HostSample& sample, double* potential) = 0;
    /** The bytes that the subclass holds. */
    virtual std::size_t ownMemory() const = 0;

    const SamplePlan& getPlan() const { return plan; }
    OpenMM::ContextImpl& getContext() const { return context; }

private:
    void placeSources(const SampleGeometry& geometry);

    OpenMM::ContextImpl& context;
    SamplePlan plan;
    std::vector<double> charges;
    std::vector<Vector3> positions;
    HostSample sample;
    /** Of the latest sample. */
    SampleTimings timings;
};

/** Add q K(r) of every stray at every grid point of the plane `x`. */
void addStrays(const HostSample& sample, const PairKernel& kernel, int x, double* potential);

/** Row k times a position in the grid's frame is the position in periods of the mesh's axis k. */
std::array<double, 9> reciprocalRows(const MeshLevel& level, const Frame& frame);

template <class T>
std::size_t memoryOf(const std::vector<T>& values) {
    return values.capacity() * sizeof(T);
}

}  // namespace PotMap
