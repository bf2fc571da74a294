#include "potmap/common/DeviceKernel.h"

#include <algorithm>

#include "DeviceSum.h"
#include "openmm/common/ContextSelector.h"

namespace PotMap {
namespace {

using OpenMM::ContextSelector;

/** The bytes of the large arrays, before any is allocated. */
double estimateMemory(const SamplePlan& plan, const Device& device) {
    const auto points = static_cast<double>(plan.geometry.grid.numPoints());
    const double real = device.realSize();
    double bytes = points * (sizeof(double) + (plan.mesh ? real : 2)) +
                   device.getContext().getNumAtoms() * 4 * real * (2 + plan.maxImages(plan.geometry));
    if (plan.mesh)
        for (const MeshLevel& level : plan.mesh->levels)  // The density, the modes, and two transforms' work areas.
            bytes += static_cast<double>(level.numNodes()) * 4 * real;
    return bytes;
}

}  // namespace

struct DeviceKernel::State {
    State(Device& device, SamplePlan newPlan)
        : plan(std::move(newPlan)),
          sums(device.allocate(static_cast<double>(plan.geometry.grid.numPoints()), sizeof(double), "sums")),
          sources(device, plan),
          algorithm(plan.mesh ? createMeshSum(device, plan, *plan.mesh, sources)
                              : createDirectSum(device, plan, sources)) {}

    SamplePlan plan;
    DeviceArray sums;
    DeviceSources sources;
    std::unique_ptr<DeviceSum> algorithm;
    /** Kept between reads: touching fresh memory takes longer than the copy. */
    std::vector<double> downloaded;
};

DeviceKernel::DeviceKernel(const OpenMM::Platform& platform, std::unique_ptr<Device> device)
    : SampleKernel(platform), backend(platform.getName()), device(std::move(device)) {}

DeviceKernel::~DeviceKernel() {
    const ContextSelector selector(device->getContext());
    state.reset();
    device.reset();
}

void DeviceKernel::configure(const SamplePlan& plan) {
    const ContextSelector selector(device->getContext());
    state.reset();
    requireMemory(estimateMemory(plan, *device), device->freeMemory(), "the device");
    state = std::make_unique<State>(*device, plan);
}

void DeviceKernel::setCharges(const std::vector<double>& charges) {
    const ContextSelector selector(device->getContext());
    state->sources.setCharges(charges);
}

void DeviceKernel::place(const SampleGeometry& geometry) {
    state->algorithm->reserve(geometry);
    state->sources.beginSample(geometry);
    state->algorithm->place();
}

bool DeviceKernel::addSample(const SampleGeometry& geometry, bool report, Sums& /*sums*/) {
    const ContextSelector selector(device->getContext());
    place(geometry);
    if (report)
        state->sources.particles.requestVerdict();
    state->algorithm->accumulate(geometry.grid, state->sums);
    if (state->plan.convolvesEachSample())
        state->algorithm->convolve(state->sums);
    return !report || state->sources.particles.awaitVerdict();
}

void DeviceKernel::convolve(Sums& /*sums*/) {
    const ContextSelector selector(device->getContext());
    state->algorithm->convolve(state->sums);
}

void DeviceKernel::count(Sums& sums) {
    const ContextSelector selector(device->getContext());
    state->sources.count(sums);
}

void DeviceKernel::collect(Sums& sums) {
    const ContextSelector selector(device->getContext());
    state->algorithm->flush(state->sums);
    state->sums->download(state->downloaded);
    state->sources.count(sums);
    device->clear(state->sums);
    for (std::size_t i = 0; i < sums.potential.size(); i++)
        sums.potential[i] += state->downloaded[i];
}

SampleTimings DeviceKernel::timeSamples(const SampleGeometry& geometry, int count, Sums& sums) {
    const ContextSelector selector(device->getContext());
    const auto timeEach = [&](const auto& action) {
        return device->time([&] {
            for (int i = 0; i < count; i++)
                action();
        }) / count;
    };
    SampleTimings timings;
    timings.binning = timeEach([&] { place(geometry); });
    timings.total = timeEach([&] { addSample(geometry, false, sums); });
    // The two are timed apart, so on a busy device the part can seem longer than the whole.
    timings.binning = std::min(timings.binning, timings.total);
    timings.evaluatedPairs = state->algorithm->countEvaluatedPairs();
    timings.memory =
        static_cast<std::int64_t>(memoryOf(state->sums) + state->sources.memory() + state->algorithm->memory());
    return timings;
}

}  // namespace PotMap
