#include "potmap/common/DeviceProbeKernel.h"

#include <algorithm>
#include <future>

#include "ProbeSums.h"
#include "openmm/common/ContextSelector.h"
#include "potmap/common/DeviceParticles.h"
#include "potmap/common/ProbeSource.h"
#include "potmap/internal/Memory.h"

namespace PotMap {
namespace {

using OpenMM::ContextSelector;

/** A batch ends at this many samples or bytes. */
constexpr double MaxBatchSamples = 1024, MaxBatchBytes = 8e6;

/** From this size on, touching a batch's fresh memory on the host takes longer than starting a thread for it. */
constexpr double LargeBatchBytes = 5e5;

/** Rows of the series on the device, and whether each sample was skipped. Unused entries are zero. */
class BatchBuffer {
public:
    BatchBuffer(Device& device, int capacity, std::size_t rowLength)
        : skipped(device.allocate(capacity, sizeof(int), "skipped")),
          rows(device.allocate(static_cast<double>(capacity * rowLength), device.realSize(), "series")),
          device(device) {}

    /** Have the host's memory for a large batch made ready while the device fills it. */
    void prepare() {
        if (!room.valid())
            room = std::async(memoryOf(rows) < LargeBatchBytes ? std::launch::deferred : std::launch::async,
                              [count = rows->getSize(), isDouble = device.realSize() == sizeof(double)] {
                                  return isDouble ? SeriesRows(largeArray<double>(count)) : largeArray<float>(count);
                              });
    }

    ProbeKernel::Batch take() {
        prepare();
        ProbeKernel::Batch batch{{}, room.get()};
        skipped->download(batch.skipped);
        std::visit([&](auto& values) { rows->download(values); }, batch.rows);
        device.clear(skipped);
        device.clear(rows);
        return batch;
    }

    DeviceArray skipped, rows;

private:
    Device& device;
    std::future<SeriesRows> room;
};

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
          many(device, capacity, layout.rowLength()),
          single(device, 1, layout.rowLength()) {
        for (DeviceArray& block : blocks)
            block = device.allocate(static_cast<double>(layout.numReadings()), sizeof(double), "blockSums");
    }

    const ProbeLayout& layout;
    DeviceParticles particles;
    StagedArray charges;
    DeviceArray rankOfParticle, points, probes, exclusions, exclusionStarts, cell, sources;
    std::array<DeviceArray, NumBlocks> blocks;

    /** An array is downloaded whole, so a batch of one sample has a buffer of its own. */
    BatchBuffer many, single;
    BatchBuffer* batch = nullptr;
    int numRows = 0;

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
    return {260, 50, 800, 2e8};
}

int DeviceProbeKernel::allocate(const ProbeLayout& layout, bool periodic, double /*tolerance*/) {
    const ContextSelector selector(device->getContext());
    state.reset();
    const auto rowBytes = static_cast<double>(layout.rowLength() * device->realSize());
    const int capacity = static_cast<int>(std::clamp(MaxBatchBytes / std::max(rowBytes, 1.0), 1.0, MaxBatchSamples));
    requireProbeMemory(
        NumBlocks * sizeof(double) * static_cast<double>(layout.numReadings()) + (capacity + 1) * rowBytes,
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
    if (s.numRows == 0)
        s.batch = sample.endsBatch ? &s.single : &s.many;
    s.batch->prepare();
    const Box box = s.particles.beginSample(sample.box);
    const auto numPoints = static_cast<int>(layout.points.size());
    s.program->launch("placeProbeSources", 1.0 + layout.numParticles + numPoints + s.plan.numWaves(),
                      device->getLayout().groupSize(), s.particles.arguments(), toDouble4(box[0]), toDouble4(box[1]),
                      toDouble4(box[2]), s.plan.alpha(sample.box), s.rankOfParticle, s.charges.get(), s.points,
                      numPoints, s.batch->skipped, s.numRows, s.cell, s.waves, s.sources);
    s.algorithm->add({s.cell, s.sources, s.probes, s.exclusions, s.exclusionStarts,
                      static_cast<int>(layout.probes.size()), s.batch->skipped, s.numRows},
                     {toInt4({layout.numValues, layout.numGroups, layout.numSeriesGroups}), sample.weight,
                      s.blocks[sample.block], s.batch->rows},
                     s.waves);
    s.numRows++;
}

ProbeKernel::Batch DeviceProbeKernel::takeBatch() {
    const ContextSelector selector(device->getContext());
    Batch batch = state->batch->take();
    state->numRows = 0;
    return batch;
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
