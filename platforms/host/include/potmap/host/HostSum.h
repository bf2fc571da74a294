#pragma once

#include <cstddef>
#include <vector>

#include "potmap/core/SamplePlan.h"
#include "potmap/core/multipoles/Multipole.h"

namespace PotMap {

/** What the source stage gives every accumulator. */
struct HostFrame {
    const std::vector<Vector3>& positions;
    const std::vector<double>& charges;
    /** Empty unless a sum has moments. */
    const std::vector<Poles>& moments;
    const SampleGeometry& geometry;
    Frame frame;
    double weight;
};

/** Accumulates one layer of a plan on the host. `values` is always that layer's sums. The plan must outlive this. */
class HostSum {
public:
    HostSum(const SumPlan& plan, const SumPlan::Layer& layer) : plan(plan), layer(layer), backlog(plan) {}
    HostSum(const HostSum&) = delete;
    HostSum& operator=(const HostSum&) = delete;
    virtual ~HostSum() = default;

    /** Get ready for a sample, and add nothing of it. This may fail; add() does not. */
    void prepare(const HostFrame& frame, double* values);
    /** Returns the pairs evaluated. */
    double add(const HostFrame& frame, double* values);
    /** Do the work of samples that has only been put off. */
    virtual void catchUp(double* /*values*/) {}
    /** Add everything that is still held. */
    void finish(double* values);

    /** How far a box may be stretched against the backlog's, and still share its convolution. */
    virtual double boxSlack() const { return 0; }
    virtual std::size_t memory() const = 0;

    const SumPlan& plan;
    const SumPlan::Layer& layer;

protected:
    /** The next sample has this box, which is stretched so against the backlog's. */
    virtual void enterBox(const Box& /*box*/, const Vector3& /*stretch*/, double* /*values*/) {}
    virtual void place(const HostFrame& /*frame*/) {}
    virtual double accumulate(const HostFrame& frame, double* values) = 0;
    /** Turn the charge spread so far into values, in the backlog's geometry. */
    virtual void convolve(const SampleGeometry& geometry, double* values) = 0;

    double strengthOf(const HostFrame& frame, int particle) const {
        return frame.weight * (layer.countsParticles ? 1 : plan.scale * frame.charges[particle]);
    }

private:
    Backlog backlog;
};

/** One sample's sources in the grid's frame, where point (i, j, k) is at (i hx, j hy, k hz). */
template <class Item>
struct SampleOf {
    Grid grid;
    Frame frame{};
    /** Every image within the plan's reach, if it needs them, so that no sum needs to know about periodicity. */
    std::vector<Item> images;
    /** For a cell mesh, each source once, in cell coordinates in [0, 1]. */
    std::vector<Item> inCell;
    /** The sources out of reach, if the plan counts strays. */
    std::vector<Item> strays;

    /** List a layer's sources anew. `describe(particle, item)` sets all but the position, or returns false. */
    template <class Describe>
    void list(const SumPlan& plan, const SumPlan::Layer& layer, const HostFrame& host, const Describe& describe) {
        grid = host.geometry.grid;
        frame = host.frame;
        images.clear();
        inCell.clear();
        strays.clear();
        const Region reach = plan.reach(grid);
        const ImageFinder finder(frame, reach);
        const bool hasCellMesh = plan.hasCellMesh();
        const bool needsImages = plan.needsImages();
        images.reserve(needsImages ? layer.particles.size() : 0);
        for (const int i : layer.particles) {
            Item source{};
            if (!describe(i, source))
                continue;
            Vector3 position;
            toGridFrame(&host.frame, host.positions[i].data(), position.data());
            const auto enter = [&](std::vector<Item>& items, const Vector3& at) {
                // Filled in place: a copy from the stack would wait for the stores that made it.
                Item& item = items.emplace_back();
                item = source;
                item.position = at;
            };
            if (!plan.periodic) {
                if (reach.contains(position))
                    enter(images, position);
                else if (plan.mesh && plan.mesh->hasStrays)
                    enter(strays, position);
                continue;
            }
            Vector3 periods;
            toCellCoordinates(&host.frame, position.data(), periods.data());
            if (hasCellMesh)
                enter(inCell, periods);
            if (needsImages)
                finder.forEach(periods, [&](const Vector3& image) { enter(images, image); });
        }
    }
};

using HostSample = SampleOf<Source>;

/** An accumulator of a three-dimensional grid. It lists each sample's sources; subclasses supply the loops. */
class SpaceSum : public HostSum {
public:
    using HostSum::HostSum;

    std::size_t memory() const override;

protected:
    /** Sort the sample's sources as accumulate() needs them. */
    virtual void bin() = 0;

    HostSample sample;

private:
    void place(const HostFrame& frame) final;
};

/** A mesh's array of charge, as planes of contiguous rows. */
struct MeshView {
    double* values;
    /** The mesh's axes that lead from plane to plane, from row to row, and along a row. */
    Index3 axes;
    std::size_t planeLength, rowLength;
};

/** Add q K(r) of every stray at every grid point of the plane `x`. */
void addStrays(const HostSample& sample, const PairKernel& kernel, int x, double* potential);

template <class T>
std::size_t memoryOf(const std::vector<T>& values) {
    return values.capacity() * sizeof(T);
}

}  // namespace PotMap
