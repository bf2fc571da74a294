#include "potmap/core/multipoles/MultipoleField.h"

#include <algorithm>

#include "mesh/PointCells.h"
#include "mesh/Waves.h"

namespace PotMap {
namespace {

/** The time of a pair, in units of one source's part in one wave. */
constexpr double PairCost = 25;
/** Where a Gaussian is cut off, its derivatives are up to this many times larger beside their peaks. */
constexpr double DerivativeGrowth = 100;

}  // namespace

MultipoleField::MultipoleField(const Request& request, const std::vector<Multipole>& sources,
                               const std::vector<Vector3>& points)
    : request(request), sources(sources), points(points) {
    double width = 0;
    for (const Multipole& source : sources)
        width = std::max(width, source.width);
    const PairKernel widest = request.kernel.widenedBy(width);
    if (widest.isDensity) {
        reach = widest.cutoff;
    } else if (request.periodic) {
        const auto numSources = static_cast<double>(std::max<std::size_t>(sources.size(), 1));
        const auto numPoints = static_cast<double>(points.size());
        const double waveWork = numSources + numPoints * static_cast<double>(request.numParts);
        wide = {0, balanceSplit(widest, request.frame, PairCost * numPoints * numSources, waveWork), widest.screening};
        const double widths = std::sqrt(2 * std::log(DerivativeGrowth / request.accuracy));
        reach = widths * wide.smearing;
        emptyWaves = std::make_unique<Waves>(this->request.frame, widths / wide.smearing, [&](double k) {
            return k == 0 && wide.screening == 0 ? 0 : transform(wide, k);
        });
    }
    if (reach > 0)
        cells = std::make_unique<PointCells>(points, reach);
    if (request.periodic)
        images.emplace(request.frame, cells->region);
}

MultipoleField::~MultipoleField() = default;

void MultipoleField::addNear(const Multipole& source, std::vector<PointReading>& readings) const {
    const PairKernel kernel = request.kernel.widenedBy(source.width);
    const double peak = request.kernel.peakOf(kernel);
    const auto addImage = [&](const Vector3& image) {
        for (const int point : cells->near(image)) {
            const Vector3 d = difference(points[point], image);
            if (const double r2 = dot(d, d); r2 < reach * reach)
                addReading(source, d, emptyWaves ? nearTerms(kernel, wide, r2) : radialTerms(kernel, r2), peak,
                           readings[point]);
        }
    };
    if (images) {
        Vector3 inCell;
        toCellCoordinates(&request.frame, source.position.data(), inCell.data());
        images->forEach(inCell, addImage);
    } else if (cells) {
        addImage(source.position);
    } else {
        for (std::size_t i = 0; i < points.size(); i++) {
            const Vector3 d = difference(points[i], source.position);
            if (const double r2 = dot(d, d); r2 < FarthestSquared)
                addReading(source, d, radialTerms(kernel, r2), 1, readings[i]);
        }
    }
}

std::vector<PointReading> MultipoleField::sum(std::size_t first, std::size_t end) const {
    std::vector<PointReading> readings(points.size());
    for (std::size_t i = first; i < end; i++)
        addNear(sources[i], readings);
    if (!emptyWaves)
        return readings;
    Waves waves = *emptyWaves;
    double excess = 0;
    for (std::size_t i = first; i < end; i++) {
        const PairKernel kernel = request.kernel.widenedBy(sources[i].width);
        waves.addSource(sources[i], kernel.shareOf(wide));
        excess += sources[i].charge * kernel.excessOver(wide);
    }
    // Without salt, the whole potential has zero mean.
    const double mean = wide.screening == 0 ? excess / determinant(request.frame.cell) : 0;
    for (std::size_t i = 0; i < points.size(); i++) {
        waves.addReadingAt(points[i], readings[i]);
        readings[i][0] -= mean;
    }
    return readings;
}

}  // namespace PotMap
