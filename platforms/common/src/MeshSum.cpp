// The host side of kernels/scatter.cc, kernels/draining.cc and kernels/convolution.cc.

#include <algorithm>

#include "DeviceSum.h"
#include "potmap/core/Sources.h"

namespace PotMap {
namespace {

using OpenMM::mm_double4;

/** Partial sums of this many samples have a rounding error of a few parts in 1e7. */
constexpr int SamplesPerDrain = 16;

/** The values that one thread interpolates. */
constexpr int RunLength = 16;

/** One level's arrays. */
struct Level {
    Level(Device& device, const MeshLevel& plan, int numLayers, bool turns)
        : plan(plan),
          density(
              device.allocate(std::max(1.0 * numNodes() * numLayers, 2.0 * numModes()), device.realSize(), "density")),
          whole(device.allocate(numNodes(), device.realSize(), "whole")),
          table(device.uploadReals(plan.spectrum.table, "spectrum")) {
        if (numLayers > 1)
            ownLasting = device.allocate(static_cast<double>(density->getSize()), device.realSize(), "lasting");
        if (numLayers > 1 || turns)  // That spares each sample a launch to clear the density.
            ownModes = device.allocate(numModes(), 2 * device.realSize(), "modes");
        std::vector<double> factors;
        for (const std::vector<double>& axis : plan.sharpening)
            factors.insert(factors.end(), axis.begin(), axis.end());
        sharpening = device.uploadReals(factors, "sharpening");
        const double before = device.freeMemory();
        fft = device.getContext().createFFT(plan.size[0], plan.size[1], plan.size[2], true);
        fftMemory = std::max(0.0, before - device.freeMemory());
        if (plan.window) {
            region = plan.window->region;
            for (int k = 0; k < 3; k++)
                scale[k] = 1 / plan.window->period[k];
        }
    }

    int numNodes() const { return static_cast<int>(plan.numNodes()); }
    int numModes() const { return static_cast<int>(plan.numModes()); }
    /** What the partial density is drained into. One layer needs no room of its own for it, nor for the next. */
    const DeviceArray& lasting() const { return ownLasting ? ownLasting : whole; }
    /** Their room also serves the interpolation. */
    const DeviceArray& modes() const { return ownModes ? ownModes : density; }

    const MeshLevel& plan;
    /** The partial density of each layer, in quads. */
    DeviceArray density;
    /** The density of the layer that is being convolved, and then its potential. */
    DeviceArray whole;
    DeviceArray ownLasting, ownModes;
    DeviceArray table, sharpening;
    OpenMM::FFT3D fft;
    double fftMemory = 0;
    /** What turns a source's coordinates into periods, and the coordinates that count. Cell coordinates all do. */
    Vector3 scale{1, 1, 1};
    Region region{{0, 0, 0}, {1, 1, 1}};
};

class MeshSum : public ListedSum {
public:
    explicit MeshSum(const Setup& setup)
        : ListedSum(setup, static_cast<double>(setup.plan.layers.size() * setup.plan.geometry.grid.numPoints())),
          mesh(*plan.mesh) {
        std::vector<double> coefficients = mesh.remainder.polynomial;
        coefficients.resize(mesh.order + 1);
        polynomial = device.uploadReals(coefficients, "polynomial");
        const Index3& size = plan.geometry.grid.size;
        const int quadsInPlane = (size[0] + 1) / 2 * ((size[1] + 1) / 2);
        partialSums = device.allocate(hasRemainder() ? 1.0 * numLayers * quadsInPlane * size[2] : 1,
                                      4 * device.realSize(), "partialSums");
        for (const MeshLevel& level : mesh.levels)
            levels.emplace_back(device, level, numLayers, plan.convolvesEachSample());
    }

    void accumulate(const SampleGeometry& geometry) override {
        // Not sooner, so that a host that waits for the sample's verdict does not wait for this too.
        if (backlog.isDueBefore(geometry))
            convolveBacklog();
        const Grid& grid = geometry.grid;
        const double radius = mesh.remainder.radius;
        const int planes =
            static_cast<int>(std::min<double>(std::floor(2 * radius / grid.spacing[2]) + 1, grid.size[2]));
        // Strays are shared out by grid point. Periodic images make the list longer than the particles.
        double threads =
            std::max(4.0 * numParticles * std::max(2 * planes, mesh.order), mesh.hasStrays ? numPoints() : 0);
        // Few threads keep the atomic units about as busy as many, which would crowd out the simulation's.
        if (sources.runsAside())
            threads = std::min(threads, 1.0 * device.groupsBesideSimulation() * groupSize());
        const Real4 pair{{plan.kernel.taper(), plan.kernel.beta(), plan.kernel.screening}, radius};
        program.launch("scatterSources", threads, groupSize(), sampleArguments(), listArguments(), numParticles, planes,
                       toInt4(grid.size), Real4{grid.spacing}, pair, polynomial, partialSums, sums, levelArguments(0),
                       levelArguments(1));
        if (plan.convolvesEachSample())
            convolve(geometry, false);
    }

    void finish(const SampleGeometry& geometry) override {
        if (++samplesInPartialSums == SamplesPerDrain)
            drainRemainder();
        if (plan.convolvesEachSample())
            return;
        const bool isDue = backlog.add(geometry);
        if (backlog.size() % SamplesPerDrain == 0)
            for (const Level& level : levels)
                for (std::int64_t layer = 0; layer < numLayers; layer++)
                    drainDensity(level, layer, backlog.size() > SamplesPerDrain, true);
        if (isDue)
            convolveBacklog();
    }

    void send(Sums& result) override {
        if (backlog.size() > 0)
            convolveBacklog();
        drainRemainder();
        DeviceSum::send(result);
    }

    double memory() const override {
        double bytes = ListedSum::memory() + memoryOf(polynomial, partialSums);
        for (const Level& level : levels)
            bytes += level.fftMemory + memoryOf(level.density, level.whole, level.ownLasting, level.ownModes,
                                                level.table, level.sharpening);
        return bytes;
    }

private:
    void convolveBacklog() {
        convolve(backlog.geometry(), backlog.size() >= SamplesPerDrain);
        backlog.clear();
    }

    /** Turn the charge spread so far into values. `hasLasting` is whether some of it has been drained. */
    void convolve(const SampleGeometry& geometry, bool hasLasting) {
        for (const Level& level : levels) {
            const RadialSpectrum& spectrum = level.plan.spectrum;
            for (std::int64_t layer = 0; layer < numLayers; layer++) {
                drainDensity(level, layer, hasLasting, false);
                level.fft->execFFT(*level.whole, *level.modes(), true);
                program.launch("applyKernel", level.numModes(), groupSize(), meshArguments(level, geometry),
                               level.table, static_cast<int>(spectrum.table.size()),
                               static_cast<int>(spectrum.isCoulombic), Real{1 / spectrum.step}, Real{spectrum.zeroMode},
                               Real{spectrum.screening2}, level.sharpening, level.modes());
                level.fft->execFFT(*level.modes(), *level.whole, false);
                interpolate(level, geometry, layer * static_cast<std::int64_t>(numPoints()));
            }
            if (!level.ownModes)
                device.clear(level.density);
        }
    }

    /** Join a layer's two densities: in the lasting one if more samples follow, and else in `level.whole`. */
    void drainDensity(const Level& level, std::int64_t layer, bool hasLasting, bool goesOn) {
        const std::int64_t start = layer * level.numNodes();
        program.launch("drainDensity", level.numNodes() / 4.0, groupSize(), level.density, level.lasting(), start,
                       toInt4(level.plan.size), static_cast<int>(hasLasting), goesOn ? level.lasting() : level.whole,
                       goesOn ? start : 0, static_cast<int>(goesOn));
    }

    void drainRemainder() {
        for (int layer = 0; hasRemainder() && samplesInPartialSums > 0 && layer < numLayers; layer++)
            program.launch("drainRemainder", numPoints(), groupSize(), partialSums, sums,
                           toInt4(plan.geometry.grid.size), layer);
        samplesInPartialSums = 0;
    }

    bool hasRemainder() const { return mesh.remainder.radius > 0; }
    double numPoints() const { return static_cast<double>(plan.geometry.grid.numPoints()); }
    int groupSize() const { return device.getLayout().groupSize(); }

    /** LEVEL_PARAMETERS. The kernel ignores those of a level that the plan lacks. */
    std::tuple<const DeviceArray&, OpenMM::mm_int4, Real4, Real4, Real4> levelArguments(std::size_t index) const {
        if (index >= levels.size())
            return {polynomial, toInt4({}), {}, {}, {}};
        const Level& level = levels[index];
        return {level.density, toInt4(level.plan.size), {level.scale}, {level.region.low}, {level.region.high}};
    }

    /** MESH_PARAMETERS. */
    std::tuple<const DeviceArray&, mm_double4, mm_double4, mm_double4, mm_double4, OpenMM::mm_int4> meshArguments(
        const Level& level, const SampleGeometry& geometry) const {
        const auto rows = reciprocalRows(level.plan, fixedFrame(geometry.box, geometry.grid.origin));
        const auto row = [&](std::size_t k) { return toDouble4({rows[3 * k], rows[3 * k + 1], rows[3 * k + 2]}); };
        return {sources.getGeometry(),  row(0), row(1), row(2), toDouble4(geometry.grid.spacing),
                toInt4(level.plan.size)};
    }

    /** Add the potential that `level.whole` holds after the transforms to the sums from `layerStart` on. */
    void interpolate(const Level& level, const SampleGeometry& geometry, std::int64_t layerStart) {
        const Index3& size = plan.geometry.grid.size;
        if (plan.convolvesEachSample())
            return program.launch("interpolatePoints", numPoints(), groupSize(), meshArguments(level, geometry),
                                  level.whole, toInt4(size), sums, layerStart);
        // There is room for as many planes as the mesh has.
        const int room = level.plan.size[2];
        for (int firstZ = 0; firstZ < size[2]; firstZ += room) {
            const int numZ = std::min(room, size[2] - firstZ);
            const auto arguments = std::tuple_cat(meshArguments(level, geometry), std::tuple(firstZ, numZ, RunLength));
            program.launch("interpolatePlanes", level.numNodes(), groupSize(), arguments, level.whole, level.modes());
            program.launch("interpolateRuns", numPoints(), groupSize(), arguments, level.modes(), toInt4(size), sums,
                           layerStart);
        }
    }

    const MeshPlan& mesh;
    DeviceArray polynomial, partialSums;
    std::vector<Level> levels;
    int samplesInPartialSums = 0;
};

}  // namespace

std::unique_ptr<DeviceSum> createMeshSum(const DeviceSum::Setup& setup) {
    return std::make_unique<MeshSum>(setup);
}

}  // namespace PotMap
