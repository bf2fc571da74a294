#include "map/MapPlanner.h"

#include <algorithm>
#include <map>

#include "openmm/OpenMMException.h"
#include "potmap/core/Text.h"
#include "potmap/core/multipoles/MultipolePlan.h"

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

void install(SampleKernel& kernel, const SamplePlan& plan, const Charges& charges) {
    kernel.configure(plan);
    kernel.setCharges(charges.values());
    kernel.setMoments(charges.moments());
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

PairKernel MapPlanner::kernelOf(int quantity, double tolerance) const {
    if (quantity != Settings::Potential)
        return densityKernel(settings->smearing, tolerance);
    return {settings->isFullRange() ? 0 : settings->cutoff, settings->smearing,
            settings->debyeLength > 0 ? 1 / settings->debyeLength : 0};
}

bool MapPlanner::usesMesh(int quantity) const {
    return !settings->averagesPlanes() && (settings->usesMesh() || quantity != Settings::Potential);
}

std::vector<SumPlan> MapPlanner::makeSums(const Occasion& occasion, std::vector<SumPlan::Layer> layers, double width,
                                          double share) const {
    const SampleGeometry& geometry = occasion.geometry;
    const int quantity = (*channels)[layers[0].channel].quantity;
    const double tolerance = share * settings->errorTolerance;
    const PairKernel narrow = kernelOf(quantity, tolerance);
    SumPlan sum;
    sum.layers = std::move(layers);
    const bool counts = std::any_of(sum.layers.begin(), sum.layers.end(),
                                    [](const SumPlan::Layer& layer) { return layer.countsParticles; });
    sum.hasMoments = occasion.charges.hasMoments() && !counts;
    sum.kernel = narrow.widenedBy(width);
    sum.scale = narrow.peakOf(sum.kernel);
    sum.exclusionRadius = quantity == Settings::Potential ? settings->exclusionRadius : 0;
    sum.geometry = geometry;
    sum.periodic = settings->boundary == Settings::Periodic;
    sum.rotates = occasion.fit.rotates();
    if (settings->averagesPlanes())
        sum.line =
            (sum.hasMoments ? planMultipoleLine : planLine)(sum.kernel, tolerance, settings->planeAxis, geometry.box);
    if (!usesMesh(quantity))
        return {sum};

    int numSources = 0;
    for (const SumPlan::Layer& layer : sum.layers)
        for (const int i : layer.particles)
            numSources += layer.countsParticles || sum.hasMoments || occasion.charges.values()[i] != 0 ? 1 : 0;
    GridLayout current = occasion.layout;
    current.first = geometry;
    MeshRequest request{sum.kernel,
                        tolerance,
                        current,
                        sum.periodic ? std::optional(geometry.box) : std::nullopt,
                        sum.rotates,
                        std::max(1, numSources),
                        static_cast<int>(sum.layers.size()),
                        samplesPerBox,
                        !counts};
    request.mayMixOrders = mayMixOrders;
    std::vector<SumPlan> sums;
    for (MeshPlan& mesh : sum.hasMoments ? std::vector{planMultipoleMesh(request)} : planMeshes(request))
        sums.emplace_back(sum).mesh = std::move(mesh);
    if (sums[0].mesh && sums[0].hasCellMesh() && occasion.layout.isCell && !sum.rotates && !sum.hasMoments)
        sums[0].sharingTolerance = tolerance;
    return sums;
}

SamplePlan MapPlanner::makePlan(const Occasion& occasion, const std::vector<double>& shares) const {
    SamplePlan candidate{settings->boundary == Settings::Periodic, occasion.fit, {}};
    for (std::size_t pass = 0; pass < passes.size(); pass++) {
        // Gaussian charges of another width have another kernel, and so a sum of their own.
        std::map<double, std::vector<SumPlan::Layer>> byWidth;
        for (const int c : passes[pass]) {
            const Channel& channel = (*channels)[c];
            const bool counts = channel.quantity == Settings::NumberDensity;
            for (const int i : channel.particles) {
                auto& layers = byWidth[counts ? 0 : occasion.charges.widthOf(i)];
                if (layers.empty() || layers.back().channel != c)
                    layers.push_back({c, {}, counts});
                layers.back().particles.push_back(i);
            }
        }
        for (auto& [width, layers] : byWidth)
            for (SumPlan& sum : makeSums(occasion, std::move(layers), width, shares[pass]))
                candidate.sums.push_back(std::move(sum));
    }
    checkGeometry(candidate, occasion.geometry);
    return candidate;
}

MeshError MapPlanner::checkChannel(int channel, double share, const Occasion& occasion, Scene scene,
                                   const Sums& sample) const {
    const Channel& whole = (*channels)[channel];
    std::vector<int> particles = whole.particles;
    std::vector<double> joined = whole.parts.empty() ? std::vector<double>() : sample.values[channel];
    for (const int part : whole.parts) {
        particles.insert(particles.end(), (*channels)[part].particles.begin(), (*channels)[part].particles.end());
        std::transform(joined.begin(), joined.end(), sample.values[part].begin(), joined.begin(), std::plus());
    }
    const std::vector<double>& values = whole.parts.empty() ? sample.values[channel] : joined;
    const bool counts = whole.quantity == Settings::NumberDensity;
    const bool arePoints = counts || occasion.charges.solver() == nullptr;
    std::vector<Multipole> multipoles;
    for (const int i : particles) {
        Vector3 position;
        toGridFrame(&scene.frame, occasion.positions[i].data(), position.data());
        if (!arePoints) {
            Multipole& source = multipoles.emplace_back(occasion.charges.multipoleOf(i));
            source.position = position;
            source.moments = source.moments.transformed(scene.frame.rotation);
        } else if (const double strength = counts ? 1 : occasion.charges.values()[i]; strength != 0) {
            scene.sources.push_back({position, strength});
        }
    }
    const double tolerance = settings->errorTolerance;
    const PairKernel kernel = kernelOf(whole.quantity, share * tolerance);
    const Grid& grid = occasion.geometry.grid;
    return arePoints ? measureError(kernel, scene, grid, values, tolerance)
                     : measureError(kernel, scene, multipoles, grid, values, tolerance);
}

MapPlanner::Trial MapPlanner::tryPlan(SampleKernel& kernel, const SamplePlan& candidate, const Occasion& occasion,
                                      const std::vector<double>& shares, std::vector<double>& errors) const {
    const Grid& grid = occasion.geometry.grid;
    Trial trial;
    for (std::size_t c = 0; c < channels->size(); c++)
        trial.sample.values.push_back(largeArray<double>(grid.numPoints()));
    install(kernel, candidate, occasion.charges);
    kernel.addSample(occasion.geometry, 1, true, trial.sample);
    kernel.collect(trial.sample);

    Scene scene{fixedFrame(occasion.geometry.box, grid.origin), candidate.periodic, {}};
    FitPlan(occasion.fit).fit(scene.frame, occasion.positions, occasion.geometry.target);
    const double rounding = kernel.usesDoublePrecision() ? DoubleRounding : SingleRounding;
    const auto check = [&](std::size_t pass, int channel) {
        const MeshError error = checkChannel(channel, shares[pass], occasion, scene, trial.sample);
        if (error.besideOneSource > rounding)
            errors[pass] = std::max(errors[pass], error.relative);
        if (error.relative > trial.error.relative) {
            trial.error = error;
            trial.channel = channel;
        }
    };
    errors.assign(passes.size(), 0);
    for (std::size_t pass = 0; pass < passes.size(); pass++) {
        if (!usesMesh((*channels)[passes[pass][0]].quantity))
            continue;
        // The first pass has the total's parts, even if no particle is left for the total itself.
        if (pass == 0 && passes[0][0] != 0 && !(*channels)[0].parts.empty())
            check(0, 0);
        for (const int channel : passes[pass])
            check(pass, channel);
    }
    return trial;
}

std::optional<MapPlanner::Trial> MapPlanner::configure(SampleKernel& kernel, const Occasion& occasion) {
    plan.reset();
    if (passes.empty()) {
        const bool arePoints = occasion.charges.solver() == nullptr;
        passes = packChannels(*channels, static_cast<int>(occasion.positions.size()), !settings->usesMesh(),
                              arePoints && !settings->averagesPlanes());
        tightness.assign(passes.size(), 1);
    }
    mayMixOrders = kernel.mixesOrders();
    latestBox = sharedBox = occasion.geometry.box;
    SamplePlan best = makePlan(occasion, tightness);
    if (!hasMesh(best)) {
        install(kernel, best, occasion.charges);
        plan = std::move(best);
        return std::nullopt;
    }

    const double tolerance = settings->errorTolerance;
    const double mostNodes = std::max(MaxGrowth * countNodes(best), HarmlessNodes);
    std::vector<double> errors;
    Trial bestTrial = tryPlan(kernel, best, occasion, tightness, errors);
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
            Trial trial = tryPlan(kernel, candidate, occasion, shares, errors);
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
    if (!isConfigured)
        install(kernel, best, occasion.charges);
    plan = std::move(best);
    return bestTrial;
}

}  // namespace PotMap
