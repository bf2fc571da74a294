// The host side of kernels/binning.cc and kernels/direct.cc.

#include <algorithm>

#include "DeviceSum.h"

namespace PotMap {
namespace {

/** As in kernels/direct.cc. */
constexpr Vector3 TilePoints{4, 8, 4};

/** Bins are short along z, where a row can be trimmed for free, and wide across, so that a row fills a team. */
constexpr Vector3 BinsPerCutoff{2, 2, 12};

Vector3 scaled(const Vector3& v, double factor) {
    return {v[0] * factor, v[1] * factor, v[2] * factor};
}

class DirectSum : public DeviceSum {
public:
    /** The plan has one layer. */
    explicit DirectSum(const Setup& setup)
        : DeviceSum(setup, static_cast<double>(setup.plan.geometry.grid.numPoints())),
          radius(std::max(plan.kernel.cutoff, plan.exclusionRadius)) {
        const Grid& grid = plan.geometry.grid;
        const Vector3 extent = plan.reach(grid).extent();
        for (int k = 0; k < 3; k++) {
            // There are never many more bins than grid points.
            const double width = std::max(radius / BinsPerCutoff[k], grid.spacing[k] * (k < 2 ? 2 : 1));
            numBins[k] = static_cast<int>(std::ceil(extent[k] / width));
        }
        const double numEntries = 1.0 * numBins[0] * numBins[1] * (numBins[2] + 1);
        binCounts = device.allocate(numEntries, sizeof(int), "binCounts");
        binStarts = device.allocate(numEntries, sizeof(int), "binStarts");
        numEvaluated = device.allocate(1, sizeof(std::int64_t), "numEvaluated");
    }

    void prepare(const SampleGeometry& geometry, Sums& /*result*/) override {
        reserveImages(plan.maxImages(geometry) * static_cast<double>(plan.numSources()));
    }

    void place(const Grid& grid) override {
        const auto runPass = [&](int pass) {
            program.launch("binSources", numParticles, 128, pass, sourceArguments(grid, pass == 0), counters,
                           toInt4(numBins), 1 / plan.kernel.cutoff, binCounts, binStarts, images, numEvaluated);
        };
        runPass(0);
        program.launch("layOutRows", 1.0 * numBins[0] * numBins[1] * ThreadLayout::TeamSize, teamGroupSize(),
                       toInt4(numBins), binCounts, binStarts, counters);
        runPass(1);
    }

    void accumulate(const SampleGeometry& geometry) override {
        const Grid& grid = geometry.grid;
        const double cutoff = plan.kernel.cutoff;
        const Region reach = plan.reach(grid);
        Vector3 binWidth;
        double numTiles = 1;
        for (int k = 0; k < 3; k++) {
            binWidth[k] = reach.extent()[k] / numBins[k] / cutoff;
            numTiles *= std::ceil(grid.size[k] / TilePoints[k]);
        }
        const double widened = 1.001 * radius;  // The margin covers the rounding of a source's bin.
        const Real4 lengths{{cutoff, plan.kernel.beta(), std::pow(plan.exclusionRadius / cutoff, 2)},
                            std::min(nearDistance(grid), widened) / cutoff};
        program.launch("sumTiles", numTiles * ThreadLayout::TeamSize, teamGroupSize(), sampleArguments(), counters,
                       toInt4(grid.size), Real4{scaled(grid.spacing, 1 / cutoff)}, lengths, Real{widened / cutoff},
                       toInt4(numBins), Real4{scaled(reach.low, 1 / cutoff)}, Real4{binWidth}, binStarts, images,
                       1 / cutoff, sums, numEvaluated);
    }

    double countEvaluatedPairs() override {
        std::int64_t count = 0;
        numEvaluated->download(&count);
        return static_cast<double>(count);
    }

    double memory() const override { return DeviceSum::memory() + memoryOf(binCounts, binStarts, numEvaluated); }

private:
    int teamGroupSize() const { return ThreadLayout::TeamSize * device.getLayout().teamsPerGroup; }

    /** How close to a tile a source must be, in nm, to need the careful path. */
    double nearDistance(const Grid& grid) const {
        Vector3 tile;
        for (int k = 0; k < 3; k++)
            tile[k] = (TilePoints[k] - 1) * grid.spacing[k];
        // The fast path expands r^2 around the tile's centre, which cancels digits when r is small beside the tile.
        const double cancellation = length(tile) / 8;
        // Beyond this, erf is 1 to the working precision.
        const double smearing = plan.kernel.smearing * (device.getContext().getUseDoublePrecision() ? 8.3 : 5.3);
        return 1.001 *
               std::max({cancellation, smearing, plan.exclusionRadius, 2 * std::sqrt(COINCIDENT_DISTANCE_SQUARED)});
    }

    /** Sources within this distance of a point matter to it, in nm. */
    double radius;
    Index3 numBins{};
    DeviceArray binCounts, binStarts, numEvaluated;
};

}  // namespace

std::unique_ptr<DeviceSum> createDirectSum(const DeviceSum::Setup& setup) {
    return std::make_unique<DirectSum>(setup);
}

}  // namespace PotMap
