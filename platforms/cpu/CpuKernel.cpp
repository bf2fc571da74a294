// The kernel of OpenMM's CPU platform, which also serves every platform that has none of its own.

#include <algorithm>
#include <optional>
#include <vector>

#include "BoxMoments.h"
#include "CpuMesh.h"
#include "CpuPoissonKernel.h"
#include "CpuProbeKernel.h"
#include "PairSum.h"
#include "RemainderSum.h"
#include "SourceLister.h"
#include "potmap/host/HostKernel.h"
#include "potmap/host/MultipoleSum.h"
#include "potmap/internal/Registration.h"

namespace PotMap {
namespace {

/**
 * One sample touches so little of a grid or mesh that fetching them from memory would take most of its time. Mesh is
 * linear in the charges, so samples wait in a batch until there is a source for this many values.
 */
constexpr std::size_t ValuesPerSource = 24;
/** A batch is summed in single precision, so it ends with this many samples. */
constexpr int MostInBatch = 64;

/** The whole of a cutoff potential, pair by pair. */
class CpuPairSum : public SpaceSum {
public:
    CpuPairSum(const SumPlan& plan, const SumPlan::Layer& layer, const Loops& loops, Workers& workers)
        : SpaceSum(plan, layer), pairs(plan, loops, workers) {}

    std::size_t memory() const override { return SpaceSum::memory() + pairs.memory(); }

private:
    void bin() override { pairs.bin(sample); }

    double accumulate(const HostFrame& /*frame*/, double* values) override {
        const std::int64_t numPairs = pairs.add(sample.grid, values);
        return plan.mesh ? 0 : static_cast<double>(numPairs);
    }

    void convolve(const SampleGeometry& /*geometry*/, double* /*values*/) override {}

    PairSum pairs;
};

/** Meshes, a remainder, or both. */
class CpuMeshSum : public HostSum {
public:
    CpuMeshSum(const SumPlan& plan, const SumPlan::Layer& layer, const Loops& loops, Workers& workers)
        : HostSum(plan, layer), loops(loops), workers(workers), latestBox(plan.geometry.box) {
        const MeshPlan& mesh = *plan.mesh;
        if (mesh.remainder.radius > 0)
            remainder.emplace(plan.kernel, mesh.remainder, loops, workers);
        // Without a mesh, no convolution would end a batch when the grid stretches.
        std::size_t numValues = remainder && !mesh.levels.empty() ? plan.geometry.grid.numPoints() : 0;
        for (const MeshLevel& level : mesh.levels) {
            meshes.emplace_back(level, mesh.order, loops, workers, mesh.interpolationOrder);
            numValues += level.numNodes();
        }
        batchSources = plan.convolvesEachSample() ? 0 : numValues / ValuesPerSource;
    }

    void catchUp(double* values) override {
        dropUnadded();
        if (numWaiting() == 0)
            return;
        binBatch();
        addBatch(values);
    }

    double boxSlack() const override { return moments ? moments->getSlack() : 0; }

    std::size_t memory() const override {
        std::size_t bytes = memoryOf(batch.images) + memoryOf(batch.inCell) + memoryOf(batch.strays) +
                            (moments ? moments->memory() : 0) + (remainder ? remainder->memory() : 0);
        for (const CpuMesh& mesh : meshes)
            bytes += mesh.memory();
        return bytes;
    }

private:
    void enterBox(const Box& box, const Vector3& stretch, double* values) override {
        if (plan.sharingTolerance && box != latestBox) {
            catchUp(values);  // A batch has one box.
            latestBox = box;
            if (!moments)
                moments.emplace(plan, meshes[0]);
        }
        if (moments)
            moments->setStretch(stretch);
    }

    void place(const HostFrame& frame) override {
        dropUnadded();
        batch.grid = frame.geometry.grid;
        batch.frame = frame.frame;
        batch.strays.clear();
        SourceLister lister(plan, loops, batch);
        for (const int i : layer.particles)
            lister.add(frame.positions[i], strengthOf(frame, i));
        lister.flush();
        if (completesBatch())
            binBatch();
    }

    double accumulate(const HostFrame& /*frame*/, double* values) override {
        added = {batch.images.size(), batch.inCell.size()};
        if (completesBatch())
            addBatch(values);
        else
            numInBatch++;
        if (!batch.strays.empty())
            workers.forEach(batch.grid.size[0], [&](std::size_t x, int /*thread*/) {
                addStrays(batch, plan.kernel, static_cast<int>(x), values);
            });
        return 0;
    }

    void convolve(const SampleGeometry& geometry, double* values) override {
        if (moments)
            return moments->convolve({geometry.grid, fixedFrame(geometry.box, geometry.grid.origin), {}, {}, {}},
                                     values);
        for (CpuMesh& mesh : meshes)
            mesh.convolve(batch, values);
    }

    std::size_t numWaiting() const { return std::max(batch.images.size(), batch.inCell.size()); }
    bool completesBatch() const { return numWaiting() >= batchSources || numInBatch + 1 >= MostInBatch; }

    /** Forget a sample that was prepared, and then failed here or in another accumulator. */
    void dropUnadded() {
        batch.images.resize(added.first);
        batch.inCell.resize(added.second);
    }

    void binBatch() {
        if (remainder)
            remainder->bin(batch);
        for (CpuMesh& mesh : meshes)
            mesh.bin(batch);
    }

    void addBatch(double* values) {
        if (remainder)
            remainder->add(batch.grid, values);
        if (moments)
            moments->spread();
        else
            for (CpuMesh& mesh : meshes)
                mesh.spread({});
        added = {};
        numInBatch = 0;
        dropUnadded();
    }

    const Loops& loops;
    Workers& workers;
    std::optional<RemainderSum> remainder;
    std::vector<CpuMesh> meshes;
    /** Made when the box first changes. */
    std::optional<BoxMoments> moments;
    Box latestBox;
    /** The sources of the samples that wait, with the grid, frame and strays of the latest. */
    HostSample batch;
    int numInBatch = 0;
    /** How many sources make a full batch. */
    std::size_t batchSources = 0;
    /** The lengths of the batch's two lists after the last sample that was added. */
    std::pair<std::size_t, std::size_t> added;
};

class CpuMultipoleSum : public MultipoleSumOn<CpuMesh> {
public:
    CpuMultipoleSum(const SumPlan& plan, const SumPlan::Layer& layer, const Loops& loops, Workers& workers)
        : MultipoleSumOn(plan, layer, loops, workers), workers(workers) {}

private:
    void forEachSlab(int numPlanes, const std::function<void(int, int)>& task) override {
        workers.forEachSlab(numPlanes, task);
    }

    Workers& workers;
};

class CpuKernel : public HostKernel {
public:
    CpuKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostKernel(platform, context), loops(chooseLoops()), workers(platform, context) {}

    std::string getBackend() const override { return "CPU"; }
    bool usesDoublePrecision() const override { return false; }
    bool mixesOrders() const override { return true; }

private:
    std::unique_ptr<HostSum> createSum(const SumPlan& plan, const SumPlan::Layer& layer) override {
        if (plan.hasMoments)
            return std::make_unique<CpuMultipoleSum>(plan, layer, loops, workers);
        if (!plan.mesh || (plan.mesh->levels.empty() && !plan.kernel.isDensity))
            return std::make_unique<CpuPairSum>(plan, layer, loops, workers);
        return std::make_unique<CpuMeshSum>(plan, layer, loops, workers);
    }

    Loops loops;
    Workers workers;
};

}  // namespace
}  // namespace PotMap

POTMAP_PLATFORM_LIBRARY("CPU", PotMap::CpuKernel, PotMap::CpuProbeKernel, PotMap::CpuPoissonKernel)
