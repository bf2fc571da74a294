#pragma once

#include <functional>
#include <vector>

#include "potmap/internal/PoissonKernel.h"

namespace PotMap {

/** The solver on the host, a node at a time. As it stands, this is the Reference platform's kernel. */
class HostPoissonKernel : public PoissonKernel {
public:
    HostPoissonKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : PoissonKernel(platform), context(context) {}

    std::string getBackend() const override { return "Reference"; }
    void choose(const std::vector<int>& /*particles*/, bool /*periodic*/) final {}
    bool readPositions(const Box& box, std::vector<Vector3>& positions) final;
    void configure(const PoissonPlan& newPlan) override;
    void markSurface(const PlacedAtoms& placed) final;
    void placeSources(const PlacedAtoms& placed) final;
    void run(const std::vector<Poisson::Step>& steps) final;
    std::vector<double> readSums() final { return sums; }
    void addSolution(double weight, std::vector<double>& result) final;

protected:
    /** Call task(index) for each index below `count`, perhaps in several threads. */
    virtual void forEach(std::size_t count, const std::function<void(std::size_t)>& task);
    /** Call task(first, end) for parts of a range, likewise. */
    virtual void forEachSlab(int count, const std::function<void(int, int)>& task) { task(0, count); }

    /** Append the points of an atom's accessible sphere that none of these others buries. */
    virtual void findExposed(const Poisson::Atom& atom, const std::vector<Poisson::Atom>& others,
                             std::vector<Poisson::Atom>& points) const;
    /** As markColumn(), for all columns. */
    virtual void markCube(const Poisson::Cube& cube, const Poisson::Atom& sphere, bool isGap, float* marks) const;
    /** Do a step in one plane of constant x, and return that plane's part of its sum. */
    virtual double stepPlane(const Poisson::Step& step, int x, float factor);

    const PoissonPlan* plan = nullptr;
    Poisson::Lattice lattice{};

private:
    void markSpheres(const std::vector<Poisson::Atom>& spheres, bool isGap, int firstX, int endX);

    OpenMM::ContextImpl& context;
    std::vector<Poisson::Medium> media;
    std::vector<float> values, residuals, slopes, sources, anchors, solution;
    std::vector<double> sums;
};

}  // namespace PotMap
