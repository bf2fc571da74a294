#include "map/MapCollector.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "map/GroupPlanes.h"
#include "openmm/OpenMMException.h"
#include "potmap/core/Text.h"
#include "potmap/core/settings/SettingTable.h"
#include "potmap/internal/ContextState.h"
#include "system/SystemSurvey.h"

namespace PotMap {
namespace {

using OpenMM::OpenMMException;

constexpr const char* CannotTime = "cannot time samples: a position or the box is not finite (NaN or infinite)";

/** Rounding errors come near the tolerance below these. */
constexpr double LeastSingleTolerance = 1e-4;
constexpr double LeastDoubleTolerance = 1e-6;

/** Force fields round their charges, which leaves a neutral System a little charged (e). */
constexpr double NegligibleCharge = 5e-3;

/** The unit of weight stays while weights are within this factor of it. */
constexpr double WeightRange = 1 << 20;
/** In that unit, a smaller weight changes no sum, and would be subnormal in single precision. */
constexpr double NegligibleWeight = 1e-24;

/** Fixed blocks whose weights amount to fewer than this, and to under 3/4 of their number, give no true error. */
constexpr double EnoughEffectiveBlocks = 10;

/** What the state of a study holds if its report adds the potential of the applied field. */
constexpr const char* NeedsUniformField = R"("needs_uniform_field":true)";

/** Solved charges count by their parameters, on which replicas agree. */
std::array<double, 4> signatureOf(const Charges& all, const std::vector<int>& sources) {
    const SolvedSources* solver = all.solver();
    const std::vector<double>& charges = solver != nullptr ? solver->fixedCharges : all.values();
    std::array<double, 4> signature{static_cast<double>(charges.size()), 0, 0, 0};
    for (const int i : sources.empty() ? allIndices(charges.size()) : sources) {
        signature[1] += charges[i];
        signature[2] += charges[i] * charges[i];
        signature[3] += (charges[i] + (solver != nullptr ? solver->traits[i] : 0)) *
                        (static_cast<double>(scramble(i + 1)) * 0x1p-63 - 1);
    }
    return signature;
}

double netChargeOf(const std::vector<double>& charges, const std::vector<int>& sources) {
    double sum = 0;
    for (const int i : sources.empty() ? allIndices(charges.size()) : sources)
        sum += charges[i];
    return sum;
}

void checkSolvedSources(const SolvedSources& sources, const Settings& settings) {
    if (settings.poisson)
        throw OpenMMException("setPoissonBoltzmann needs fixed point charges, which the System's " + sources.name +
                              " does not have; give some with setCharges, or map its own sources with FullRange");
    if (!settings.isFullRange())
        throw OpenMMException("the sources of the System's " + sources.name +
                              " can only be mapped with FullRange; call setRange. With setCharges, ShortRange maps "
                              "fixed charges, which are only a part");
    if (sources.hasMoments && settings.averagesPlanes() && settings.smearing < NarrowestLineCharge)
        throw OpenMMException(
            text("setPlaneAverage: a quadrupole of the ", sources.name,
                 " counts only in its own plane, which a grid misses; call setSmearing with at least ",
                 NarrowestLineCharge, " nm, and better with the grid's spacing"));
}

/** A number density counts an atom once, and not its Drude particle and virtual sites too. */
std::vector<Channel> channelsIn(const OpenMM::System& system, Settings settings) {
    if (settings.hasGroupPlanes())
        settings.groups.clear();
    std::vector<Channel> channels = listChannels(settings, system.getNumParticles());
    const std::vector<int> hosts = settings.hasDensities() ? findHosts(system) : std::vector<int>();
    for (Channel& channel : channels) {
        if (channel.quantity != Settings::NumberDensity)
            continue;
        const std::vector<int> all = std::exchange(channel.particles, {});
        for (const int i : all)
            if (hosts[i] == i || !std::binary_search(all.begin(), all.end(), hosts[i]))
                channel.particles.push_back(i);
    }
    return channels;
}

std::string describeChannel(const Channel& channel, const Settings& settings) {
    const char* name = channel.quantity == Settings::Potential       ? "potential"
                       : channel.quantity == Settings::ChargeDensity ? "charge density"
                                                                     : "number density";
    return text("the ", name, channel.group < 0 ? "" : " of the group \"" + settings.groups[channel.group].name + "\"");
}

}  // namespace

MapCollector::MapCollector(OpenMM::ContextImpl& context, Settings given)
    : Collector(context, given, given.usedParticles()),
      settings(std::move(given)),
      channels(channelsIn(context.getSystem(), settings)),
      handle(createSamplingKernel(SampleKernel::Name(), context, charges.hasMoments())),
      planner(settings, channels),
      hasSums(std::any_of(channels.begin(), channels.end(), [](const Channel& c) { return !c.particles.empty(); })),
      average(settings, channels),
      keeper(kernel(), poisson, average) {
    settings.range = settings.isFullRange() ? Settings::FullRange : Settings::ShortRange;
    settings.boundary = periodic ? Settings::Periodic : Settings::Open;
    settings.algorithm = settings.usesMesh() ? Settings::Mesh : Settings::Direct;
    if (const SolvedSources* solver = charges.solver())
        checkSolvedSources(*solver, settings);
    if (settings.poisson)
        poisson.emplace(context, settings, channels);
    if (settings.isFullRange() && settings.hasCoulombSum())
        requireMedium("a FullRange map");
    if (!appliedField.isUniform() && settings.studyState.find(NeedsUniformField) != std::string::npos)
        throw OpenMMException(
            "a CustomExternalForce applies a field that varies in space or acts on only some of the charges, so the "
            "study cannot add its potential; give a uniform one with setAppliedField, or (0, 0, 0) to leave it out");
    if (settings.averagesPlanes() && !periodic)
        throw OpenMMException(
            "setPlaneAverage needs a periodic boundary, since an open plane has no mean; take a profile of the whole "
            "map instead");
    const double least = kernel().usesDoublePrecision() && !poisson ? LeastDoubleTolerance : LeastSingleTolerance;
    if (settings.usesTolerance() && settings.errorTolerance < least)
        throw OpenMMException(text(
            "an error tolerance of ", settings.errorTolerance, " cannot be met: ", kernel().getBackend(), " allows ",
            least, " here. Raise it with setErrorTolerance",
            least > LeastDoubleTolerance && !poisson ? ", or use double precision or the Reference platform" : "",
            settings.isFullRange() || settings.hasDensities() || settings.averagesPlanes() ? "" : ", or use Direct"));
    if (settings.hasGroupPlanes())
        planes = std::make_unique<MapCollector>(context, settingsOfPlanes(settings));
}

Description MapCollector::describe() const {
    return describeRun(settings);
}

bool MapCollector::chooseFrame(const Box& box) {
    if (!std::all_of(box.begin(), box.end(), isFinite))
        return false;
    if (average.layout && average.fit)
        return true;
    std::vector<Vector3> positions;
    if (!readPositions(context, positions))
        return false;
    const bool needsBonds = periodic && (settings.aligns() || settings.centers() || poisson);
    const std::vector<Edge> bonds = needsBonds ? readBonds(context) : std::vector<Edge>();
    const FirstSample sample{positions, context.getMolecules(), bonds, box, periodic};
    FitPlan fit = planFit(settings, sample);
    if (!average.layout) {
        const GridLayout layout = chooseLayout(settings, sample, fit);
        const std::size_t numPoints = layout.first.grid.numPoints();
        requireHostMemory(average.bytesPerValue() * static_cast<double>(numPoints * channels.size()));
        average.sums.values.resize(channels.size());
        for (std::vector<double>& values : average.sums.values)
            values = largeArray<double>(numPoints);
        average.layout = layout;
    }
    average.fit = std::move(fit);
    return true;
}

Grid MapCollector::defineGrid() {
    if (!chooseFrame(currentBox()))
        throw OpenMMException("cannot choose the grid: a position or the box is not finite (NaN or infinite)");
    if (planes)
        planes->defineGrid();
    return average.layout->first.grid;
}

std::optional<MapCollector::Prepared> MapCollector::prepareSample() {
    const Box box = currentBox();
    if (!chooseFrame(box))
        return std::nullopt;
    keeper.endFullBlock();  // In case the last one could not be ended.
    Prepared prepared{average.layout->geometryIn(box), std::nullopt};
    if (!charges.solve(context))
        return std::nullopt;
    if (hasSums && planner.needsPlan(prepared.geometry, kernel().boxSlack())) {
        std::vector<Vector3> positions;
        if (!readPositions(context, positions))
            return std::nullopt;
        keeper.collect();
        prepared.trial =
            planner.configure(kernel(), {*average.layout, *average.fit, prepared.geometry, positions, charges});
        if (const auto& trial = prepared.trial; trial && trial->error.relative > findings.meshError[0])
            findings.meshError = {trial->error.relative, trial->error.absolute * channels[trial->channel].scale,
                                  static_cast<double>(trial->channel)};
    }
    updateCharges();
    return prepared;
}

void MapCollector::updateCharges() {
    if (chargesVersion == charges.getVersion())
        return;
    if (hasSums) {
        kernel().setCharges(charges.values());
        kernel().setMoments(charges.moments());
    }
    chargesVersion = charges.getVersion();
    signature = signatureOf(charges, settings.sources);
    netCharge = netChargeOf(charges.values(), settings.sources);
}

MapCollector& MapCollector::updatedPlanes() {
    if (planes->charges.getVersion() != charges.getVersion())
        planes->charges = charges;
    return *planes;
}

std::optional<double> MapCollector::scaleWeight(double weight) {
    const double relative = weight / average.weightUnit;
    if (relative > WeightRange || (weight > 0 && relative < 1 / WeightRange && !keeper.blockHasWeight())) {
        // A sample that is then skipped must not make the others vanish.
        if (std::vector<Vector3> positions; !readPositions(context, positions))
            return std::nullopt;
        keeper.collect();
        average.changeWeightUnit(weight);
        return 1;
    }
    return relative < NegligibleWeight ? 0 : relative;
}

bool MapCollector::prepareSolution(const SampleGeometry& geometry, bool isManual) {
    poisson->beginSample(average.sums);
    if (!isManual && poisson->covers(context.getStepCount(), charges))
        return true;
    keeper.count();
    return poisson->solve(average, geometry, charges);
}

bool MapCollector::addToSums(const Prepared& prepared, double weight, bool report) {
    if (!hasSums) {
        const PoissonChannels::Frame& frame = poisson->getFrame();
        average.sums.tally.addSample(prepared.geometry.box, weight, frame.isDoubtful, frame.hash);
    } else if (const auto& trial = prepared.trial) {
        average.sums.tally.add(trial->sample.tally, weight);
        average.fit->offsets = trial->sample.fitOffsets;
        for (std::size_t c = 0; c < channels.size(); c++)
            for (std::size_t i = 0; i < average.sums.values[c].size(); i++)
                average.sums.values[c][i] += weight * trial->sample.values[c][i];
    } else {
        const bool added = kernel().addSample(prepared.geometry, weight, report, average.sums);
        keeper.expectSums();
        return added;
    }
    return true;
}

bool MapCollector::addPositions(const Vector3& field, bool report, double weight) {
    const std::optional<Prepared> prepared = prepareSample();
    if (planes)
        updatedPlanes().addPositions(field, false, weight);
    const std::optional<double> relative = prepared ? scaleWeight(weight) : std::nullopt;
    if (!relative || (poisson && !prepareSolution(prepared->geometry, report))) {
        average.sums.tally.numSkipped++;
        return false;
    }
    const bool added = addToSums(*prepared, *relative, report);
    finishSamples(1, added ? weight : 0);
    return added;
}

void MapCollector::noteJump() {
    if (poisson)
        poisson->expire();
}

/** The host waits for each solve, so its own clock tells the time. */
SampleTimings MapCollector::timeSolves(int count) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; i++)
        if (!addPositions({}, true, 1))
            throw OpenMMException(CannotTime);
    SampleTimings timings;
    timings.total = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / count;
    timings.memory = static_cast<std::int64_t>(poisson->memory());
    return timings;
}

SampleTimings MapCollector::timeSamples(int count) {
    defineGrid();
    charges.setParameters(context.getParameters());
    if (poisson)
        return timeSolves(count);
    SampleTimings timings;
    for (int done = 0; done < count;) {
        const std::optional<Prepared> prepared = prepareSample();
        const std::optional<double> relative = prepared ? scaleWeight(1) : std::nullopt;
        const int batch = static_cast<int>(std::min<std::int64_t>(count - done, keeper.roomInBlock()));
        const std::int64_t before = countSamples();
        SampleTimings part;
        if (relative) {
            part = kernel().timeSamples(prepared->geometry, batch, *relative, average.sums);
            keeper.expectSums();
        }
        if (countSamples() == before)
            throw OpenMMException(CannotTime);
        finishSamples(batch, batch);
        const double share = static_cast<double>(batch) / count;
        timings = {timings.total + share * part.total, timings.binning + share * part.binning, part.evaluatedPairs,
                   part.memory};
        done += batch;
    }
    if (planes)
        timings.total += updatedPlanes().timeSamples(count).total;
    return timings;
}

void MapCollector::finishSamples(int count, double weight) {
    if (weight > 0) {
        findings.weight += weight;
        for (std::size_t i = 0; i < signature.size(); i++)
            findings.signature[i] += weight / findings.weight * (signature[i] - findings.signature[i]);
        findings.netCharge = std::abs(netCharge) > std::abs(findings.netCharge) ? netCharge : findings.netCharge;
    }
    keeper.addSamples(count, weight > 0);
}

std::int64_t MapCollector::countSamples() {
    keeper.count();
    return average.sums.tally.numSamples;
}

double MapCollector::sumWeights() {
    keeper.collect();
    return average.weight().sum;
}

void MapCollector::loadPositions(const double* coordinates) {
    if (!kernel().loadPositions(coordinates))
        Collector::loadPositions(coordinates);
}

Record MapCollector::save() {
    keeper.collect();
    Record state = average.save();
    state.setRows("findings/charges", std::vector{findings.signature});
    state.set("findings/weight", findings.weight);
    state.set("findings/net_charge", findings.netCharge);
    state.setVector("findings/mesh_error", findings.meshError);
    if (planes)
        state.nest("planes/", planes->save());
    return state;
}

void MapCollector::restore(Record state) {
    const int numParticles = context.getSystem().getNumParticles();
    std::unique_ptr<MapCollector> restoredPlanes;
    if (planes) {
        restoredPlanes = std::make_unique<MapCollector>(context, planes->settings);
        restoredPlanes->restore(takeStateOfPlanes(state, settings, numParticles));
    }
    Average restored(settings, channels);
    restored.restore(state, numParticles);
    Findings found;
    if (state.has("findings/charges")) {
        std::copy_n(state.take<double>("findings/charges", 4).begin(), 4, found.signature.begin());
        found.weight = state.get<double>("findings/weight");
        found.netCharge = state.get<double>("findings/net_charge");
        found.meshError = state.getVector("findings/mesh_error");
        Record::require(found.meshError[2] >= 0 && found.meshError[2] < static_cast<double>(channels.size()),
                        "findings/mesh_error");
    } else if (restored.sums.tally.numSamples > 0) {
        // Version 1 only knows that the charges were these, apart from their offsets.
        charges.setParameters(context.getParameters());
        found.signature = signatureOf(charges, settings.sources);
        found.weight = restored.weight().sum;
        found.netCharge = found.signature[1];
    }
    reset();
    keeper.replace(std::move(restored));
    findings = found;
    planes = std::move(restoredPlanes);
}

void MapCollector::reset() {
    keeper.replace(Average(settings, channels));
    planner = MapPlanner(settings, channels);
    if (poisson)
        poisson.emplace(context, settings, channels);
    findings = {};
    if (planes)
        planes->reset();
}

std::vector<std::string> MapCollector::findWarnings() const {
    const Tally& tally = average.sums.tally;
    std::vector<std::string> warnings = commonWarnings(tally.numSamples, tally.numSkipped);
    if (hasImplicitSolvent(context.getSystem()) && !settings.hasMedium && !poisson)
        warnings.emplace_back(
            "the System has an implicit solvent, but the map applies no dielectric or salt screening: it is the "
            "potential of the charges in vacuum. setScreening gives a uniform medium");
    if (settings.isFullRange() && !poisson && periodic && settings.debyeLength == 0 &&
        std::abs(findings.netCharge) > NegligibleCharge)
        warnings.push_back(text("the sources have a net charge of ", findings.netCharge,
                                " e; the periodic potential includes a uniform background that cancels it"));
    if (findings.signature[2] == 0 && charges.solver() == nullptr && !(settings.hasDensities() && charges.areGiven()))
        warnings.emplace_back("no source has a charge, so the potential is 0 everywhere");
    if (const auto [relative, absolute, channel] = findings.meshError; relative > settings.errorTolerance) {
        const Channel& worst = channels[static_cast<std::size_t>(channel)];
        warnings.push_back(text("the mesh misses the error tolerance of ", settings.errorTolerance, ": one sample of ",
                                describeChannel(worst, settings), " was off by a relative ", relative, ", or ",
                                absolute, worst.quantity == Settings::Potential ? " kJ/mol/e" : " per cubic nm",
                                " a point, and no tighter plan helped. This happens where the values nearly vanish; "
                                "double precision may do better"));
    }
    if (average.fit)
        warnings.insert(warnings.end(), average.fit->warnings.begin(), average.fit->warnings.end());
    if (tally.numDoubtful > 0)
        warnings.push_back(
            text("in ", tally.numDoubtful, " of ", tally.numSamples, " samples ",
                 settings.aligns() ? "the fit particles had drifted so far apart that their periodic images could not "
                                     "be told apart; fit particles that stay together"
                                   : "the centroid of the centred group was ill-defined, since the group left no clear "
                                     "gap along a centred axis; centre on whole molecules that stay together, and a "
                                     "membrane along its normal alone"));
    const BlockStatistics& blocks = average.getStatistics()[0];
    const auto numBlocks = static_cast<double>(blocks.numBlocks);
    if (const double effective = numBlocks * numBlocks / blocks.squaredWeights;
        numBlocks > 1 && effective < std::min(EnoughEffectiveBlocks, 0.75 * numBlocks))
        warnings.push_back(text("the weights are so uneven that the ", numBlocks, " blocks count as ", effective,
                                ", so the errors may be too small"));
    return warnings;
}

PotentialMap MapCollector::getMap() {
    keeper.collect();
    const Tally& tally = average.sums.tally;
    if (tally.numSamples == 0 || !average.layout)
        throw OpenMMException(explainNoSamples("the map", tally.numSkipped));
    if (average.weight().sum == 0)
        throw OpenMMException(text("the map has no mean: all ", tally.numSamples, " samples have a weight of 0"));
    const SampleGeometry geometry = average.layout->geometryIn(average.meanBox());
    PotentialMap map;
    map.grid = map.groupGrid = geometry.grid;
    for (std::size_t c = 0; c < channels.size(); c++) {
        if (c > 0)
            map.groups.push_back({settings.groups[channels[c].group].name, channels[c].quantity, {}, {}});
        std::vector<double>& values = c == 0 ? map.values : map.groups.back().values;
        reserveLargePages(values, map.grid.numPoints());
        average.computeMean(c, values);
        (c == 0 ? map.blocks : map.groups.back().blocks) = average.getStatistics()[c];
    }
    map.blockMeans = average.getBlockMeans();
    map.numSamples = tally.numSamples;
    map.numSkipped = tally.numSkipped;
    map.weight = average.weight();
    map.isCell = average.layout->isCell;
    if (periodic)
        map.box = geometry.box;
    if (settings.centers())
        map.centeringTarget = geometry.target;
    if (findings.meshError[0] >= 0)
        map.meshError = findings.meshError[0];
    map.reference = average.fit ? average.fit->reference : settings.referencePositions;
    map.chargeSignature = findings.signature;
    map.frames = tally.frames;
    map.log = readLog();
    map.settings = describeMap(settings);
    map.warnings = findWarnings();
    if (planes)
        adoptGroups(map, updatedPlanes().getMap());
    return map;
}

}  // namespace PotMap
