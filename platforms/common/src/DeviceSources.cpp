#include "DeviceSources.h"

#include <algorithm>

#include "potmap/internal/SampleKernel.h"

namespace PotMap {
namespace {

// As in kernels/sources.cc.
constexpr int GeometryDoubles = sizeof(Frame) / sizeof(double) + 18;
constexpr int NumCounters = 8;
constexpr int TallyDoubles = 11;

bool isZero(const OpenMM::mm_int4& offset) {
    return offset.x == 0 && offset.y == 0 && offset.z == 0;
}

}  // namespace

DeviceSources::DeviceSources(Device& device, const SamplePlan& plan, bool& reordered)
    : device(device),
      context(device.getContext()),
      plan(plan),
      reordered(reordered),
      charges(device.allocate(context.getNumAtoms(), device.realSize(), "charges")),
      geometry(device.allocate(GeometryDoubles, sizeof(double), "geometry")),
      counters(device.allocate(NumCounters, sizeof(int), "counters")),
      tally(device.allocate(TallyDoubles, sizeof(double), "tally")),
      cellOffsets(device.allocate(plan.periodic ? 1 : context.getNumAtoms(), sizeof(OpenMM::mm_int4), "cellOffsets")),
      uploaded(context.createEvent()),
      verdict(context.createEvent()) {
    reordered = true;
    uploaded->enqueue();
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

void DeviceSources::upload(const DeviceArray& array, std::vector<char>& staging, const void* data) {
    uploaded->wait();  // For the previous copy, long done.
    const auto* bytes = static_cast<const char*>(data);
    staging.assign(bytes, bytes + array->getSize() * array->getElementSize());
    array->upload(staging.data(), false);
    uploaded->enqueue();
}

void DeviceSources::setCharges(const std::vector<double>& values) {
    if (context.getUseDoublePrecision())
        upload(charges, stagedCharges, values.data());
    else
        upload(charges, stagedCharges, std::vector<float>(values.begin(), values.end()).data());
}

void DeviceSources::updateCellOffsets() {
    // Only reordering makes offsets, and it says so. Setting positions zeroes them all in silence, which one slot
    // shows.
    const std::vector<OpenMM::mm_int4>& offsets = context.getPosCellOffsets();
    if (!reordered && !(wrappedSlot && isZero(offsets[*wrappedSlot])))
        return;
    const auto end = offsets.begin() + context.getNumAtoms();
    const auto wrapped = std::find_if_not(offsets.begin(), end, isZero);
    wrappedSlot.reset();
    if (wrapped != end) {
        upload(cellOffsets, stagedOffsets, offsets.data());
        wrappedSlot = static_cast<int>(wrapped - offsets.begin());
    }
    reordered = false;
}

auto DeviceSources::particleArguments() -> std::tuple<Array, Array, Array, const DeviceArray&, int, int> {
    Array posq = &context.getPosq();
    return {posq,
            context.getUseMixedPrecision() ? &context.getPosqCorrection() : posq,
            &context.getAtomIndexArray(),
            cellOffsets,
            wrappedSlot.has_value(),
            context.getNumAtoms()};
}

void DeviceSources::beginSample(const SampleGeometry& sampleGeometry) {
    // Numbers alternate between odd and even, and are never 0, which is what the counters start at.
    sample = sample % (1 << 30) + 1;
    Box box = sampleGeometry.box;
    if (!plan.periodic) {
        updateCellOffsets();
        std::array<OpenMM::Vec3, 3> vectors;
        context.getPeriodicBoxVectors(vectors[0], vectors[1], vectors[2]);
        for (int i = 0; wrappedSlot && i < 3; i++)
            box[i] = {vectors[i][0], vectors[i][1], vectors[i][2]};
    }
    const int numFitParticles = static_cast<int>(plan.fit.particles.size());
    if (box == lastBox && numFitParticles == 0)
        return;
    const int groupSize = device.getLayout().groupSize();
    const std::tuple boxArguments(toDouble4(box[0]), toDouble4(box[1]), toDouble4(box[2]));
    if (numFitParticles > 0)
        device.launch("collectFitPositions", context.getNumAtoms(), groupSize, particleArguments(), boxArguments,
                      fitIndex, fitPositions);
    const Grid& grid = sampleGeometry.grid;
    const Region reach = plan.reach(grid);
    device.launch("setGeometry", groupSize, groupSize, geometry, boxArguments, toDouble4(grid.origin),
                  toDouble4(grid.spacing), toDouble4(reach.low), toDouble4(reach.high),
                  toDouble4(sampleGeometry.target), fitPositions, parents, edgeWeights, numFitParticles,
                  plan.fit.centeredAxes);
    lastBox = box;
}

void DeviceSources::requestVerdict() {
    counters->download(context.getPinnedBuffer(), false);
    verdict->enqueue();
}

bool DeviceSources::awaitVerdict() {
    verdict->wait();
    return *static_cast<const int*>(context.getPinnedBuffer()) != sample;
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
    return memoryOf(charges, geometry, counters, tally, cellOffsets, fitIndex, fitPositions, parents, edgeWeights);
}

}  // namespace PotMap
