// The host side of kernels/planes.cc.

#include "DeviceSum.h"
#include "potmap/host/LineSolver.h"

namespace PotMap {
namespace {

/** Copies of the rows are made until they have about this many nodes together. */
constexpr int NodesInAllCopies = 8192;

int countCopies(const SumPlan& plan) {
    return std::max(1, NodesInAllCopies / plan.line->numNodes);
}

std::size_t rowLength(const SumPlan& plan) {
    return plan.line->numNodes + plan.geometry.grid.numPoints();
}

/** Its sums on the device are the rows. */
class PlaneSum : public ListedSum {
public:
    explicit PlaneSum(const Setup& setup)
        : ListedSum(setup,
                    static_cast<double>(countCopies(setup.plan) * setup.plan.layers.size() * rowLength(setup.plan))),
          solver(*plan.line) {}

    void prepare(const SampleGeometry& geometry, Sums& result) override {
        if (backlog.isDueBefore(geometry))
            convolve(result);
        ListedSum::prepare(geometry, result);
    }

    void accumulate(const SampleGeometry& geometry) override {
        const Line line = plan.line->in(geometry);
        program.launch("spreadOnLines", numParticles, device.getLayout().groupSize(), sampleArguments(),
                       listArguments(), numParticles, numLayers, countCopies(plan), plan.line->axis, line.period,
                       line.spacing, line.smearing, line.meshSmearing, line.numNodes, line.numPoints, sums);
    }

    void finish(const SampleGeometry& geometry) override {
        backlog.add(geometry);  // Rows of double precision need no limit.
    }

    // The rows reach the host in convolve().
    void reserveHostSums() override {}
    void send(Sums& result) override {
        if (backlog.size() > 0)
            convolve(result);
    }
    void receive(Sums& /*result*/) const override {}

private:
    void convolve(Sums& result) {
        sums->download(downloaded);
        device.clear(sums);
        const std::size_t copyLength = numLayers * rowLength(plan);
        for (int copy = 1; copy < countCopies(plan); copy++)
            for (std::size_t i = 0; i < copyLength; i++)
                downloaded[i] += downloaded[copy * copyLength + i];
        for (int layer = 0; layer < numLayers; layer++)
            solver.solve(backlog.geometry(), &downloaded[layer * rowLength(plan)],
                         result.values[plan.layers[layer].channel].data());
        backlog.clear();
    }

    LineSolver solver;
    std::vector<double> downloaded;
};

}  // namespace

std::unique_ptr<DeviceSum> createPlaneSum(const DeviceSum::Setup& setup) {
    return std::make_unique<PlaneSum>(setup);
}

}  // namespace PotMap
