#include "DeviceSum.h"

#include <algorithm>
#include <utility>

#include "potmap/core/Parts.h"
#include "potmap/internal/Memory.h"

namespace PotMap {
namespace {

/** As in kernels/sources.cc. */
constexpr int NumCounters = 6;
constexpr int ListingGroupSize = 128;

/** Whether a list with a slot for each particle would be mostly gaps, over which threads idle. */
bool isSparse(const SumPlan& plan, int numParticles) {
    return !plan.hasCellMesh() && !(plan.mesh && plan.mesh->hasStrays) &&
           2 * plan.numSources() < static_cast<std::size_t>(numParticles);
}

}  // namespace

DeviceSum::DeviceSum(const Setup& setup, double numSums)
    : device(setup.device),
      plan(setup.plan),
      sources(setup.sources),
      program(device.compile(sumSource(plan, device.getLayout()))),
      numParticles(device.getContext().getNumAtoms()),
      sums(device.allocate(numSums, sizeof(double), "sums")),
      counters(device.allocate(NumCounters, sizeof(int), "counters")),
      keepsTally(setup.keepsTally),
      strengths(device, numParticles, device.realSize(), "strengths") {}

void DeviceSum::setCharges(const std::vector<double>& charges) {
    const auto counts = [](const SumPlan::Layer& layer) { return layer.countsParticles; };
    if (std::exchange(hasStrengths, true) && std::all_of(plan.layers.begin(), plan.layers.end(), counts))
        return;
    std::vector<double> values(numParticles);
    for (const SumPlan::Layer& layer : plan.layers)
        for (const int i : layer.particles)
            values[i] = layer.countsParticles ? 1 : plan.scale * charges[i];
    strengths.uploadReals(values);
}

void DeviceSum::reserveImages(double count) {
    if (images && static_cast<double>(images->getSize()) >= count)
        return;
    requireMemory(4 * count * device.realSize(), device.freeMemory(), "the device");
    images = device.allocate(count, 4 * device.realSize(), "images");
}

void DeviceSum::reserveHostSums() {
    if (!hostSums)
        hostSums = device.allocateOnHost(static_cast<std::size_t>(memoryOf(sums)));
}

void DeviceSum::send(Sums& /*result*/) {
    sums->download(hostSums.get(), false);
    device.clear(sums);
}

void DeviceSum::receive(Sums& result) const {
    const double* next = sentSums();
    for (const SumPlan::Layer& layer : plan.layers) {
        std::vector<double>& values = result.values[layer.channel];
        forEachPart(values.size(), ThreadsBesideDevice, [&](std::size_t first, std::size_t end) {
            for (std::size_t i = first; i < end; i++)
                values[i] += next[i];
        });
        next += values.size();
    }
}

ListedSum::ListedSum(const Setup& setup, double numSums)
    : DeviceSum(setup, numSums),
      numLayers(static_cast<int>(plan.layers.size())),
      numKeptSlots(isSparse(plan, numParticles) ? 0 : numParticles),
      backlog(plan),
      layers(device.allocate(numLayers > 1 ? numParticles : 1, sizeof(int), "layers")),
      inCell(device.allocate(plan.hasCellMesh() ? numParticles : 1, 4 * device.realSize(), "inCell")),
      strays(device.allocate(plan.mesh && plan.mesh->hasStrays ? numParticles : 1, 4 * device.realSize(), "strays")) {
    std::vector<int> layerOf(layers->getSize());
    for (int layer = 1; layer < numLayers; layer++)
        for (const int i : plan.layers[layer].particles)
            layerOf[i] = layer;
    layers->upload(layerOf);
}

void ListedSum::prepare(const SampleGeometry& geometry, Sums& /*result*/) {
    const auto numSources = static_cast<double>(plan.numSources());
    const double numImages = plan.maxImages(geometry);
    reserveImages(plan.needsImages() ? numParticles + (numImages - 1) * numSources : 1);
    const double numEntries = numLayers > 1 ? numParticles + std::max(1.0, numImages) * numSources : 1;
    if (!listedLayers || static_cast<double>(listedLayers->getSize()) < numEntries)
        listedLayers = device.allocate(numEntries, sizeof(int), "listedLayers");
}

void ListedSum::place(const Grid& grid) {
    program.launch("listSources", numParticles, ListingGroupSize, sourceArguments(grid), listArguments(), layers);
}

}  // namespace PotMap
