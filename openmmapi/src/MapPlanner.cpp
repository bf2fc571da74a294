#include "MapPlanner.h"

#include <algorithm>

#include "openmm/OpenMMException.h"
#include "potmap/core/Text.h"

namespace PotMap {
namespace {

using OpenMM::OpenMMException;

/** Limits on the periodic images within reach of the grid: of one source, and of all. */
constexpr double MaxImagesPerSource = 1e6;
constexpr double MaxImages = 1e9;

/** A mesh is wasteful once a box vector has shrunk to this share. */
constexpr double MaxBoxShrinkage = 0.8;
/** A plan is made anew if boxes last this many times longer or shorter than it took them to. */
constexpr double MaxMisjudgement = 3;

// In units of the tolerance.
/** A measured error up to this passes. The rest covers the scatter of the measurement, and later samples. */
constexpr double Passing = 0.85;
/** A tighter plan aims for this error, and is made for no less than the next. */
constexpr double Aim = 0.5;
constexpr double Tightest = 1e-3;
constexpr int MaxAttempts = 4;
/** A tighter plan may have this many times the nodes of the first, or else the next number of them. */
constexpr double MaxGrowth = 16;
constexpr double HarmlessNodes = 1e7;

// In units of what one source gives.
/** Errors below these are rounding, which no plan removes. */
constexpr double SingleRounding = 1e-7;
constexpr double DoubleRounding = 1e-12;
/** An error above this is nonsense, if it is also above the next share of the values and twice the tolerance. */
constexpr double NonsenseBesideOneSource = 1e-3;
constexpr double NonsenseShare = 0.05;

bool hasOutgrown(const Box& planned, const Box& box) {
    for (int k = 0; k < 3; k++)
        if (length(box[k]) > MaxBoxGrowth * length(planned[k]) || length(box[k]) < MaxBoxShrinkage * length(planned[k]))
            return true;
    return false;
}

double countNodes(const SamplePlan& plan) {
    double count = 0;
    for (const SumPlan& sum : plan.sums)
        for (std::size_t i = 0; sum.mesh && i < sum.mesh->levels.size(); i++)
            count += static_cast<double>(sum.mesh->levels[i].numNodes());
    return count;
}

bool hasMesh(const SamplePlan& plan) {
    return std::any_of(plan.sums.begin(), plan.sums.end(), [](const SumPlan& sum) { return sum.mesh.has_value(); });
}

}  // namespace

void MapPlanner::checkGeometry(const SamplePlan& candidate, const SampleGeometry& geometry) const {
    candidate.fit.checkBox(geometry.box);
    if (settings->averagesPlanes())
        checkPlane(settings->planeAxis, geometry.box);
    for (const SumPlan& sum : candidate.sums) {
        const double images = sum.maxImages(geometry);
        if (!(images <= MaxImagesPerSource && images * static_cast<double>(sum.numSources()) <= MaxImages))
            throw OpenMMException(text("the grid and the cutoff reach up to ", images, " periodic images of each of ",
                                       sum.numSources(), " particles, and the limits are ", MaxImagesPerSource,
                                       " each and ", MaxImages,
                                       " in all; use a smaller cutoff or grid, or check the box"));
    }
}

bool MapPlanner::needsPlan(const SampleGeometry& geometry, double boxSlack) {
    if (!plan)
        return true;
    numSamples++;
    if (geometry.box == latestBox)
        return false;
    checkGeometry(*plan, geometry);
    latestBox = geometry.box;
    const auto& sums = plan->sums;
    if (std::none_of(sums.begin(), sums.end(), [](const SumPlan& sum) { return sum.hasCellMesh(); }))
        return false;
    bool isMisjudged = false;
    const bool isShared = isWithin(boxSlack, sharedBox, geometry.box);
    sharedBox = isShared ? sharedBox : geometry.box;
    if (!isShared && ++numChanges == changesAtNextLook) {
        changesAtNextLook *= 8;
        const double seen = std::min(numSamples / numChanges, SamplesPerRead);
        isMisjudged = hasMesh(*plan) && !plan->fit.rotates() &&
                      std::max(seen / samplesPerBox, samplesPerBox / seen) > MaxMisjudgement;
        samplesPerBox = isMisjudged ? seen : samplesPerBox;
    }
    if (isMisjudged || hasOutgrown(sums[0].geometry.box, geometry.box))
        plan.reset();
    return !plan;
}

SamplePlan MapPlanner::makePlan(const Occasion& occasion, const std::vector<double>& shares) const {
    const bool periodic = settings->boundary == Settings::Periodic;
    const SampleGeometry& geometry = occasion.geometry;
    SamplePlan candidate{periodic, occasion.fit, {}};
    for (std::size_t pass = 0; pass < passes.size(); pass++) {
        const int quantity = (*channels)[passes[pass][0]].quantity;
        const bool isPotential = quantity == Settings::Potential;
        const double tolerance = shares[pass] * settings->errorTolerance;
        SumPlan& sum = candidate.sums.emplace_back();
        int numSources = 0;
        sum.countsParticles = quantity == Settings::NumberDensity;
        for (const int channel : passes[pass]) {
            sum.layers.push_back({channel, (*channels)[channel].particles});
            for (const int i : sum.layers.back().particles)
                numSources += sum.countsParticles || occasion.charges.values()[i] != 0 ? 1 : 0;
        }
        sum.kernel = isPotential ? PairKernel{settings->isFullRange() ? 0 : settings->cutoff, settings->smearing,
                                              settings->debyeLength > 0 ? 1 / settings->debyeLength : 0}
                                 : densityKernel(settings->smearing, tolerance);
        sum.exclusionRadius = isPotential ? settings->exclusionRadius : 0;
        sum.geometry = geometry;
        sum.periodic = periodic;
        sum.rotates = occasion.fit.rotates();
        if (settings->averagesPlanes()) {
            sum.line = planLine(sum.kernel, tolerance, settings->planeAxis, geometry.box);
        } else if (settings->usesMesh() || !isPotential) {
            GridLayout current = occasion.layout;
            current.first = geometry;
            sum.mesh = planMesh({sum.kernel, tolerance, current, periodic ? std::optional(geometry.box) : std::nullopt,
                                 sum.rotates, std::max(1, numSources), static_cast<int>(sum.layers.size()),
                                 samplesPerBox, !sum.countsParticles});
            // Where a plan had to be tightened, the splines' errors are out of proportion to the values.
            if (sum.hasCellMesh() && occasion.layout.isCell && !sum.rotates)
                sum.sharing = {tolerance, shares[pass] < 1 ? sum.mesh->order : std::max(4, sum.mesh->order - 2)};
        }
    }
    checkGeometry(candidate, geometry);
    return candidate;
}

MapPlanner::Trial MapPlanner::tryPlan(SampleKernel& kernel, const SamplePlan& candidate, const Occasion& occasion,
                                      std::vector<double>& errors) const {
    const Grid& grid = occasion.geometry.grid;
    Trial trial;
    for (std::size_t c = 0; c < channels->size(); c++)
        trial.sample.values.push_back(largeArray<double>(grid.numPoints()));
    kernel.configure(candidate);
    kernel.setCharges(occasion.charges.values());
    kernel.addSample(occasion.geometry, 1, true, trial.sample);
    kernel.collect(trial.sample);

    Scene scene{fixedFrame(occasion.geometry.box, grid.origin), candidate.periodic, {}};
    FitPlan(occasion.fit).fit(scene.frame, occasion.positions, occasion.geometry.target);
    const double rounding = kernel.usesDoublePrecision() ? DoubleRounding : SingleRounding;
    const auto check = [&](std::size_t pass, int channel) {
        const SumPlan& sum = candidate.sums[pass];
        const std::vector<int>& parts = (*channels)[channel].parts;
        std::vector<double> joined = parts.empty() ? std::vector<double>() : trial.sample.values[channel];
        const auto addSources = [&](int from) {
            for (const int i : (*channels)[from].particles)
                if (const double strength = sum.countsParticles ? 1 : occasion.charges.values()[i]; strength != 0)
                    toGridFrame(&scene.frame, occasion.positions[i].data(),
                                scene.sources.emplace_back(Source{{}, strength}).position.data());
        };
        scene.sources.clear();
        addSources(channel);
        for (const int part : parts) {
            addSources(part);
            std::transform(joined.begin(), joined.end(), trial.sample.values[part].begin(), joined.begin(),
                           std::plus());
        }
        const MeshError error = measureError(
            sum.kernel, scene, grid, parts.empty() ? trial.sample.values[channel] : joined, settings->errorTolerance);
        if (error.besideOneSource > rounding)
            errors[pass] = std::max(errors[pass], error.relative);
        if (error.relative > trial.error.relative) {
            trial.error = error;
            trial.channel = channel;
        }
    };
    errors.assign(passes.size(), 0);
    for (std::size_t pass = 0; pass < passes.size(); pass++) {
        if (!candidate.sums[pass].mesh)
            continue;
        // The first pass has the total's parts, even if no particle is left for the total itself.
        if (pass == 0 && passes[0][0] != 0)
            check(0, 0);
        for (const int channel : passes[pass])
            check(pass, channel);
    }
    return trial;
}

std::optional<MapPlanner::Trial> MapPlanner::configure(SampleKernel& kernel, const Occasion& occasion) {
    plan.reset();
    if (passes.empty()) {
        passes = packChannels(*channels, static_cast<int>(occasion.positions.size()), !settings->usesMesh());
        tightness.assign(passes.size(), 1);
    }
    latestBox = sharedBox = occasion.geometry.box;
    SamplePlan best = makePlan(occasion, tightness);
    if (!hasMesh(best)) {
        kernel.configure(best);
        kernel.setCharges(occasion.charges.values());
        plan = std::move(best);
        return std::nullopt;
    }

    const double tolerance = settings->errorTolerance;
    const double mostNodes = std::max(MaxGrowth * countNodes(best), HarmlessNodes);
    std::vector<double> errors;
    Trial bestTrial = tryPlan(kernel, best, occasion, errors);
    bool isConfigured = true;
    std::vector<double> shares = tightness;
    for (int attempt = 1; attempt < MaxAttempts; attempt++) {
        const std::vector<double> before = shares;
        for (std::size_t pass = 0; pass < passes.size(); pass++)
            if (errors[pass] > Passing * tolerance)
                shares[pass] = std::max(Tightest, shares[pass] * Aim * tolerance / errors[pass]);
        if (shares == before)
            break;
        try {
            SamplePlan candidate = makePlan(occasion, shares);
            if (countNodes(candidate) > mostNodes)
                break;
            isConfigured = false;
            Trial trial = tryPlan(kernel, candidate, occasion, errors);
            // One channel that cannot be helped must not keep the others from a tighter plan.
            if (trial.error.relative > std::max(tolerance, 1.5 * bestTrial.error.relative))
                continue;
            best = std::move(candidate);
            bestTrial = std::move(trial);
            tightness = shares;
            isConfigured = true;
        } catch (const std::exception&) {  // No tighter plan exists, or fits in memory. The error is reported.
            break;
        }
    }
    if (const MeshError& error = bestTrial.error;
        error.relative > std::max(NonsenseShare, 2 * tolerance) && error.besideOneSource > NonsenseBesideOneSource)
        throw OpenMMException(text("the mesh on ", kernel.getBackend(), " is off the exact sum by a relative ",
                                   error.relative, ", for an error tolerance of ", tolerance,
                                   ", and no tighter plan helps. The device's Fourier transform may be faulty; use "
                                   "another precision or platform, or Direct"));
    if (!isConfigured) {
        kernel.configure(best);
        kernel.setCharges(occasion.charges.values());
    }
    plan = std::move(best);
    return bestTrial;
}

}  // namespace PotMap
