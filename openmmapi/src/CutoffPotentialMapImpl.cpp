#include "CutoffPotentialMapImpl.h"

#include "Checkpoint.h"
#include "SystemSurvey.h"
#include "openmm/OpenMMException.h"
#include "potmap/core/Text.h"

namespace PotMap {
namespace {

using OpenMM::OpenMMException;

/** Force fields round their charges, which leaves a neutral System a little charged (e). */
constexpr double NegligibleCharge = 5e-3;

std::string explainNoSamples(int interval, std::int64_t numSkipped) {
    if (numSkipped > 0)
        return text("the map has no samples: all ", numSkipped,
                    " were skipped because a position was not finite (NaN or infinite)");
    if (interval == 0)
        return "the map has no samples: the sample interval is 0, so call addSample first";
    return text("the map has no samples. Likely causes: fewer than ", interval,
                " steps (the sample interval) have run since it was created or reset; the Context was reinitialized "
                "without preserveState; a CustomIntegrator lacks addUpdateContextState; or the Force is inside a "
                "CustomCVForce or ATMForce. addSample takes a sample at once");
}

}  // namespace

CutoffPotentialMapImpl::CutoffPotentialMapImpl(const CutoffPotentialMap& owner, Settings settings,
                                               const std::shared_ptr<OrphanSlot>& orphans)
    : owner(&owner),
      settings(std::move(settings)),
      orphans(orphans),
      orphanGeneration(orphans->getGeneration()),
      rule(this->settings.sampleInterval) {}

CutoffPotentialMapImpl::~CutoffPotentialMapImpl() {
    const std::shared_ptr<OrphanSlot> slot = orphans.lock();
    if (!slot || !isInUse)
        return;
    try {
        if (const std::int64_t step = context->getStepCount(); step > 0)
            slot->put(
                {contextAddress, step, context->getTime(), describeForHeir(), rule, std::move(sampler->collect())});
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the device is lost, and its sums with it.
    }
}

void CutoffPotentialMapImpl::initialize(OpenMM::ContextImpl& newContext) {
    context = &newContext;
    contextAddress = &newContext.getOwner();
    // Throwing here would wipe the user's positions during reinitialize(), so errors wait for the first use.
    try {
        const OpenMM::System& system = newContext.getSystem();
        settings.validate(system.getNumParticles());
        systemWarnings = findWarnings(settings, system);
        sampler =
            std::make_unique<Sampler>(newContext, settings, Charges(settings, system), isPeriodic(settings, system));
    } catch (const std::exception&) {
        setupError = std::current_exception();
    }
}

Description CutoffPotentialMapImpl::describeForCheckpoint() const {
    Description description = describeRun(settings, sampler->isPeriodic());
    description["setCharges"] = sampler->getCharges().describe();
    return description;
}

Description CutoffPotentialMapImpl::describeForHeir() const {
    return settings.charges.empty() ? describeRun(settings, sampler->isPeriodic()) : describeForCheckpoint();
}

Sampler& CutoffPotentialMapImpl::getSampler() {
    if (setupError)
        std::rethrow_exception(setupError);
    if (!isInUse)
        adoptOrphan();
    isInUse = true;
    return *sampler;
}

void CutoffPotentialMapImpl::adoptOrphan() {
    const std::shared_ptr<OrphanSlot> slot = orphans.lock();
    std::optional<Orphan> orphan = slot ? slot->take(orphanGeneration, contextAddress) : std::nullopt;
    if (!orphan || orphan->step != context->getStepCount() || orphan->time != context->getTime())
        return;
    if (const std::string changes = listDifferences(orphan->settings, describeForHeir()); changes.empty()) {
        sampler->replaceAverage(std::move(orphan->average));
        rule = orphan->rule;
    } else if (orphan->average.sums.numSamples > 0) {
        mishap = "the average began anew when the Context was reinitialized, because settings changed: " + changes;
    }
}

Sampler& CutoffPotentialMapImpl::catchUp() {
    Sampler& ready = getSampler();
    if (rule.claim(context->getStepCount())) {
        try {
            reportingErrors([&] { return ready.addSample(false); });
        } catch (const OpenMMException& error) {
            // The earlier samples must stay readable.
            if (ready.countSamples() == 0)
                throw;
            mishap = text("the sample at step ", context->getStepCount(), " was left out: ", error.what());
        }
    }
    return ready;
}

void CutoffPotentialMapImpl::updateContextState(OpenMM::ContextImpl& /*context*/, bool& /*forcesInvalid*/) {
    const auto lock = gate.enterStep();
    reportingErrors([&] {
        Sampler& ready = getSampler();
        if (settings.sampleInterval > 0)
            checkIntervalSampling(context->getIntegrator());
        if (rule.beginStep(context->getStepCount()))
            ready.addSample(false);
    });
}

void CutoffPotentialMapImpl::addSample() {
    const auto lock = gate.enterVisit();
    Sampler& ready = getSampler();
    rule.claim(context->getStepCount());
    if (!ready.addSample(true))
        throw OpenMMException("the sample was skipped because a position or the box is not finite (NaN or infinite)");
}

SampleTimings CutoffPotentialMapImpl::timeSamples(int count) {
    const auto lock = gate.enterVisit();
    Sampler& ready = getSampler();
    rule.claim(context->getStepCount());
    return ready.timeSamples(count);
}

std::int64_t CutoffPotentialMapImpl::getNumSamples() {
    const auto lock = gate.enterVisit();
    return catchUp().countSamples();
}

PotentialMap CutoffPotentialMapImpl::getMap() {
    const auto lock = gate.enterVisit();
    Sampler& ready = catchUp();
    const Average& average = ready.collect();
    if (average.sums.numSamples == 0 || !average.layout)
        throw OpenMMException(explainNoSamples(settings.sampleInterval, average.sums.numSkipped) +
                              (mishap.empty() ? "" : ". Also, " + mishap));
    const SampleGeometry geometry = average.layout->geometryIn(average.meanBox());
    PotentialMap map;
    map.grid = geometry.grid;
    reserveLargePages(map.values, average.sums.potential.size());
    average.computeMean(settings.samplesPerBlock, map.values);
    map.numSamples = average.sums.numSamples;
    map.numSkipped = average.sums.numSkipped;
    map.isCell = average.layout->isCell;
    if (ready.isPeriodic())
        map.box = geometry.box;
    if (settings.centers())
        map.centeringTarget = geometry.target;
    map.blocks = average.blocks;
    map.settings = describeMap(settings, ready.isPeriodic());

    map.warnings = systemWarnings;
    if (settings.fullRange && ready.isPeriodic() && std::abs(ready.getLargestNetCharge()) > NegligibleCharge)
        map.warnings.push_back(text("the sources have a net charge of ", ready.getLargestNetCharge(),
                                    " e; the periodic potential includes a uniform background that cancels it"));
    if (map.numSkipped > 0)
        map.warnings.push_back(text(map.numSkipped, " of ", map.numSkipped + map.numSamples,
                                    " samples were skipped because a position was not finite (NaN or infinite)"));
    if (!mishap.empty())
        map.warnings.push_back(mishap);
    return map;
}

void CutoffPotentialMapImpl::resetMap() {
    const auto lock = gate.enterVisit();
    getSampler().replaceAverage({});
    rule.claim(context->getStepCount());
    mishap.clear();
}

Grid CutoffPotentialMapImpl::defineGrid() {
    const auto lock = gate.enterVisit();
    return getSampler().defineGrid();
}

std::string CutoffPotentialMapImpl::getBackend() {
    const auto lock = gate.enterVisit();
    // Asking is no use of the average: the user may yet restore the state that lets it be adopted.
    return (sampler ? *sampler : getSampler()).getBackend();
}

void CutoffPotentialMapImpl::updateCharges(const std::vector<double>& given) {
    const auto lock = gate.enterVisit();
    Sampler& ready = catchUp();
    Settings updated = settings;
    updated.charges = given;
    updated.validate(context->getSystem().getNumParticles());
    ready.setCharges(Charges(updated, context->getSystem()));
    settings = std::move(updated);
}

void CutoffPotentialMapImpl::createCheckpoint(std::ostream& stream) {
    const auto lock = gate.enterVisit();
    Sampler& ready = catchUp();
    writeCheckpoint(stream, describeForCheckpoint(), context->getStepCount(), ready.collect());
}

void CutoffPotentialMapImpl::loadCheckpoint(std::istream& stream) {
    const auto lock = gate.enterVisit();
    Sampler& ready = getSampler();
    Checkpoint checkpoint = readCheckpoint(stream);
    if (const std::string changes = listDifferences(checkpoint.settings, describeForCheckpoint()); !changes.empty())
        throw OpenMMException("cannot load the checkpoint: it was made with other settings: " + changes);
    if (checkpoint.step != context->getStepCount())
        throw OpenMMException(text("cannot load the checkpoint: it was made at step ", checkpoint.step,
                                   ", but the Context is at step ", context->getStepCount(),
                                   "; restore the Context's own checkpoint of the same step first"));
    ready.replaceAverage(std::move(checkpoint.average));
    rule = SamplingRule(settings.sampleInterval);
    mishap.clear();
}

}  // namespace PotMap
