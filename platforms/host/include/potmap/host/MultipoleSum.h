#pragma once

#include <functional>
#include <vector>

#include "potmap/host/HostSum.h"

namespace PotMap {

/** Accumulates multipoles on a three-dimensional grid. Subclasses supply the meshes and the threads. */
class MultipoleSum : public HostSum {
public:
    MultipoleSum(const SumPlan& plan, const SumPlan::Layer& layer);

    std::size_t memory() const override;

protected:
    virtual MeshView viewOf(std::size_t level) = 0;
    /** Cut `numPlanes` planes into slabs, and call task(first, end) for each, perhaps in several threads. */
    virtual void forEachSlab(int numPlanes, const std::function<void(int, int)>& task) { task(0, numPlanes); }

    /** The latest sample's grid and frame, without its sources. */
    HostSample bareSample() const { return {sample.grid, sample.frame, {}, {}, {}}; }

private:
    void place(const HostFrame& frame) final;
    double accumulate(const HostFrame& frame, double* values) final;

    RadialTerms remainderTerms(double r2) const;
    /** These add to the grid's planes of x from `first` up to `end`. */
    void addRemainders(int first, int end, double* values) const;
    void addStrays(int first, int end, double* values) const;

    SampleOf<Multipole> sample;
    /** remainderTerms() at even steps of r^2, from one step below 0. */
    std::vector<RadialTerms> table;
};

/** On meshes of this class, whose constructor takes a level, the order, and then `more`. */
template <class Mesh>
class MultipoleSumOn : public MultipoleSum {
public:
    template <class... More>
    MultipoleSumOn(const SumPlan& plan, const SumPlan::Layer& layer, More&... more) : MultipoleSum(plan, layer) {
        for (const MeshLevel& level : plan.mesh->levels)
            meshes.emplace_back(level, plan.mesh->order, more...);
    }

    std::size_t memory() const override {
        std::size_t bytes = MultipoleSum::memory();
        for (const Mesh& mesh : meshes)
            bytes += mesh.memory();
        return bytes;
    }

private:
    MeshView viewOf(std::size_t level) override { return meshes[level].view(); }

    void convolve(const SampleGeometry& /*geometry*/, double* values) override {
        for (Mesh& mesh : meshes)
            mesh.convolve(bareSample(), values);
    }

    std::vector<Mesh> meshes;
};

}  // namespace PotMap
