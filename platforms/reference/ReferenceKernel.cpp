// The specification in plain double precision, with no thought of speed beyond skipping distant pairs.

#include <algorithm>
#include <vector>

#include "potmap/host/HostKernel.h"
#include "potmap/host/HostMesh.h"
#include "potmap/host/HostPoissonKernel.h"
#include "potmap/host/HostProbeKernel.h"
#include "potmap/host/MultipoleSum.h"
#include "potmap/host/NearPoints.h"
#include "potmap/internal/Registration.h"

namespace PotMap {
namespace {

class ReferenceSum : public SpaceSum {
public:
    ReferenceSum(const SumPlan& plan, const SumPlan::Layer& layer)
        : SpaceSum(plan, layer), plane(plan.geometry.grid.index(1, 0, 0)) {
        if (const auto& mesh = plan.mesh)
            for (const MeshLevel& level : mesh->levels)
                meshes.emplace_back(level, mesh->order);
    }

    std::size_t memory() const override {
        std::size_t bytes = SpaceSum::memory() + memoryOf(plane);
        for (const HostMesh& mesh : meshes)
            bytes += mesh.memory();
        return bytes;
    }

private:
    /** Sorted along x, the sources near one plane of the grid form a bin: a run of the list. */
    void bin() override {
        std::sort(sample.images.begin(), sample.images.end(),
                  [](const Source& a, const Source& b) { return a.position[0] < b.position[0]; });
    }

    double accumulate(const HostFrame& /*frame*/, double* potential) override {
        if (!plan.mesh)
            return addSum(plan.kernel.cutoff, plan.kernel, potential);
        const Remainder& remainder = plan.mesh->remainder;
        addSum(
            remainder.radius, [&](double r2) { return plan.kernel.nearPart(r2) - remainder.smoothPart(r2); },
            potential);
        for (HostMesh& mesh : meshes)
            mesh.spread(sample);
        for (int x = 0; x < sample.grid.size[0]; x++)
            addStrays(sample, plan.kernel, x, potential);
        return 0;
    }

    /** Add q f(r^2) for every source and point closer than `radius`, except at excluded points. */
    template <class Function>
    double addSum(double radius, const Function& function, double* potential) {
        const Grid& grid = sample.grid;
        double numPairs = 0;
        for (int x = 0; x < grid.size[0]; x++) {
            const auto forEachPair = [&](double distance, auto update) {
                const double coordinate = x * grid.spacing[0];
                auto source = std::partition_point(sample.images.begin(), sample.images.end(), [&](const Source& s) {
                    return s.position[0] <= coordinate - distance;
                });
                for (; source != sample.images.end() && source->position[0] < coordinate + distance; ++source)
                    forEachPointNear(grid, x, source->position, distance, [&](int y, int z, double r2) {
                        update(plane[grid.index(0, y, z)], source->charge, r2);
                    });
            };
            std::fill(plane.begin(), plane.end(), 0);
            forEachPair(radius, [&](double& value, double charge, double r2) {
                value += charge * function(r2);
                numPairs++;
            });
            forEachPair(plan.exclusionRadius, [](double& value, double /*charge*/, double /*r2*/) { value = 0; });
            for (std::size_t i = 0; i < plane.size(); i++)
                potential[grid.index(x, 0, 0) + i] += plane[i];
        }
        return numPairs;
    }

    void convolve(const SampleGeometry& /*geometry*/, double* potential) override {
        for (HostMesh& mesh : meshes)
            mesh.convolve(sample, potential);
    }

    /** One plane of this sample alone, so that exclusion does not touch earlier samples. */
    std::vector<double> plane;
    std::vector<HostMesh> meshes;
};

class ReferenceKernel : public HostKernel {
public:
    using HostKernel::HostKernel;

    std::string getBackend() const override { return "Reference"; }
    bool usesDoublePrecision() const override { return true; }

private:
    std::unique_ptr<HostSum> createSum(const SumPlan& plan, const SumPlan::Layer& layer) override {
        if (plan.hasMoments)
            return std::make_unique<MultipoleSumOn<HostMesh>>(plan, layer);
        return std::make_unique<ReferenceSum>(plan, layer);
    }
};

}  // namespace
}  // namespace PotMap

POTMAP_PLATFORM_LIBRARY("Reference", PotMap::ReferenceKernel, PotMap::HostProbeKernel, PotMap::HostPoissonKernel)
