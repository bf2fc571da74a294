#include "MapCollector.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "SystemSurvey.h"
#include "openmm/OpenMMException.h"
#include "potmap/core/SettingTable.h"
#include "potmap/core/Text.h"
#include "potmap/internal/ContextState.h"

namespace PotMap {
namespace {

using OpenMM::OpenMMException;

/** Rounding errors come near the tolerance below these. */
constexpr double LeastSingleTolerance = 1e-4;
constexpr double LeastDoubleTolerance = 1e-6;

/** Limits on the periodic images within reach of the grid: of one source, and of all. */
constexpr double MaxImagesPerSource = 1e6;
constexpr double MaxImages = 1e9;

/** Force fields round their charges, which leaves a neutral System a little charged (e). */
constexpr double NegligibleCharge = 5e-3;

double netCharge(const Charges& charges) {
    return std::accumulate(charges.values().begin(), charges.values().end(), 0.0);
}

bool hasOutgrown(const Box& planned, const Box& box) {
    for (int k = 0; k < 3; k++)
        if (length(box[k]) > MaxBoxGrowth * length(planned[k]) || length(box[k]) < 0.8 * length(planned[k]))
            return true;
    return false;
}

void checkImages(const SamplePlan& plan, const SampleGeometry& geometry, std::size_t numParticles) {
    const double images = plan.maxImages(geometry);
    if (!(images <= MaxImagesPerSource && images * static_cast<double>(numParticles) <= MaxImages))
        throw OpenMMException(text("the grid and the cutoff reach up to ", images, " periodic images of each of ",
                                   numParticles, " particles, and the limits are ", MaxImagesPerSource, " each and ",
                                   MaxImages, " in all; use a smaller cutoff or grid, or check the box"));
}

}  // namespace

MapCollector::MapCollector(OpenMM::ContextImpl& context, Settings settings)
    : Collector(context, settings, settings.sources),
      settings(std::move(settings)),
      handle(createSamplingKernel(SampleKernel::Name(), context)) {
    this->settings.boundary = periodic ? Settings::Periodic : Settings::Open;
    this->settings.algorithm = this->settings.usesMesh() ? Settings::Mesh : Settings::Direct;
    const double least = kernel().usesDoublePrecision() ? LeastDoubleTolerance : LeastSingleTolerance;
    if (this->settings.usesMesh() && this->settings.errorTolerance < least)
        throw OpenMMException(
            text("an error tolerance of ", this->settings.errorTolerance, " cannot be met: ", kernel().getBackend(),
                 " allows ", least, " here. Raise it with setErrorTolerance",
                 least > LeastDoubleTolerance ? ", or use double precision or the Reference platform" : "",
                 this->settings.isFullRange() ? "" : ", or use Direct"));
}

Description MapCollector::describe() const {
    return describeRun(settings);
}

const GridLayout* MapCollector::findLayout(const Box& box) {
    if (!std::all_of(box.begin(), box.end(), isFinite))
        return nullptr;
    if (average.layout)
        return &*average.layout;
    std::vector<Vector3> positions;
    if (!readPositions(context, positions))
        return nullptr;
    const GridLayout layout = chooseLayout(settings, {positions, context.getMolecules(), box, periodic});
    // The sums and a map that is read, and with blocks their two moments and the map's copies of those.
    const std::size_t numPoints = layout.first.grid.numPoints();
    requireHostMemory((settings.samplesPerBlock > 0 ? 48.0 : 16.0) * static_cast<double>(numPoints));
    average.sums.potential = largeArray<double>(numPoints);
    return &average.layout.emplace(layout);
}

Grid MapCollector::defineGrid() {
    const GridLayout* layout = findLayout(currentBox());
    if (layout == nullptr)
        throw OpenMMException("cannot choose the grid: a position or the box is not finite (NaN or infinite)");
    return layout->first.grid;
}

void MapCollector::checkBox(const Box& box) const {
    const double halfBox = std::min({box[0][0], box[1][1], box[2][2]}) / 2;
    if (periodic && fit && fit->longestEdge >= halfBox)
        throw OpenMMException(text("setAlignment: the reference positions of the fit particles have a gap of ",
                                   fit->longestEdge, " nm, which is over half the box (", halfBox,
                                   " nm), so their periodic images cannot be told apart; give a reference that is in "
                                   "one piece, or fit more particles"));
}

void MapCollector::configure(const GridLayout& layout, const SampleGeometry& geometry) {
    SamplePlan next;
    next.geometry = geometry;
    next.periodic = periodic;
    next.kernel = {settings.isFullRange() ? 0 : settings.cutoff, settings.smearing};
    next.exclusionRadius = settings.exclusionRadius;
    next.fit = fit.value_or(FitPlan());
    if (settings.usesMesh()) {
        GridLayout current = layout;
        current.first = geometry;
        next.mesh =
            planMesh({next.kernel, settings.errorTolerance, current,
                      periodic ? std::optional(geometry.box) : std::nullopt, next.fit.rotates(),
                      std::max(1, static_cast<int>(std::count_if(charges.values().begin(), charges.values().end(),
                                                                 [](double q) { return q != 0; }))),
                      boxChanges});
    }
    checkImages(next, geometry, charges.values().size());
    collect();
    plan.reset();
    kernelCharges = 0;
    kernel().configure(next);
    plan = std::move(next);
}

std::optional<SampleGeometry> MapCollector::prepareSample() {
    const Box box = currentBox();
    const GridLayout* layout = findLayout(box);
    if (layout == nullptr)
        return std::nullopt;
    const SampleGeometry geometry = layout->geometryIn(box);
    if (!fit)
        fit = planFit(settings);
    checkBox(box);
    charges.update(context);

    bool needsPlan = !plan;
    if (plan && box != latestBox) {
        checkImages(*plan, geometry, charges.values().size());
        if (plan->hasCellMesh()) {
            // A barostat's smallest moves already change the potential by about the tolerance, so any change counts.
            convolve();
            needsPlan = !boxChanges || hasOutgrown(plan->geometry.box, box);
            boxChanges = true;
        }
    }
    if (needsPlan)
        configure(*layout, geometry);
    latestBox = box;
    if (kernelCharges != charges.getVersion()) {
        kernel().setCharges(charges.values());
        kernelCharges = charges.getVersion();
        largestNetCharge =
            std::abs(netCharge(charges)) > std::abs(largestNetCharge) ? netCharge(charges) : largestNetCharge;
    }
    finishSamples(0);  // In case the last block could not be closed.
    return geometry;
}

bool MapCollector::addSample(bool report, double weight) {
    if (weight != 1)
        throw OpenMMException("every sample of a map weighs 1");
    const std::optional<SampleGeometry> geometry = prepareSample();
    if (!geometry) {
        average.sums.numSkipped++;
        return false;
    }
    const bool added = kernel().addSample(*geometry, report, average.sums);
    finishSamples(1);
    return added;
}

SampleTimings MapCollector::timeSamples(int count) {
    defineGrid();
    SampleTimings timings;
    for (int done = 0; done < count;) {
        const std::optional<SampleGeometry> geometry = prepareSample();
        if (!geometry)
            throw OpenMMException("cannot time samples: the box is not finite (NaN or infinite)");
        const int batch = static_cast<int>(std::min<std::int64_t>(count - done, roomInBlock()));
        const std::int64_t before = countSamples();
        const SampleTimings part = kernel().timeSamples(*geometry, batch, average.sums);
        finishSamples(batch);
        if (countSamples() == before)
            throw OpenMMException("cannot time samples: a position is not finite (NaN or infinite)");
        const double share = static_cast<double>(batch) / count;
        timings = {timings.total + share * part.total, timings.binning + share * part.binning, part.evaluatedPairs,
                   part.memory};
        done += batch;
    }
    return timings;
}

std::int64_t MapCollector::roomInBlock() const {
    if (settings.samplesPerBlock == 0)
        return std::numeric_limits<std::int64_t>::max();
    return settings.samplesPerBlock - samplesInBlock;
}

void MapCollector::finishSamples(int count) {
    if (count > 0) {
        needsConvolution = plan && plan->mesh && !plan->convolvesEachSample();
        needsCollection = true;
        samplesInBlock += count;
    }
    if (roomInBlock() > 0)
        return;
    countSamples();
    samplesInBlock = average.numLooseSamples(settings.samplesPerBlock);
    if (roomInBlock() <= 0) {
        collect().endBlock(settings.samplesPerBlock);
        samplesInBlock = 0;
    }
}

void MapCollector::convolve() {
    if (needsConvolution)
        kernel().convolve(average.sums);
    needsConvolution = false;
}

std::int64_t MapCollector::countSamples() {
    if (needsCollection)
        kernel().count(average.sums);
    return average.sums.numSamples;
}

Average& MapCollector::collect() {
    convolve();
    if (needsCollection)
        kernel().collect(average.sums);
    needsCollection = false;
    return average;
}

void MapCollector::replaceAverage(Average replacement) {
    average = std::move(replacement);
    plan.reset();
    boxChanges = needsConvolution = needsCollection = false;
    samplesInBlock = average.numLooseSamples(settings.samplesPerBlock);
    largestNetCharge = average.sums.numSamples > 0 ? netCharge(charges) : 0;
}

PotentialMap MapCollector::getMap() {
    collect();
    if (average.sums.numSamples == 0 || !average.layout)
        throw OpenMMException(explainNoSamples("the map", average.sums.numSkipped));
    const SampleGeometry geometry = average.layout->geometryIn(average.meanBox());
    PotentialMap map;
    map.grid = geometry.grid;
    reserveLargePages(map.values, average.sums.potential.size());
    average.computeMean(settings.samplesPerBlock, map.values);
    map.numSamples = average.sums.numSamples;
    map.numSkipped = average.sums.numSkipped;
    map.isCell = average.layout->isCell;
    if (periodic)
        map.box = geometry.box;
    if (settings.centers())
        map.centeringTarget = geometry.target;
    map.blocks = average.blocks;
    map.settings = describeMap(settings);
    map.warnings = commonWarnings(map.numSamples, map.numSkipped);
    if (hasImplicitSolvent(context.getSystem()))
        map.warnings.emplace_back(
            "the System has an implicit solvent, but the map applies no dielectric or salt screening: it is the "
            "potential of the charges in vacuum");
    if (settings.isFullRange() && periodic && std::abs(largestNetCharge) > NegligibleCharge)
        map.warnings.push_back(text("the sources have a net charge of ", largestNetCharge,
                                    " e; the periodic potential includes a uniform background that cancels it"));
    return map;
}

}  // namespace PotMap
