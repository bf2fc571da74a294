#include "potmap/common/DeviceKernel.h"

#include <algorithm>
#include <array>

#include "DeviceSum.h"
#include "Routine.h"
#include "SideQueue.h"
#include "openmm/common/ContextSelector.h"

namespace PotMap {
namespace {

using OpenMM::ContextSelector;

/** The bytes of the large arrays, before any is allocated. */
double estimateMemory(const SumPlan& plan, const Device& device) {
    const auto numLayers = static_cast<double>(plan.layers.size());
    const double values = numLayers * static_cast<double>(plan.geometry.grid.numPoints());
    const double real = device.realSize();
    const double sources = 4.0 * device.getContext().getNumAtoms() +
                           plan.maxImages(plan.geometry) * static_cast<double>(plan.numSources());
    double bytes = values * (sizeof(double) + (plan.mesh ? real : 2)) + sources * 4 * real;
    // The density, the modes and two transforms' work areas; with several layers, two densities for each besides.
    for (std::size_t i = 0; plan.mesh && i < plan.mesh->levels.size(); i++)
        bytes += static_cast<double>(plan.mesh->levels[i].numNodes()) * (numLayers > 1 ? 4 + 2 * numLayers : 4) * real;
    return bytes;
}

}  // namespace

struct DeviceKernel::State {
    State(Device& device, SamplePlan newPlan)
        : device(device), plan(std::move(newPlan)), sources(device, plan), arrived(device.getContext().createEvent()) {
        if (device.overlapsQueues())
            side.emplace(device.getContext());
        for (const SumPlan& sum : plan.sums) {
            const auto create = sum.line ? createPlaneSum : sum.mesh ? createMeshSum : createDirectSum;
            accumulators.push_back(create({device, sum, sources, accumulators.empty()}));
        }
    }

    void begin(const SampleGeometry& geometry, double weight, Sums& sums) {
        for (const auto& accumulator : accumulators)
            accumulator->prepare(geometry, sums);
        sources.beginSample(geometry, weight);
    }

    void place(const Grid& grid) {
        for (const auto& accumulator : accumulators)
            accumulator->place(grid);
    }

    void enqueueSample(const SampleGeometry& geometry, double weight, bool report, Sums& sums) {
        begin(geometry, weight, sums);
        const auto sum = [&] {
            place(geometry.grid);
            if (report)
                sources.particles.requestVerdict();
            for (const auto& accumulator : accumulators)
                accumulator->accumulate(geometry);
        };
        // An aligned grid is fixed, and the box reaches its many kernels through the geometry on the device.
        if (plan.fit.rotates() && !report)
            findRoutine().run(device, sum);
        else
            sum();
        for (const auto& accumulator : accumulators)
            accumulator->finish(geometry);
    }

    /** That of the sample under way. A routine holds the addresses of arrays, and so goes when one may have moved. */
    Routine& findRoutine() {
        const Bindings now{device.countAllocations(), sources.runsAside(), sources.particles.unwraps()};
        if (std::exchange(bindings, now) != now)
            routines = {};
        return routines[sources.particles.getSample() - 1];
    }

    Device& device;
    SamplePlan plan;
    DeviceSources sources;
    std::vector<std::unique_ptr<DeviceSum>> accumulators;
    /** Follows the latest sums that were sent to the host. */
    OpenMM::ComputeEvent arrived;
    std::optional<SideQueue> side;
    using Bindings = std::tuple<std::int64_t, bool, bool>;
    Bindings bindings;
    std::array<Routine, DeviceSources::NumSampleNumbers> routines;
};

/** Makes the context current, and lets what follows see all earlier samples. */
class DeviceKernel::Turn {
public:
    explicit Turn(const DeviceKernel& kernel) : selector(kernel.device->getContext()) {
        if (kernel.state && kernel.state->side)
            kernel.state->side->rejoin();
    }

private:
    ContextSelector selector;
};

DeviceKernel::DeviceKernel(const OpenMM::Platform& platform, std::unique_ptr<Device> device)
    : SampleKernel(platform), backend(platform.getName()), device(std::move(device)) {}

DeviceKernel::~DeviceKernel() {
    const Turn turn(*this);
    state.reset();
    device.reset();
}

void DeviceKernel::configure(const SamplePlan& plan) {
    const Turn turn(*this);
    state.reset();
    double bytes = 0;
    for (const SumPlan& sum : plan.sums)
        bytes += estimateMemory(sum, *device);
    requireMemory(bytes, device->freeMemory(), "the device");
    state = std::make_unique<State>(*device, plan);
}

void DeviceKernel::setCharges(const std::vector<double>& charges) {
    const Turn turn(*this);
    for (const auto& accumulator : state->accumulators)
        accumulator->setCharges(charges);
}

bool DeviceKernel::addSample(const SampleGeometry& geometry, double weight, bool report, Sums& sums) {
    const Turn turn(*this);
    // A caller who waits for the verdict has no simulation to overlap with.
    const bool runsAside = state->side && !report;
    state->sources.setAside(runsAside);
    if (runsAside)
        state->side->run([&] { state->enqueueSample(geometry, weight, report, sums); });
    else
        state->enqueueSample(geometry, weight, report, sums);
    return !report || state->sources.particles.awaitVerdict();
}

bool DeviceKernel::loadPositions(const double* coordinates) {
    // Until OpenMM reorders the atoms, it has not wrapped any either.
    if (!state || device->countReorderings() > 0)
        return false;
    const Turn turn(*this);
    state->sources.loadPositions(coordinates);
    return true;
}

void DeviceKernel::count(Sums& sums) {
    const Turn turn(*this);
    state->sources.count(sums);
}

void DeviceKernel::collect(Sums& sums) {
    if (const auto receive = beginCollection(sums))
        receive();
}

std::function<void()> DeviceKernel::beginCollection(Sums& sums) {
    const Turn turn(*this);
    for (const auto& accumulator : state->accumulators)
        accumulator->reserveHostSums();
    state->sources.count(sums);
    state->sources.collectOffsets(sums);
    const auto send = [&] {
        for (const auto& accumulator : state->accumulators)
            accumulator->send(sums);
        state->arrived->enqueue();
    };
    if (state->side)
        state->side->run(send);
    else
        send();
    // The host convolves plane averages, so any sample may add to the values.
    if (state->plan.sums[0].line)
        return {};
    return [this, &sums] {
        const ContextSelector selector(device->getContext());
        state->arrived->wait();
        for (const auto& accumulator : state->accumulators)
            accumulator->receive(sums);
    };
}

SampleTimings DeviceKernel::timeSamples(const SampleGeometry& geometry, int count, double weight, Sums& sums) {
    const Turn turn(*this);
    const auto timeEach = [&](const auto& action) {
        return device->time([&] {
            for (int i = 0; i < count; i++)
                action();
        }) / count;
    };
    state->sources.setAside(false);
    SampleTimings timings;
    timings.binning = timeEach([&] {
        state->begin(geometry, weight, sums);
        state->place(geometry.grid);
    });
    // Drop the hashes and the verdict that placing alone has left.
    state->sources.count(sums);
    device->clear(state->sources.particles.getStatus());
    timings.total = timeEach([&] { state->enqueueSample(geometry, weight, false, sums); });
    // The two are timed apart, so on a busy device the part can seem longer than the whole.
    timings.binning = std::min(timings.binning, timings.total);
    double bytes = state->sources.memory();
    for (const auto& accumulator : state->accumulators) {
        timings.evaluatedPairs += accumulator->countEvaluatedPairs();
        bytes += accumulator->memory();
    }
    timings.memory = static_cast<std::int64_t>(bytes);
    return timings;
}

}  // namespace PotMap
