#pragma once

#include <array>
#include <memory>
#include <vector>

#include "potmap/host/HostSum.h"
#include "potmap/host/LineSolver.h"

namespace PotMap {

/**
 * Spreads the many particles that several plane averages have in common, such as a membrane's water, once for all of
 * them. A crowd is all particles that are in the same layers, if they outnumber the nodes of the line.
 */
class Crowds {
public:
    struct Crowd {
        std::vector<const SumPlan::Layer*> layers;
        std::vector<int> particles;
        /** The latest sample on the line's nodes, unweighted. */
        std::vector<double> charges, counts;
    };

    Crowds() = default;
    /** The plan must outlive this. */
    explicit Crowds(const SamplePlan& plan);

    void spread(const HostFrame& frame);
    std::vector<const Crowd*> in(const SumPlan::Layer& layer) const;
    std::size_t memory() const;

private:
    /** The sums of q t^k and of t^k, k = 0 to 3, over the particles that lie a share t of a step beyond a node. */
    struct alignas(64) Moments {
        std::array<double, 4> charges, counts;
    };

    void sumMoments(const std::vector<int>& particles, const HostFrame& frame);

    int axis = 0;
    std::vector<Crowd> crowds;
    /** Per node. They are zero between calls. */
    std::vector<Moments> moments;
};

/** A plane average. It is so little work that plain loops serve every platform on the host. */
class PlaneSum : public HostSum {
public:
    /** `all` must outlive this, and have spread each sample before it is added. The plan's layers share a solver. */
    PlaneSum(const SumPlan& plan, const SumPlan::Layer& layer, const Crowds& all, std::shared_ptr<LineSolver> solver);

    std::size_t memory() const override {
        return solver->memory() / plan.layers.size() + memoryOf(row) + memoryOf(others);
    }

private:
    double accumulate(const HostFrame& frame, double* values) override;
    void convolve(const SampleGeometry& geometry, double* values) override;
    void addMoments(const HostFrame& frame, const Line& line);

    std::shared_ptr<LineSolver> solver;
    std::vector<double> row;
    std::vector<const Crowds::Crowd*> crowds;
    /** The layer's particles that are in no crowd. */
    std::vector<int> others;
};

}  // namespace PotMap
