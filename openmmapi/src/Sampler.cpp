#include "Sampler.h"

#include <algorithm>
#include <limits>

#include "openmm/OpenMMException.h"
#include "potmap/core/Text.h"
#include "potmap/internal/ContextState.h"

namespace PotMap {
namespace {

using OpenMM::OpenMMException;
using OpenMM::Platform;

/** Rounding errors come near the tolerance below these. */
constexpr double LeastSingleTolerance = 1e-4;
constexpr double LeastDoubleTolerance = 1e-6;

/** Limits on the periodic images within reach of the grid: of one source, and of all. */
constexpr double MaxImagesPerSource = 1e6;
constexpr double MaxImages = 1e9;

constexpr Box UnitBox{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

/** The Context's own kernel, or else the best one that computes on the host. */
OpenMM::Kernel createKernel(OpenMM::ContextImpl& context) {
    std::vector<const Platform*> candidates{&context.getPlatform()};
    for (const char* name : {"CPU", "Reference"})
        for (int i = 0; i < Platform::getNumPlatforms(); i++)
            if (Platform::getPlatform(i).getName() == name)
                candidates.push_back(&Platform::getPlatform(i));
    for (const Platform* platform : candidates)
        if (platform->supportsKernels({SampleKernel::Name()})) {
            OpenMM::Kernel kernel = platform->createKernel(SampleKernel::Name(), context);
            if (kernel.getAs<SampleKernel>().canRun())
                return kernel;
        }
    throw OpenMMException(
        "no kernel for CutoffPotentialMap is loaded; load libOpenMMPotMapReference and the library for your platform "
        "with Platform::loadPluginLibrary or loadPluginsFromDirectory");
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

Sampler::Sampler(OpenMM::ContextImpl& context, Settings settings, Charges charges, bool periodic)
    : context(context),
      settings(std::move(settings)),
      charges(std::move(charges)),
      periodic(periodic),
      handle(createKernel(context)) {
    const double least = kernel().usesDoublePrecision() ? LeastDoubleTolerance : LeastSingleTolerance;
    if (this->settings.usesMesh() && this->settings.errorTolerance < least)
        throw OpenMMException(
            text("an error tolerance of ", this->settings.errorTolerance, " cannot be met: ", getBackend(), " allows ",
                 least, " here. Raise it with setErrorTolerance",
                 least > LeastDoubleTolerance ? ", or use double precision or the Reference platform" : "",
                 this->settings.fullRange ? "" : ", or use Direct"));
}

Box Sampler::currentBox() {
    return periodic ? readBox(context) : UnitBox;
}

const GridLayout* Sampler::findLayout(const Box& box) {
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

Grid Sampler::defineGrid() {
    const GridLayout* layout = findLayout(currentBox());
    if (layout == nullptr)
        throw OpenMMException("cannot choose the grid: a position or the box is not finite (NaN or infinite)");
    return layout->first.grid;
}

void Sampler::checkBox(const Box& box) const {
    const double halfBox = std::min({box[0][0], box[1][1], box[2][2]}) / 2;
    if (periodic && fit && fit->longestEdge >= halfBox)
        throw OpenMMException(text("setAlignment: the reference positions of the fit particles have a gap of ",
                                   fit->longestEdge, " nm, which is over half the box (", halfBox,
                                   " nm), so their periodic images cannot be told apart; give a reference that is in "
                                   "one piece, or fit more particles"));
}

void Sampler::configure(const GridLayout& layout, const SampleGeometry& geometry) {
    SamplePlan next;
    next.geometry = geometry;
    next.periodic = periodic;
    next.kernel = {settings.fullRange ? 0 : settings.cutoff, settings.smearing};
    next.exclusionRadius = settings.exclusionRadius;
    next.fit = fit.value_or(FitPlan());
    if (settings.usesMesh()) {
        GridLayout current = layout;
        current.first = geometry;
        next.mesh = planMesh({next.kernel, settings.errorTolerance, current,
                              periodic ? std::optional(geometry.box) : std::nullopt, next.fit.rotates(),
                              std::max(1, charges.numCharged()), boxChanges});
    }
    checkImages(next, geometry, charges.values().size());
    collect();
    plan.reset();
    kernelHasCharges = false;
    kernel().configure(next);
    plan = std::move(next);
}

std::optional<SampleGeometry> Sampler::prepareSample() {
    const Box box = currentBox();
    const GridLayout* layout = findLayout(box);
    if (layout == nullptr)
        return std::nullopt;
    const SampleGeometry geometry = layout->geometryIn(box);
    if (!fit)
        fit = planFit(settings);
    checkBox(box);
    if (charges.update(context))
        kernelHasCharges = false;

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
    if (!kernelHasCharges) {
        kernel().setCharges(charges.values());
        kernelHasCharges = true;
        largestNetCharge = std::abs(charges.net()) > std::abs(largestNetCharge) ? charges.net() : largestNetCharge;
    }
    finishSamples(0);  // In case the last block could not be closed.
    return geometry;
}

bool Sampler::addSample(bool report) {
    const std::optional<SampleGeometry> geometry = prepareSample();
    if (!geometry) {
        average.sums.numSkipped++;
        return false;
    }
    const bool added = kernel().addSample(*geometry, report, average.sums);
    finishSamples(1);
    return added;
}

SampleTimings Sampler::timeSamples(int count) {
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

std::int64_t Sampler::roomInBlock() const {
    if (settings.samplesPerBlock == 0)
        return std::numeric_limits<std::int64_t>::max();
    return settings.samplesPerBlock - samplesInBlock;
}

void Sampler::finishSamples(int count) {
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

void Sampler::convolve() {
    if (needsConvolution)
        kernel().convolve(average.sums);
    needsConvolution = false;
}

std::int64_t Sampler::countSamples() {
    if (needsCollection)
        kernel().count(average.sums);
    return average.sums.numSamples;
}

Average& Sampler::collect() {
    convolve();
    if (needsCollection)
        kernel().collect(average.sums);
    needsCollection = false;
    return average;
}

void Sampler::replaceAverage(Average replacement) {
    average = std::move(replacement);
    plan.reset();
    boxChanges = needsConvolution = needsCollection = false;
    samplesInBlock = average.numLooseSamples(settings.samplesPerBlock);
    largestNetCharge = average.sums.numSamples > 0 ? charges.net() : 0;
}

void Sampler::setCharges(Charges replacement) {
    charges = std::move(replacement);
    kernelHasCharges = false;
}

}  // namespace PotMap
