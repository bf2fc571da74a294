// The host side of kernels/planes.cc.

#include <optional>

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
          solver(*plan.line),
          arrived(device.getContext().createEvent()) {}
    PlaneSum(const PlaneSum&) = delete;
    PlaneSum& operator=(const PlaneSum&) = delete;

    ~PlaneSum() override {
        if (sentGeometry)
            arrived->wait();  // The device may still be writing to the host's memory.
    }

    void prepare(const SampleGeometry& geometry, Sums& result) override {
        if (backlog.isDueBefore(geometry))
            sendRows(result);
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

    void send(Sums& result) override {
        if (backlog.size() > 0)
            sendRows(result);
        convolveSentRows(result);
    }
    void receive(Sums& /*result*/) const override {}

private:
    /** The rows are convolved when the next ones are sent, so that the host need not wait for the device. */
    void sendRows(Sums& result) {
        convolveSentRows(result);
        reserveHostSums();
        DeviceSum::send(result);
        arrived->enqueue();
        sentGeometry = backlog.geometry();
        backlog.clear();
    }

    void convolveSentRows(Sums& result) {
        if (!sentGeometry)
            return;
        arrived->wait();
        const std::size_t copyLength = numLayers * rowLength(plan);
        std::vector<double> rows(copyLength);
        for (int copy = 0; copy < countCopies(plan); copy++)
            for (std::size_t i = 0; i < copyLength; i++)
                rows[i] += sentSums()[copy * copyLength + i];
        for (int layer = 0; layer < numLayers; layer++)
            solver.solve(*sentGeometry, &rows[layer * rowLength(plan)],
                         result.values[plan.layers[layer].channel].data());
        sentGeometry.reset();
    }

    LineSolver solver;
    OpenMM::ComputeEvent arrived;
    /** That of the rows that were sent, until they are convolved. */
    std::optional<SampleGeometry> sentGeometry;
};

}  // namespace

std::unique_ptr<DeviceSum> createPlaneSum(const DeviceSum::Setup& setup) {
    return std::make_unique<PlaneSum>(setup);
}

}  // namespace PotMap
