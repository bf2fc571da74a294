#include "potmap/common/DeviceProbeKernel.h"

#include <algorithm>

#include "ProbeBatches.h"
#include "ProbeSums.h"
#include "openmm/common/ContextSelector.h"
#include "potmap/common/DeviceParticles.h"
#include "potmap/common/ProbeSource.h"

namespace PotMap {
namespace {

using OpenMM::ContextSelector;

/** A batch ends at this many samples or bytes. */
constexpr double MaxBatchSamples = 1024, MaxBatchBytes = 8e6;

}  // namespace

struct DeviceProbeKernel::State {
    State(Device& device, const ProbeLayout& layout, bool periodic, int capacity)
        : layout(layout),
          particles(device, periodic),
          charges(device, layout.numParticles, device.realSize(), "charges"),
          rankOfParticle(uploadItems(device, layout.rankOfParticle, "rankOfParticle")),
          points(uploadItems(device, layout.points, "points")),
          probes(uploadItems(device, layout.probes, "probes")),
          exclusions(uploadItems(device, layout.exclusions, "exclusions")),
          exclusionStarts(uploadItems(device, layout.exclusionStarts, "exclusionStarts")),
          cell(device.allocate(1, sizeof(Exact::Cell), "cell")),
          sources(device.allocate(layout.numParticles + static_cast<double>(layout.points.size()),
                                  sizeof(OpenMM::mm_double4), "sources")),
          batches(device, capacity, layout.rowLength()) {
        for (DeviceArray& block : blocks)
            block = device.allocate(static_cast<double>(layout.numReadings()), sizeof(double), "blockSums");
    }

    const ProbeLayout& layout;
    DeviceParticles particles;
    StagedArray charges;
    DeviceArray rankOfParticle, points, probes, exclusions, exclusionStarts, cell, sources;
    std::array<DeviceArray, NumBlocks> blocks;
    ProbeBatches batches;

    ProbePlan plan;
    DeviceProgram* program = nullptr;
    DeviceArray waves;
    std::unique_ptr<ProbeSum> algorithm;
};

DeviceProbeKernel::DeviceProbeKernel(const OpenMM::Platform& platform, std::unique_ptr<Device> device)
    : ProbeKernel(platform), backend(platform.getName()), device(std::move(device)) {}

DeviceProbeKernel::~DeviceProbeKernel() {
    const ContextSelector selector(device->getContext());
    state.reset();
    device.reset();
}

ProbeCosts DeviceProbeKernel::getCosts(double /*tolerance*/) const {
    // From a sweep on an H200, where the optimum is flat and splines of order 8 do not pay at the usual tolerance.
    return {200, 100, 600, 2e8};
}

int DeviceProbeKernel::allocate(const ProbeLayout& layout, bool periodic, double /*tolerance*/) {
    const ContextSelector selector(device->getContext());
    state.reset();
    const auto rowBytes = static_cast<double>(layout.rowLength() * device->realSize());
    const int capacity = static_cast<int>(std::clamp(MaxBatchBytes / std::max(rowBytes, 1.0), 1.0, MaxBatchSamples));
    requireProbeMemory(
        NumBlocks * sizeof(double) * static_cast<double>(layout.numReadings()) + (2 * capacity + 1) * rowBytes,
        device->freeMemory(), "the device");
    state = std::make_unique<State>(*device, layout, periodic, capacity);
    return capacity;
}

void DeviceProbeKernel::setPlan(const ProbePlan& plan) {
    const ContextSelector selector(device->getContext());
    state->algorithm.reset();
    state->program = &device->compile(probeSource(plan, device->getLayout()));
    state->waves = device->allocate(4 * plan.numWaves(), device->realSize(), "waves");
    state->algorithm = createProbeSum(*device, *state->program, state->layout, plan);
    state->plan = plan;
}

void DeviceProbeKernel::setCharges(const std::vector<double>& charges) {
    const ContextSelector selector(device->getContext());
    state->charges.uploadReals(charges);
}

void DeviceProbeKernel::addSample(const Sample& sample) {
    const ContextSelector selector(device->getContext());
    State& s = *state;
    const ProbeLayout& layout = s.layout;
    const ProbeBatches::Buffer& batch = s.batches.open(sample.endsBatch);
    const Box box = s.particles.beginSample(sample.box);
    const auto numPoints = static_cast<int>(layout.points.size());
    s.program->launch("placeProbeSources", 1.0 + layout.numParticles + numPoints + s.plan.numWaves(),
                      device->getLayout().groupSize(), s.particles.arguments(), toDouble4(box[0]), toDouble4(box[1]),
                      toDouble4(box[2]), s.plan.alpha(sample.box), s.rankOfParticle, s.charges.get(), s.points,
                      numPoints, batch.skipped, s.batches.size(), s.cell, s.waves, s.sources);
    const auto numProbes = static_cast<int>(layout.probes.size());
    const ProbeSum::Input input(s.cell, s.sources, s.probes, s.exclusions, s.exclusionStarts, numProbes, batch.skipped,
                                s.batches.size());
    const ProbeSum::Output output(toInt4({layout.numValues, layout.numGroups, layout.numSeriesGroups}), sample.weight,
                                  s.blocks[sample.block], batch.rows);
    s.algorithm->add(input, output, s.waves);
    if (layout.appliedGroup >= 0)
        s.program->launch("addAppliedField", numProbes, device->getLayout().groupSize(), input, output,
                          toDouble4(sample.appliedField), layout.appliedGroup);
    s.batches.countRow();
}

void DeviceProbeKernel::endBatch() {
    const ContextSelector selector(device->getContext());
    state->batches.end();
}

ProbeKernel::Batch DeviceProbeKernel::takeBatch() {
    return state->batches.take();
}

void DeviceProbeKernel::mergeBlocks() {
    const ContextSelector selector(device->getContext());
    // Restored sums can be due to merge before there is a plan, if the first box is not finite.
    DeviceProgram& program =
        state->program != nullptr ? *state->program : device->compile(probeSource({}, device->getLayout()));
    const auto count = static_cast<int>(state->layout.numReadings());
    for (std::size_t block = 0; block < NumBlocks / 2; block++) {
        program.launch("absorbBlock", count, device->getLayout().groupSize(), state->blocks[2 * block],
                       state->blocks[2 * block + 1], count);
        std::swap(state->blocks[block], state->blocks[2 * block]);
    }
}

std::vector<double> DeviceProbeKernel::getBlock(int block) {
    const ContextSelector selector(device->getContext());
    std::vector<double> sums;
    state->blocks[block]->download(sums);
    return sums;
}

void DeviceProbeKernel::setBlock(int block, std::vector<double> sums) {
    const ContextSelector selector(device->getContext());
    state->blocks[block]->upload(sums);
}

}  // namespace PotMap
