#include "potmap/host/HostKernel.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "potmap/internal/ContextState.h"

namespace PotMap {
namespace {

using Clock = std::chrono::steady_clock;

double secondsSince(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

double estimateMemory(const SumPlan& plan) {
    double bytesPerLayer = sizeof(double) * static_cast<double>(plan.geometry.grid.numPoints());
    for (std::size_t i = 0; plan.mesh && i < plan.mesh->levels.size(); i++)
        bytesPerLayer += 2.0 * sizeof(double) * static_cast<double>(plan.mesh->levels[i].numNodes());
    double numImages = 0;
    if (plan.periodic && plan.needsImages()) {
        const Vector3 reach = plan.reach(plan.geometry.grid).extent();
        numImages = static_cast<double>(plan.numSources()) * reach[0] * reach[1] * reach[2] / volume(plan.geometry.box);
    }
    return bytesPerLayer * static_cast<double>(plan.layers.size()) +
           (plan.hasMoments ? sizeof(Multipole) : 2.0 * sizeof(Source)) * numImages;
}

}  // namespace

void HostKernel::configure(const SamplePlan& newPlan) {
    awaitSample();
    double bytes = 0;
    for (const SumPlan& sum : newPlan.sums)
        bytes += estimateMemory(sum);
    requireHostMemory(bytes);
    accumulators.clear();
    plan = newPlan;
    crowds = Crowds(plan);
    for (const SumPlan& sum : plan.sums) {
        const auto solver = sum.line ? std::make_shared<LineSolver>(*sum.line) : nullptr;
        for (const SumPlan::Layer& layer : sum.layers)
            accumulators.push_back(solver ? std::make_unique<PlaneSum>(sum, layer, crowds, solver)
                                          : createSum(sum, layer));
    }
}

void HostKernel::setCharges(const std::vector<double>& newCharges) {
    awaitSample();
    charges = newCharges;
}

void HostKernel::setMoments(const std::vector<Poles>& newMoments) {
    awaitSample();
    moments = newMoments;
}

void HostKernel::awaitSample() const {
    if (running.valid())
        running.get();
}

void HostKernel::leaveSums() noexcept {
    if (running.valid())
        std::exchange(running, {}).wait();
}

bool HostKernel::addSample(const SampleGeometry& geometry, double weight, bool report, Sums& sums) {
    awaitSample();
    if (!readPositions(context, positions)) {
        sums.tally.numSkipped++;
        return false;
    }
    if (report || runsOnHost(context))
        compute(geometry, weight, sums);
    else  // With both policies, awaitSample() does the work if no thread can be started.
        running = std::async(std::launch::async | std::launch::deferred,
                             [this, geometry, weight, &sums] { compute(geometry, weight, sums); });
    return true;
}

void HostKernel::compute(const SampleGeometry& geometry, double weight, Sums& sums) {
    const auto start = Clock::now();
    HostFrame frame{positions, charges, moments, geometry, fixedFrame(geometry.box, geometry.grid.origin), weight};
    const bool isDoubtful = plan.fit.fit(frame.frame, positions, geometry.target);
    for (const auto& accumulator : accumulators)
        accumulator->prepare(frame, sums.values[accumulator->layer.channel].data());
    timings.binning = secondsSince(start);
    timings.evaluatedPairs = 0;
    crowds.spread(frame);
    for (const auto& accumulator : accumulators)
        timings.evaluatedPairs += accumulator->add(frame, sums.values[accumulator->layer.channel].data());
    sums.tally.addSample(geometry.box, weight, isDoubtful, hashFrame(positions));
    timings.total = secondsSince(start);
}

double HostKernel::boxSlack() const {
    awaitSample();
    double slack = 1;
    for (const auto& accumulator : accumulators)
        if (accumulator->plan.sharingTolerance)
            slack = std::min(slack, accumulator->boxSlack());
    return slack < 1 ? slack : 0;
}

void HostKernel::collect(Sums& sums) {
    awaitSample();
    for (const auto& accumulator : accumulators)
        accumulator->finish(sums.values[accumulator->layer.channel].data());
    sums.fitOffsets = plan.fit.offsets;
}

SampleTimings HostKernel::timeSamples(const SampleGeometry& geometry, int count, double weight, Sums& sums) {
    SampleTimings mean;
    for (int i = 0; i < count && addSample(geometry, weight, true, sums); i++) {
        mean.total += timings.total / count;
        mean.binning += timings.binning / count;
    }
    std::size_t bytes = memoryOf(charges) + memoryOf(positions) + crowds.memory();
    const auto start = Clock::now();
    for (const auto& accumulator : accumulators) {
        std::vector<double>& values = sums.values[accumulator->layer.channel];
        accumulator->catchUp(values.data());
        bytes += accumulator->memory() + memoryOf(values);
    }
    mean.total += secondsSince(start) / count;
    mean.evaluatedPairs = timings.evaluatedPairs;
    mean.memory = static_cast<std::int64_t>(bytes);
    return mean;
}

}  // namespace PotMap
