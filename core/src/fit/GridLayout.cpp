#include "potmap/core/fit/GridLayout.h"

#include <algorithm>
#include <iomanip>
#include <stdexcept>

#include "potmap/core/Text.h"
#include "potmap/core/poisson/Solute.h"

namespace PotMap {
namespace {

/** A molecule with more atoms than this is taken for the solute. */
constexpr std::size_t SoluteSize = 300;

/** The noise, in steps, that a length has if it was once stored in single precision. It must not add a point. */
double roundingNoise(double steps) {
    return std::min(0.01, 1e-6 * std::max(1.0, std::abs(steps)));
}

double wholeStepsAbove(double steps) {
    return std::ceil(steps - roundingNoise(steps));
}

Grid makeGrid(const Vector3& originInSteps, const Vector3& spacing, const Vector3& size) {
    checkGridSize(size);
    Grid grid;
    for (int k = 0; k < 3; k++) {
        grid.origin[k] = originInSteps[k] * spacing[k];
        grid.spacing[k] = spacing[k];
        grid.size[k] = static_cast<int>(size[k]);
    }
    return grid;
}

Vector3 defaultCenter(const FirstSample& sample) {
    const auto largest = std::max_element(sample.molecules.begin(), sample.molecules.end(),
                                          [](const auto& a, const auto& b) { return a.size() < b.size(); });
    if (largest != sample.molecules.end() && largest->size() > SoluteSize)
        return centroid(sample.positions, *largest);
    return centroid(sample.positions, allIndices(sample.positions.size()));
}

Grid cellGrid(const Settings& settings, const FirstSample& sample) {
    const Vector3 center = settings.gridCenter ? *settings.gridCenter : defaultCenter(sample);
    Vector3 origin;
    Vector3 spacing;
    Vector3 size;
    for (int k = 0; k < 3; k++) {
        const double side = sample.box[k][k];
        size[k] =
            settings.gridSize ? (*settings.gridSize)[k] : std::max(1.0, wholeStepsAbove(side / settings.gridSpacing));
        size[k] = settings.averagesPlanes() && k != settings.planeAxis ? 1 : size[k];
        spacing[k] = side / size[k];
        // A centre on a grid point and an odd count is a tie, which rounding noise must not decide.
        const double start = center[k] / spacing[k] - size[k] / 2;
        origin[k] = std::floor(start + 0.5 + roundingNoise(size[k]));
    }
    return makeGrid(origin, spacing, size);
}

Grid gridAround(const Settings& settings, const Region& atoms) {
    const double step = settings.gridSpacing;
    const Region region = atoms.padded(settings.gridPadding);
    Vector3 origin;
    Vector3 size;
    for (int k = 0; k < 3; k++) {
        const double center = settings.gridCenter ? (*settings.gridCenter)[k] : (region.low[k] + region.high[k]) / 2;
        if (settings.gridSize) {
            size[k] = (*settings.gridSize)[k];
            origin[k] = std::floor(center / step - (size[k] - 1) / 2 + 0.5 + roundingNoise(size[k]));
        } else {
            const double halfWidth = std::max(center - region.low[k], region.high[k] - center);
            origin[k] = -wholeStepsAbove((halfWidth - center) / step);
            size[k] = wholeStepsAbove((center + halfWidth) / step) - origin[k] + 1;
        }
    }
    return makeGrid(origin, {step, step, step}, size);
}

std::vector<int> moleculesHolding(const std::vector<int>& particles, const FirstSample& sample) {
    std::vector<bool> isHeld(sample.positions.size());
    for (const int i : particles)
        isHeld[i] = true;
    std::vector<int> atoms = particles;
    for (const auto& molecule : sample.molecules)
        if (std::any_of(molecule.begin(), molecule.end(), [&](int i) { return isHeld[i]; }))
            atoms.insert(atoms.end(), molecule.begin(), molecule.end());
    return atoms;
}

/** What holds the sources with their radii, once they are joined into one molecule. */
Region soluteRegion(const Settings& settings, const FirstSample& sample, const FitPlan& fit) {
    std::vector<int> particles = settings.sources.empty() ? allIndices(sample.positions.size()) : settings.sources;
    std::sort(particles.begin(), particles.end());
    const Solute solute(std::move(particles), sample, fit);
    std::optional<Vector3> home;
    if (settings.aligns())
        home = centroid(fit.reference, settings.alignedParticles);
    const std::vector<Vector3> positions = solute.place(settings.aligns() ? fit.reference : sample.positions,
                                                        sample.box, fixedFrame(sample.box, {}), {}, home);
    return boundSpheres(positions, solute.select(settings.poisson->radii));
}

/** The centroid of the centred group, in the image that lies inside the grid if one does. */
Vector3 firstCentroid(const FitPlan& fit, const FirstSample& sample, const Grid& grid) {
    const Frame frame = fixedFrame(sample.box, {});
    Vector3 result = fit.findCentroid(sample.box, sample.positions);
    if (sample.periodic) {
        Vector3 middle;
        for (int k = 0; k < 3; k++)
            middle[k] = grid.origin[k] + grid.extent()[k] / 2;
        Vector3 offset = difference(middle, result);
        wrapIntoBrick(&frame, offset.data());
        result = difference(middle, offset);
    }
    return result;
}

}  // namespace

SampleGeometry GridLayout::geometryIn(const Box& box) const {
    SampleGeometry geometry = first;
    geometry.box = box;
    if (isCell)
        for (int k = 0; k < 3; k++) {
            const double stretch = box[k][k] / first.box[k][k];
            geometry.grid.spacing[k] = box[k][k] / first.grid.size[k];
            geometry.grid.origin[k] =
                std::round(first.grid.origin[k] / first.grid.spacing[k]) * geometry.grid.spacing[k];
            geometry.target[k] *= stretch;
        }
    return geometry;
}

void recordGrid(const Grid& grid, Record& record) {
    record.setVector("origin", grid.origin);
    record.setVector("spacing", grid.spacing);
    record.setIndices("size", {grid.size.begin(), grid.size.end()});
}

void GridLayout::save(Record& record) const {
    recordGrid(first.grid, record);
    record.setInteger("is_cell", isCell);
    record.setRows("first_box", first.box);
    record.setVector("target", first.target);
    record.setVector("sources_low", sources.low);
    record.setVector("sources_high", sources.high);
}

GridLayout GridLayout::restore(Record& record) {
    const std::vector<int> size = record.getIndices("size", 1, static_cast<std::int64_t>(MaxGridPoints) + 1);
    Record::require(size.size() == 3 && 1.0 * size[0] * size[1] * size[2] <= MaxGridPoints, "size");
    const Grid grid{record.getVector("origin"), record.getVector("spacing"), {size[0], size[1], size[2]}};
    Record::require(grid.spacing[0] > 0 && grid.spacing[1] > 0 && grid.spacing[2] > 0, "spacing");
    return {{grid, record.getBox("first_box"), record.getVector("target")},
            record.getInteger("is_cell") != 0,
            {record.getVector("sources_low"), record.getVector("sources_high")}};
}

GridLayout chooseLayout(const Settings& settings, const FirstSample& sample, const FitPlan& fit) {
    const auto regionOf = [&](const std::vector<int>& particles) {
        return boundingRegion(settings.aligns() ? fit.reference : sample.positions,
                              particles.empty() ? allIndices(sample.positions.size()) : particles);
    };
    GridLayout layout;
    layout.first.box = sample.box;
    layout.isCell = !settings.grid && !settings.aligns() && sample.periodic && !settings.poisson;
    Grid& grid = layout.first.grid;
    if (settings.grid)
        grid = *settings.grid;
    else if (settings.poisson)
        grid = gridAround(settings, soluteRegion(settings, sample, fit));
    else if (layout.isCell)
        grid = cellGrid(settings, sample);
    else if (settings.aligns())
        grid = gridAround(settings, boundingRegion(fit.reference, moleculesHolding(settings.alignedParticles, sample)));
    else
        grid = gridAround(settings, regionOf(settings.sources));
    for (int k = 0; settings.averagesPlanes() && k < 3; k++)
        grid.size[k] = k == settings.planeAxis ? grid.size[k] : 1;
    const Region sourceRegion = regionOf(settings.usedParticles());
    layout.sources = {difference(sourceRegion.low, grid.origin), difference(sourceRegion.high, grid.origin)};

    if (settings.aligns())
        layout.first.target = centroid(fit.reference, settings.alignedParticles);
    else if (settings.centers())
        layout.first.target = settings.centeringTarget ? *settings.centeringTarget : firstCentroid(fit, sample, grid);
    return layout;
}

void checkGridSize(const Vector3& size) {
    const double points = size[0] * size[1] * size[2];
    if (!(points <= MaxGridPoints))
        throw std::invalid_argument(text(std::setprecision(10), "a grid of ", size[0], " x ", size[1], " x ", size[2],
                                         " points would need ", memoryText(points * sizeof(double)),
                                         " of memory, and the limit is ", MaxGridPoints,
                                         " points; use a larger spacing, or choose a smaller region with setGrid"));
}

}  // namespace PotMap
