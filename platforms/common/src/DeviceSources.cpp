#include "DeviceSources.h"

#include <algorithm>

#include "potmap/internal/SampleKernel.h"

namespace PotMap {
namespace {

// As in kernels/sources.cc.
constexpr int GeometryDoubles = sizeof(Frame) / sizeof(double) + 18;
constexpr int TallyDoubles = 11;

}  // namespace

DeviceSources::DeviceSources(Device& device, const SamplePlan& plan)
    : particles(device, plan.periodic),
      program(device.compile(kernelSource(plan, device.getLayout()))),
      device(device),
      context(device.getContext()),
      plan(plan),
      charges(device, context.getNumAtoms(), device.realSize(), "charges"),
      geometry(device.allocate(GeometryDoubles, sizeof(double), "geometry")),
      tally(device.allocate(TallyDoubles, sizeof(double), "tally")) {
    uploadFit();
}

void DeviceSources::uploadFit() {
    const FitPlan& fit = plan.fit;
    const auto count = static_cast<double>(fit.particles.size());
    fitIndex = device.allocate(count > 0 ? context.getNumAtoms() : 1, sizeof(int), "fitIndex");
    fitPositions = device.allocate(count, sizeof(OpenMM::mm_double4), "fitPositions");
    parents = device.allocate(fit.rotates() ? count : 1, sizeof(int), "parents");
    edgeWeights = device.allocate(fit.rotates() ? count : 1, sizeof(OpenMM::mm_double4), "edgeWeights");
    if (count > 0) {
        std::vector<int> indices(context.getNumAtoms(), -1);
        for (std::size_t i = 0; i < fit.particles.size(); i++)
            indices[fit.particles[i]] = static_cast<int>(i);
        fitIndex->upload(indices);
    }
    if (fit.rotates()) {
        parents->upload(fit.parents);
        edgeWeights->upload(fit.weights);
    }
}

void DeviceSources::setCharges(const std::vector<double>& values) {
    charges.uploadReals(values);
}

void DeviceSources::beginSample(const SampleGeometry& sampleGeometry) {
    const Box box = particles.beginSample(sampleGeometry.box);
    const int numFitParticles = static_cast<int>(plan.fit.particles.size());
    if (box == lastBox && numFitParticles == 0)
        return;
    const int groupSize = device.getLayout().groupSize();
    const std::tuple boxArguments(toDouble4(box[0]), toDouble4(box[1]), toDouble4(box[2]));
    if (numFitParticles > 0)
        program.launch("collectFitPositions", context.getNumAtoms(), groupSize, particles.arguments(), boxArguments,
                       fitIndex, fitPositions);
    const Grid& grid = sampleGeometry.grid;
    const Region reach = plan.reach(grid);
    program.launch("setGeometry", groupSize, groupSize, geometry, boxArguments, toDouble4(grid.origin),
                   toDouble4(grid.spacing), toDouble4(reach.low), toDouble4(reach.high),
                   toDouble4(sampleGeometry.target), fitPositions, parents, edgeWeights, numFitParticles,
                   plan.fit.centeredAxes);
    lastBox = box;
}

void DeviceSources::count(Sums& sums) {
    std::vector<double> values;
    tally->download(values);
    device.clear(tally);
    sums.numSamples += static_cast<std::int64_t>(values[0]);
    sums.numSkipped += static_cast<std::int64_t>(values[1]);
    // With an open boundary the device's box only served to unwrap.
    for (int i = 0; i < 9; i++)
        sums.box[i / 3][i % 3] += plan.periodic ? values[2 + i] : values[0] * plan.geometry.box[i / 3][i % 3];
}

void DeviceSources::reserveImages(DeviceArray& list, const SampleGeometry& sampleGeometry) {
    const double count = plan.maxImages(sampleGeometry) * context.getNumAtoms();
    if (list && static_cast<double>(list->getSize()) >= count)
        return;
    requireMemory(4 * count * device.realSize(), device.freeMemory(), "the device");
    list = device.allocate(count, 4 * device.realSize(), "images");
}

double DeviceSources::memory() const {
    return particles.memory() + memoryOf(charges.get(), geometry, tally, fitIndex, fitPositions, parents, edgeWeights);
}

}  // namespace PotMap
