// The host side of kernels/scatter.cc and kernels/convolution.cc.

#include <algorithm>

#include "DeviceSum.h"

namespace PotMap {
namespace {

/** Partial sums of this many samples have a rounding error of a few parts in 1e7. */
constexpr int SamplesPerDrain = 16;

/** Up to here, what a drain leaves in a partial density is small beside one sample. */
constexpr int SamplesPerConvolution = 1 << 16;

/** The values that one thread interpolates. */
constexpr int RunLength = 16;

/** One level's arrays. */
struct Level {
    Level(Device& device, const MeshLevel& plan)
        : plan(plan),
          density(device.allocate(static_cast<double>(plan.numNodes()), device.realSize(), "density")),
          modes(device.allocate(static_cast<double>(plan.numModes()), 2 * device.realSize(), "modes")),
          table(device.uploadReals(plan.spectrum.table, "spectrum")) {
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

    const MeshLevel& plan;
    DeviceArray density;
    /** Its room also serves the interpolation and, between convolutions, the lasting density. */
    DeviceArray modes;
    DeviceArray table, sharpening;
    OpenMM::FFT3D fft;
    double fftMemory = 0;
    /** What turns a source's coordinates into periods, and the coordinates that count. Cell coordinates all do. */
    Vector3 scale{1, 1, 1};
    Region region{{0, 0, 0}, {1, 1, 1}};
};

class MeshSum : public DeviceSum {
public:
    MeshSum(Device& device, const SamplePlan& plan, const MeshPlan& mesh, DeviceSources& sources)
        : device(device), plan(plan), mesh(mesh), sources(sources), numParticles(device.getContext().getNumAtoms()) {
        std::vector<double> coefficients = mesh.remainder.polynomial;
        coefficients.resize(mesh.order + 1);
        polynomial = device.uploadReals(coefficients, "polynomial");
        const Index3& size = plan.geometry.grid.size;
        const int numRowPairs = size[0] * ((size[1] + 1) / 2);
        partialSums = device.allocate(hasRemainder() ? numRowPairs * size[2] : 1, 2 * device.realSize(), "partialSums");
        inCell = device.allocate(plan.hasCellMesh() ? numParticles : 1, 4 * device.realSize(), "inCell");
        strays = device.allocate(mesh.hasStrays ? numParticles : 1, 4 * device.realSize(), "strays");
        for (const MeshLevel& level : mesh.levels)
            levels.emplace_back(device, level);
    }

    void reserve(const SampleGeometry& geometry) override { sources.reserveImages(listed, geometry); }

    void place() override {
        sources.program.launch("listSources", numParticles, 128, sources.loadArguments(), listed, inCell, strays);
    }

    void accumulate(const Grid& grid, const DeviceArray& sums) override {
        const double radius = mesh.remainder.radius;
        const int planes =
            static_cast<int>(std::min<double>(std::floor(2 * radius / grid.spacing[2]) + 1, grid.size[2]));
        // Strays are shared out by grid point. Periodic images make the list longer than the particles.
        const double threads =
            std::max(2.0 * numParticles * std::max(2 * planes, mesh.order), mesh.hasStrays ? numPoints() : 0);
        sources.program.launch("scatterSources", threads, groupSize(), sources.admitArguments(), numParticles, listed,
                               inCell, strays, toInt4(grid.size, planes), Real4{grid.spacing},
                               Real4{{plan.kernel.inverseCutoff2(), plan.kernel.beta(), radius}}, polynomial,
                               partialSums, sums, levelArguments(0), levelArguments(1));
        if (++samplesInPartialSums == SamplesPerDrain)
            flush(sums);
        if (++samplesInDensity % SamplesPerDrain == 0)
            for (const Level& level : levels)
                sources.program.launch("drainDensity", level.numNodes(), groupSize(), level.density, level.modes,
                                       level.numNodes(), static_cast<int>(samplesInDensity == SamplesPerDrain));
        if (samplesInDensity == SamplesPerConvolution)
            convolve(sums);
    }

    void convolve(const DeviceArray& sums) override {
        for (const Level& level : levels) {
            if (samplesInDensity >= SamplesPerDrain)
                sources.program.launch("joinDensity", level.numNodes(), groupSize(), level.density, level.modes,
                                       level.numNodes());
            const RadialSpectrum& spectrum = level.plan.spectrum;
            level.fft->execFFT(*level.density, *level.modes, true);
            sources.program.launch("applyKernel", static_cast<double>(level.plan.numModes()), groupSize(),
                                   meshArguments(level), level.table, static_cast<int>(spectrum.table.size()),
                                   Real4{{1 / spectrum.step, spectrum.zeroMode, spectrum.isCoulombic ? 1.0 : 0.0}},
                                   level.sharpening, level.modes);
            level.fft->execFFT(*level.modes, *level.density, false);
            interpolate(level, sums);
            device.clear(level.density);
        }
        samplesInDensity = 0;
    }

    void flush(const DeviceArray& sums) override {
        if (hasRemainder() && samplesInPartialSums > 0)
            sources.program.launch("drainRemainder", numPoints(), groupSize(), partialSums, sums,
                                   toInt4(plan.geometry.grid.size));
        samplesInPartialSums = 0;
    }

    double memory() const override {
        double bytes = memoryOf(polynomial, partialSums, listed, inCell, strays);
        for (const Level& level : levels)
            bytes += level.fftMemory + memoryOf(level.density, level.modes, level.table, level.sharpening);
        return bytes;
    }

private:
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

    /** The first arguments of the kernels in convolution.cc. */
    std::tuple<const DeviceArray&, OpenMM::mm_double4, OpenMM::mm_int4> meshArguments(const Level& level) const {
        return {sources.getGeometry(), toDouble4(level.scale), toInt4(level.plan.size)};
    }

    /** Add the potential that `level.density` holds after the transforms. */
    void interpolate(const Level& level, const DeviceArray& sums) {
        const Index3& size = plan.geometry.grid.size;
        if (plan.convolvesEachSample())
            return sources.program.launch("interpolatePoints", numPoints(), groupSize(), meshArguments(level),
                                          level.density, toInt4(size), sums);
        // There is room for as many planes as the mesh has.
        const int room = level.plan.size[2];
        for (int firstZ = 0; firstZ < size[2]; firstZ += room) {
            const int numZ = std::min(room, size[2] - firstZ);
            const auto arguments = std::tuple_cat(meshArguments(level), std::tuple(firstZ, numZ, RunLength));
            sources.program.launch("interpolatePlanes", level.numNodes(), groupSize(), arguments, level.density,
                                   level.modes);
            sources.program.launch("interpolateRuns", numPoints(), groupSize(), arguments, level.modes, toInt4(size),
                                   sums);
        }
    }

    Device& device;
    const SamplePlan& plan;
    const MeshPlan& mesh;
    DeviceSources& sources;
    int numParticles;
    DeviceArray polynomial, partialSums, listed, inCell, strays;
    std::vector<Level> levels;
    int samplesInPartialSums = 0;
    int samplesInDensity = 0;
};

}  // namespace

std::unique_ptr<DeviceSum> createMeshSum(Device& device, const SamplePlan& plan, const MeshPlan& mesh,
                                         DeviceSources& sources) {
    return std::make_unique<MeshSum>(device, plan, mesh, sources);
}

}  // namespace PotMap
