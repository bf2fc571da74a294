#include "probes/ProbeCollector.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "potmap/internal/Errors.h"
#include "potmap/internal/Memory.h"
#include "system/SystemSurvey.h"

namespace PotMap {
namespace {

using OpenMM::OpenMMException;

/** Rounding errors come near the tolerance below these. */
constexpr double LeastSingleTolerance = 1e-5;
constexpr double LeastDoubleTolerance = 1e-10;

/** Reading or saving the series copies it several times. */
constexpr double SeriesShareOfMemory = 1.0 / 8;
/** The share of its rows that a series keeps when it reaches that default limit. */
constexpr double KeptOfFullSeries = 0.9;

/** Force fields round their charges, which leaves a neutral System a little charged (e). */
constexpr double NegligibleCharge = 5e-3;

/** The version of a checkpoint's fields. */
constexpr std::int64_t StateVersion = 1;

/** An atom's Drude particle and virtual sites are left out with it. */
ProbeLayout layOut(ProbeSettings settings, const OpenMM::System& system, bool hasAppliedField) {
    const std::vector<int> hosts = findHosts(system);
    std::multimap<int, int> extras;
    for (int i = 0; i < system.getNumParticles(); i++)
        if (hosts[i] != i)
            extras.emplace(hosts[i], i);
    for (Probe& probe : settings.probes) {
        std::vector<int> atoms = probe.excluded;
        atoms.insert(atoms.end(), probe.particles.begin(), probe.particles.end());
        for (const int atom : atoms)
            for (auto [extra, end] = extras.equal_range(atom); extra != end; ++extra)
                probe.excluded.push_back(extra->second);
    }
    return {settings, system.getNumParticles(), hasAppliedField};
}

}  // namespace

void requireProbeMemory(double bytes, double available, const std::string& place) {
    if (!(bytes <= available))
        throw OpenMMException(text("the probes would need ", memoryText(bytes), " of memory, but ", place, " has ",
                                   memoryText(available), "; use fewer probes, fewer groups or a larger tolerance"));
}

ProbeCollector::ProbeCollector(OpenMM::ContextImpl& context, ProbeSettings settings)
    : Collector(context, settings),
      settings(std::move(settings)),
      layout(layOut(this->settings, context.getSystem(), appliedField.exists())),
      handle(createSamplingKernel(ProbeKernel::Name(), context, charges.solver() != nullptr)),
      history(layout.rowLength()) {
    requireMedium("the probes");
    checkField();
    const double least = kernel().usesDoublePrecision() ? LeastDoubleTolerance : LeastSingleTolerance;
    if (periodic && this->settings.errorTolerance < least)
        throw OpenMMException(
            text("an error tolerance of ", this->settings.errorTolerance, " cannot be met: ", kernel().getBackend(),
                 " allows ", least, " here. Raise it with setErrorTolerance",
                 least > LeastDoubleTolerance ? ", or use double precision or the CPU platform" : ""));
}

Description ProbeCollector::describe() const {
    Description description = settings.describe(periodic);
    if (layout.appliedGroup >= 0)
        description["setAppliedField"] = "included";
    return description;
}

void ProbeCollector::checkField() {
    if (!appliedField.isUniform())
        throw OpenMMException(
            "a CustomExternalForce applies a field that varies in space or acts on only some of the charges, so its "
            "value at the probes is not known; give that with setAppliedField, or (0, 0, 0) to leave it out");
    if (!appliedField.exists() || layout.appliedGroup >= 0)
        return;
    if (countSamples() > 0)
        throw OpenMMException(
            "the System now applies a field, and the readings so far were taken without one; call resetReadings");
    reset();
}

void ProbeCollector::allocate() {
    if (batchSize > 0)
        return;
    // Also with a device, a checkpoint holds all the sums on the host.
    requireProbeMemory((ProbeKernel::NumBlocks + 2.0) * sizeof(double) * static_cast<double>(layout.numReadings()),
                       hostMemory(), "this machine");
    plan.reset();
    chargeVersion = 0;
    const int capacity = kernel().allocate(layout, periodic, settings.errorTolerance);
    for (std::size_t block = 0; block < restoredBlocks.size(); block++)
        kernel().setBlock(static_cast<int>(block), restoredBlocks[block]);
    restoredBlocks.clear();
    batchSize = capacity;
}

void ProbeCollector::prepareSample(const Box& box) {
    if (!plan || (periodic && !plan->fits(box))) {
        const double tolerance = settings.errorTolerance;
        const ProbePlan next =
            periodic ? ProbePlan::forBox(layout, box, tolerance, kernel().getCosts(tolerance)) : ProbePlan();
        plan.reset();
        kernel().setPlan(next);
        plan = next;
    }
    if (chargeVersion == charges.getVersion())
        return;
    std::vector<double> byRank;
    byRank.reserve(layout.particleOfRank.size());
    for (const int particle : layout.particleOfRank)
        byRank.push_back(charges.values()[particle]);
    if (const double net = std::accumulate(byRank.begin(), byRank.end(), 0.0);
        std::abs(net) > std::abs(largestNetCharge))
        largestNetCharge = net;
    const double scale = 1 / settings.dielectric;
    if (charges.solver() == nullptr) {
        for (double& charge : byRank)
            charge *= scale;
        kernel().setCharges(byRank);
    } else {
        std::vector<Multipole> sources;
        sources.reserve(byRank.size());
        for (const int particle : layout.particleOfRank)
            sources.push_back(charges.multipoleOf(particle).scaled(scale));
        kernel().setMultipoles(sources);
    }
    chargeVersion = charges.getVersion();
}

void ProbeCollector::makeRoomInSeries() {
    const auto rowBytes = static_cast<double>(sizeof(double) * layout.rowLength());
    const auto numRows = static_cast<double>(history.numRows() + sent.size() + pending.size());
    const double limit = settings.seriesLimit > 0 ? settings.seriesLimit : SeriesShareOfMemory * hostMemory();
    if ((numRows + 1) * rowBytes <= limit)
        return;
    if (settings.seriesLimit > 0)
        throw OpenMMException(
            text("the probes' series is full: it holds ", numRows, " samples of ", memoryText(rowBytes),
                 " each, and its limit is ", memoryText(limit), ". The sample at step ", context.getStepCount(),
                 " was left out; the earlier ones are intact. Keep less with setSeries, stream the series to a file "
                 "with FieldProbesReporter or discardSeries, or raise setSeriesLimit"));
    settle();
    history.discardRows(history.numSamples() - static_cast<std::int64_t>(KeptOfFullSeries * numRows));
    const std::string mishap =
        "the series reached its default limit, an eighth of the memory, so it holds only the latest samples; the "
        "means and their errors cover all. FieldProbesReporter streams the whole series to a file";
    if (std::find(mishaps.begin(), mishaps.end(), mishap) == mishaps.end())
        mishaps.push_back(mishap);
}

bool ProbeCollector::addPositions(const Vector3& field, bool report, double weight) {
    checkField();
    makeRoomInSeries();
    allocate();
    const Box box = currentBox();
    const bool isUsable = std::all_of(box.begin(), box.end(), isFinite) && charges.solve(context);
    if (!isUsable)
        settle();
    else if (pending.size() == batchSize)
        send();
    const std::int64_t attempt = history.numAttempts() + static_cast<std::int64_t>(sent.size() + pending.size());
    const std::int64_t length = ProbeHistory::blockLength(attempt);
    if (isUsable) {
        prepareSample(box);
        pending.reserve(batchSize);
        kernel().addSample({box, field, static_cast<int>(attempt / length), weight, report});
        pending.push_back({context.getStepCount(), weight});
    } else {
        history.addSkipped();
    }
    if (ProbeHistory::blockLength(attempt + 1) > length)
        kernel().mergeBlocks();
    if (!report || !isUsable)
        return isUsable;
    settle();
    return !history.wasSkipped(attempt);
}

void ProbeCollector::send() {
    receive();
    if (pending.empty())
        return;
    kernel().endBatch();
    sent.swap(pending);
}

void ProbeCollector::receive() {
    if (sent.empty())
        return;
    history.reserve(sent.size());
    history.add(sent, kernel().takeBatch());
    sent.clear();
}

void ProbeCollector::settle() {
    send();
    receive();
}

std::int64_t ProbeCollector::countSamples() {
    settle();
    return history.numSamples();
}

double ProbeCollector::sumWeights() {
    settle();
    return history.totalWeight();
}

std::vector<double> ProbeCollector::getBlock(int block) {
    return batchSize > 0 ? kernel().getBlock(block) : restoredBlocks[block];
}

Record ProbeCollector::save() {
    settle();
    Record state;
    state.setInteger("probes_version", StateVersion);
    state.set("net_charge", largestNetCharge);
    history.save(state);
    for (int block = 0; block < history.numUsedBlocks(); block++)
        state.set(text("block_sums/", block), getBlock(block));
    return state;
}

void ProbeCollector::restore(Record state) {
    if (state.getInteger("probes_version") != StateVersion)
        throw std::invalid_argument("it was written by a newer version of this plugin");
    ProbeHistory restored(layout.rowLength());
    restored.restore(state);
    std::vector<std::vector<double>> blocks(restored.numUsedBlocks());
    for (std::size_t block = 0; block < blocks.size(); block++)
        blocks[block] = state.take<double>(text("block_sums/", block), layout.numReadings());
    const double netCharge = state.get<double>("net_charge");
    clear();
    history = std::move(restored);
    restoredBlocks = std::move(blocks);
    largestNetCharge = netCharge;
}

void ProbeCollector::reset() {
    if (appliedField.exists() != (layout.appliedGroup >= 0))
        layout = layOut(settings, context.getSystem(), appliedField.exists());
    clear();
}

void ProbeCollector::clear() {
    history = ProbeHistory(layout.rowLength());
    pending.clear();
    sent.clear();
    batchSize = 0;
    restoredBlocks.clear();
    largestNetCharge = 0;
}

Record ProbeCollector::readSeries(std::int64_t first) {
    settle();
    Record record;
    writeProbes(settings.probes, record);
    record.setInteger("num_groups", settings.groups.empty() && layout.appliedGroup < 0 ? 0 : layout.numGroups);
    record.setInteger("applied_group", layout.appliedGroup);
    record.setInteger("num_values", layout.numValues);
    record.setInteger("series_kept", settings.series);
    history.writeRows(record, first);
    return record;
}

void ProbeCollector::discardSeries(std::int64_t end) {
    settle();
    history.discardRows(end);
}

Record ProbeCollector::read() {
    if (countSamples() == 0)
        throw OpenMMException(explainNoSamples("FieldProbes", history.numSkipped()));
    Record record = readSeries(0);
    history.writeWeights(record);
    const double weight = record.get<double>("weight");
    if (weight == 0)
        throw OpenMMException(text("the probes have no mean: all ", history.numSamples(), " samples have weight 0"));

    const auto& blockWeights = record.get<std::vector<double>>("block_weights");
    std::vector<double> mean(layout.numReadings());
    std::vector<float> blockMeans;
    reserveLargePages(blockMeans, blockWeights.size() * mean.size());
    for (std::size_t block = 0; block < static_cast<std::size_t>(history.numUsedBlocks()); block++) {
        const std::vector<double> sums = getBlock(static_cast<int>(block));
        for (std::size_t i = 0; i < mean.size(); i++)
            mean[i] += sums[i] / weight;
        for (std::size_t i = 0; block < blockWeights.size() && i < mean.size(); i++)
            blockMeans.push_back(blockWeights[block] > 0 ? static_cast<float>(sums[i] / blockWeights[block]) : 0);
    }
    const auto undefined = std::find_if(mean.begin(), mean.end(), [](double value) { return std::isnan(value); });
    const std::size_t undefinedProbe = (undefined - mean.begin()) / (mean.size() / layout.probes.size());
    record.set("mean", std::move(mean));
    record.set("block_means", std::move(blockMeans));

    std::vector<std::string> warnings = commonWarnings(history.numSamples(), history.numSkipped());
    if (periodic && std::abs(largestNetCharge) > NegligibleCharge)
        warnings.push_back(text("the sources have a net charge of ", largestNetCharge,
                                " e; the periodic potential includes a uniform background that cancels it"));
    if (undefinedProbe < layout.probes.size())
        warnings.push_back(text("the mean of probe ", undefinedProbe,
                                " holds NaN; a bond has no direction in a sample where its two particles coincide"));
    record.set("warnings", std::move(warnings));
    readLog().write(record);
    record.set("metadata", settings.metadata);
    record.set("study", settings.studyState);
    for (const auto& [setter, value] : describe())
        record.set("text/" + setter, value);
    if (plan)
        record.set("algorithm", std::string(plan->mesh && charges.solver() == nullptr ? "mesh" : "pairs"));
    return record;
}

}  // namespace PotMap
