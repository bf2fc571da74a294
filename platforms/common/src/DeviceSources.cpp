#include "DeviceSources.h"

namespace PotMap {
namespace {

// As in kernels/sources.cc.
constexpr int GeometryDoubles = sizeof(Frame) / sizeof(double) + 14;
struct DeviceTally {
    Tally tally;
    Word hash;
};

}  // namespace

DeviceSources::DeviceSources(Device& device, const SamplePlan& plan)
    : particles(device, plan.periodic, NumSampleNumbers),
      device(device),
      program(device.compile(fitSource(plan, device.getLayout()))),
      plan(plan),
      mask(hashMask(device.getContext().getNumAtoms())),
      geometry(device.allocate(GeometryDoubles, sizeof(double), "geometry")),
      tally(device.allocate(1, sizeof(DeviceTally), "tally")),
      fitPositions(device.allocate(static_cast<double>(plan.fit.particles.size()), sizeof(Vector3), "fitPositions")),
      parents(uploadItems(device, plan.fit.parents, "parents")),
      weights(uploadItems(device, plan.fit.weights, "weights")),
      offsets(uploadItems(device, plan.fit.offsets, "offsets")) {
    const std::vector<int>& fitted = plan.fit.particles;
    std::vector<int> indices(fitted.empty() ? 0 : device.getContext().getNumAtoms(), -1);
    for (std::size_t i = 0; i < fitted.size(); i++)
        indices[fitted[i]] = static_cast<int>(i);
    fitIndex = uploadItems(device, indices, "fitIndex");
}

void DeviceSources::setAside(bool isAside) {
    readsCopies = isAside;
    if (!isAside)
        return;
    OpenMM::ComputeContext& context = device.getContext();
    const int count = context.getNumAtoms();
    if (!orderCopy) {
        positionCopy = device.allocate(count, 4 * device.realSize(), "positionCopy");
        correctionCopy =
            device.allocate(context.getUseMixedPrecision() ? count : 1, 4 * device.realSize(), "correctionCopy");
        orderCopy = device.allocate(count, sizeof(int), "orderCopy");
    }
    program.launch("copyParticles", count, device.getLayout().groupSize(), particles.arguments(), positionCopy,
                   correctionCopy, orderCopy);
}

DeviceParticles::Arguments DeviceSources::particleArguments() {
    DeviceParticles::Arguments arguments = particles.arguments();
    if (readsCopies) {
        std::get<0>(arguments) = positionCopy.get();
        std::get<1>(arguments) = correctionCopy.get();
        std::get<2>(arguments) = orderCopy.get();
    }
    return arguments;
}

void DeviceSources::loadPositions(const double* coordinates) {
    const int count = device.getContext().getNumAtoms();
    if (!loaded)
        loaded.emplace(device, count, static_cast<int>(sizeof(Vector3)), "loaded");
    loaded->upload(coordinates);
    const DeviceParticles::Arguments arrays = particles.arguments();
    program.launch("storePositions", count, device.getLayout().groupSize(), loaded->get(), count, std::get<0>(arrays),
                   std::get<1>(arrays));
}

void DeviceSources::beginSample(const SampleGeometry& sampleGeometry, double weight) {
    const Box box = particles.beginSample(sampleGeometry.box);
    const int numFitParticles = static_cast<int>(plan.fit.particles.size());
    if (latest == std::pair(box, weight) && numFitParticles == 0)
        return;
    const int groupSize = device.getLayout().groupSize();
    const std::tuple boxArguments(toDouble4(box[0]), toDouble4(box[1]), toDouble4(box[2]));
    if (numFitParticles > 0)
        program.launch("collectFitPositions", device.getContext().getNumAtoms(), groupSize, particleArguments(),
                       boxArguments, particles.getStatus(), particles.getSample(), fitIndex, fitPositions);
    const Grid& grid = sampleGeometry.grid;
    program.launch("setGeometry", groupSize, groupSize, geometry, boxArguments, toDouble4(grid.origin),
                   toDouble4(grid.spacing), weight, particles.getStatus(), particles.getSample(),
                   toDouble4(sampleGeometry.target), plan.fit.rule, numFitParticles, fitPositions, parents, weights,
                   offsets);
    latest = {box, weight};
}

void DeviceSources::count(Sums& sums) {
    DeviceTally counted{};
    tally->download(&counted);
    device.clear(tally);
    // With an open boundary the device's box only served to unwrap.
    for (int i = 0; !plan.periodic && i < 9; i++)
        counted.tally.box[i / 3][i % 3] = counted.tally.weight * plan.sums[0].geometry.box[i / 3][i % 3];
    sums.tally.add(counted.tally);
}

void DeviceSources::collectOffsets(Sums& sums) {
    sums.fitOffsets = plan.fit.offsets;
    if (!sums.fitOffsets.empty())
        offsets->download(sums.fitOffsets);
}

double DeviceSources::memory() const {
    return particles.memory() + memoryOf(geometry, tally, fitIndex, fitPositions, parents, weights, offsets,
                                         positionCopy, correctionCopy, orderCopy);
}

}  // namespace PotMap
