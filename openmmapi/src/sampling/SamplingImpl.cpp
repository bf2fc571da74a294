#include "sampling/SamplingImpl.h"

#include <utility>

#include "potmap/internal/ContextState.h"
#include "potmap/internal/Errors.h"
#include "sampling/Checkpoint.h"
#include "sampling/ContextWatcher.h"
#include "system/IntegratorSurvey.h"

namespace PotMap {
namespace {

using OpenMM::OpenMMException;
using Pending = SamplingForce::Pending;

std::string explainMissingHook(OpenMM::ContextImpl& context) {
    if (isCreatingInnerContext())
        return "OpenMM takes no steps inside a CustomCVForce or an ATMForce, so no sample would be taken there; add "
               "the sampling Force to the System itself";
    if (!callsHook(context.getIntegrator()))
        return "a CustomIntegrator lacks addUpdateContextState, so no sample would be taken during its steps; add "
               "that computation, or call setSampleInterval(0) and use addSample";
    return "";
}

void swapElectrostatics(Collector& collector, Electrostatics& other) {
    std::swap(collector.charges, other.charges);
    std::swap(collector.appliedField, other.appliedField);
}

}  // namespace

SamplingImpl::SamplingImpl(const SamplingForce& owner, SamplingForce::CollectorFactory factory,
                           const std::shared_ptr<Handover>& handover)
    : owner(&owner),
      factory(std::move(factory)),
      handover(handover),
      interval(owner.getSampleInterval()),
      rule(interval) {}

SamplingImpl::~SamplingImpl() {
    if (const auto slot = handover.lock(); slot && (collector || bequest) && isReinitializing())
        slot->put(&context->getOwner(), bequest ? std::move(*bequest) : bequeath());
}

void SamplingImpl::initialize(OpenMM::ContextImpl& newContext) {
    context = &newContext;
    // Throwing during reinitialize() would wipe the user's positions, so errors wait for the first use. Without a hook
    // there may be none before the run is over.
    whyNoHook = interval > 0 ? explainMissingHook(newContext) : "";
    if (!whyNoHook.empty() && !isReinitializing())
        throw OpenMMException(whyNoHook);
    if (const auto slot = handover.lock())
        bequest = slot->take(&newContext.getOwner());
    integratorsParameters = findAssignedVariables(newContext.getIntegrator());
    watchContext(newContext, *this);
    try {
        if (!whyNoHook.empty())
            throw OpenMMException(whyNoHook);
        collector = std::exchange(factory, nullptr)(newContext);
    } catch (const std::exception&) {
        setupError = std::current_exception();
    }
}

double SamplingImpl::calcForcesAndEnergy(OpenMM::ContextImpl& evaluated, bool /*forces*/, bool /*energy*/, int groups) {
    if (!whyNoHook.empty())
        throw OpenMMException(whyNoHook);
    if (collector)
        collector->charges.noteEvaluation(evaluated, groups);
    return 0;
}

Collector& SamplingImpl::getCollector() {
    if (setupError)
        std::rethrow_exception(setupError);
    if (bequest)
        inherit();
    return *collector;
}

// When to sample

void SamplingImpl::checkStep(std::int64_t step) {
    if (const OpenMM::Integrator& stepper = stepperOf(context->getIntegrator()); &stepper != checkedStepper) {
        checkIntervalSampling(stepper);
        checkedStepper = &stepper;
    }
    if (const auto frame = rule.frameBeyond(step))
        throw OpenMMException(text(
            "the step count went back to ", step, ", but the average has samples up to step ", *frame,
            ", so it would mix in steps that were abandoned, or other replicas. After loading a checkpoint or a state, "
            "load this Force's checkpoint of the same step too, or call resetMap or resetReadings. Under replica "
            "exchange, give each state a Force of its own with setSampleInterval(0), and call addSample. To keep the "
            "samples and go on, set the step count to 0"));
}

void SamplingImpl::updateContextState(OpenMM::ContextImpl& /*context*/, bool& /*forcesInvalid*/) {
    const auto lock = gate.enterStep();
    reportingErrors([&] {
        getCollector();
        const std::int64_t step = context->getStepCount();
        if (interval > 0)
            checkStep(step);
        takePendingSample();
        rule.beginStep(step);
        hasNewPositions = false;
        if (rule.isFrame(step + 1)) {
            stepConditions.parameters = context->getParameters();
            stepConditions.temperature = findTemperature(*context);
            stepConditions.isRun = true;
        }
    });
}

bool SamplingImpl::sample(const Conditions& conditions, bool report, double weight) {
    if (updateError)
        std::rethrow_exception(updateError);
    return collector->addSample(conditions, report, weight);
}

void SamplingImpl::takePendingSample() {
    std::optional<Electrostatics> ofTheStep = std::exchange(former, std::nullopt);
    if (!rule.claim(context->getStepCount()))
        return;
    for (const std::string& name : integratorsParameters)
        if (const auto latest = context->getParameters().find(name); latest != context->getParameters().end())
            stepConditions.parameters[name] = latest->second;
    if (!ofTheStep) {
        sample(stepConditions, false, 1);
        return;
    }
    swapElectrostatics(*collector, *ofTheStep);
    try {
        sample(stepConditions, false, 1);
    } catch (...) {
        swapElectrostatics(*collector, *ofTheStep);
        throw;
    }
    swapElectrostatics(*collector, *ofTheStep);
}

void SamplingImpl::tryPendingSample() {
    try {
        reportingErrors([&] { takePendingSample(); });
    } catch (const OpenMMException& error) {
        if (collector->countSamples() == 0)
            throw;
        collector->mishaps.push_back(
            text("the sample at step ", context->getStepCount(), " was left out: ", error.what()));
    }
}

void SamplingImpl::beforeChange() {
    // A state is restored in several calls, of which the one with the positions comes last.
    const bool isRestored = hasTime && hasNewPositions;
    if (!collector || (bequest ? !isRestored : !rule.isDue(context->getStepCount())))
        return;
    const auto lock = gate.enterBetweenSteps();
    reportingErrors([&] {
        getCollector();
        if (rule.isDue(context->getStepCount()))
            takePendingSample();
    });
}

void SamplingImpl::afterChange(Change change) {
    hasTime = hasTime || change == Change::Time || change == Change::Checkpoint;
    hasNewPositions = hasNewPositions || change == Change::Positions || change == Change::Checkpoint;
    if (collector && change != Change::Time)
        collector->noteJump();
    // This is how scripts begin their production.
    if (change == Change::StepCount && context->getStepCount() == 0)
        rule.forgetFrames();
}

void SamplingImpl::afterUpdate(const OpenMM::Force& force) {
    if (!collector || !collector->dependsOn(force))
        return;
    const auto lock = gate.enterBetweenSteps();
    // The other Force's call has succeeded, so it is the next sample that fails.
    try {
        collector->follow(force);
        updateError = nullptr;
    } catch (const std::exception&) {
        updateError = std::current_exception();
    }
}

// The Force's calls

void SamplingImpl::visit(Pending pending, const std::function<void(Collector&)>& action) {
    const auto lock = gate.enterVisit();
    reportingErrors([&] {
        Collector& ready = getCollector();
        if (pending == Pending::Take)
            tryPendingSample();
        else if (pending == Pending::Discard)
            rule.claim(context->getStepCount());
        action(ready);
    });
}

void SamplingImpl::addSample(double weight) {
    visit(Pending::Discard, [&](Collector& /*collector*/) {
        if (std::exchange(hasNewPositions, false))
            placeVirtualSites(*context);
        Conditions conditions{context->getParameters(), rule.hasSeenSteps()};
        if (conditions.isRun)
            conditions.temperature = findTemperature(*context);
        if (!sample(conditions, true, weight))
            throw OpenMMException(
                "the sample was skipped because a position or the box is not finite (NaN or infinite)");
    });
}

void SamplingImpl::loadPositions(const double* coordinates) {
    visit(Pending::Take, [&](Collector& ready) { ready.loadPositions(coordinates); });
    hasNewPositions = false;  // A trajectory has its virtual sites in place.
}

void SamplingImpl::replaceCharges(const std::vector<double>& given) {
    visit(Pending::Take, [&](Collector& ready) {
        ready.charges.replace(context->getSystem(), given);
        updateError = nullptr;
    });
}

void SamplingImpl::reset() {
    visit(Pending::Discard, [&](Collector& ready) {
        ready.reset();
        ready.log = {};
        ready.mishaps.clear();
        rule.forgetFrames();
    });
}

std::string SamplingImpl::getBackend() {
    const auto lock = gate.enterVisit();
    // Asking is no use of the average: the user may yet restore the state that lets it be inherited.
    return reportingErrors([&] { return (collector ? *collector : getCollector()).getBackend(); });
}

// Checkpoints and reinitialize()

Description SamplingImpl::describeForCheckpoint() const {
    Description description = collector->describe();
    description["setCharges"] = collector->charges.describe();
    return description;
}

Description SamplingImpl::describeForHeir() const {
    return collector->charges.areGiven() ? describeForCheckpoint() : collector->describe();
}

Record SamplingImpl::save() {
    Record state = collector->save();
    state.set("mishaps", collector->mishaps);
    collector->log.save(state);
    return state;
}

void SamplingImpl::restore(Record state) {
    auto mishaps = std::move(state.get<std::vector<std::string>>("mishaps"));
    const std::optional<RunLog> log = RunLog::restore(state);
    collector->restore(std::move(state));
    collector->mishaps = std::move(mishaps);
    collector->log = log.value_or(RunLog());
    if (!log)
        collector->log.isWhole = collector->countSamples() == 0;
}

void SamplingImpl::createCheckpoint(std::ostream& stream) {
    visit(Pending::Take, [&](Collector& /*collector*/) {
        writeCheckpoint(stream, {describeForCheckpoint(), context->getStepCount(), save()});
    });
}

void SamplingImpl::loadCheckpoint(std::istream& stream) {
    visit(Pending::Leave, [&](Collector& ready) {
        try {
            Checkpoint checkpoint = readCheckpoint(stream);
            const std::string changes = listDifferences(checkpoint.settings, describeForCheckpoint());
            if (!changes.empty())
                throw std::invalid_argument("it was made with other settings: " + changes);
            if (checkpoint.step != context->getStepCount())
                throw std::invalid_argument(text("it was made at step ", checkpoint.step,
                                                 ", but the Context is at step ", context->getStepCount(),
                                                 "; restore the Context's own checkpoint of the same step first"));
            restore(std::move(checkpoint.state));
        } catch (const std::invalid_argument& error) {
            throw OpenMMException(text("cannot load the checkpoint: ", error.what()));
        }
        rule.resumeAt(context->getStepCount(), ready.countSamples() > 0);
    });
}

Bequest SamplingImpl::bequeath() {
    // The System may have lost Forces by now, so a sample that is due is left to the successor.
    Bequest left{describeForHeir(), rule, stepConditions,
                 former.value_or(Electrostatics{collector->charges, collector->appliedField}), 1};
    try {
        left.numSamples = collector->countSamples();
        left.state = save();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the successor reports the loss.
    }
    return left;
}

void SamplingImpl::inherit() {
    Bequest left = *std::exchange(bequest, std::nullopt);
    const std::string changes = listDifferences(left.settings, describeForHeir());
    std::string cause;
    if (!hasTime)
        cause = "its state was not preserved";
    else if (!changes.empty())
        cause = "settings changed: " + changes;
    else if (!left.state)
        cause = "it could not be saved";
    if (!cause.empty()) {
        if (left.numSamples > 0)
            collector->mishaps.push_back("the average began anew when the Context was reinitialized, because " + cause);
        return;
    }
    restore(std::move(*left.state));
    rule = left.rule;
    stepConditions = std::move(left.conditions);
    const std::int64_t step = context->getStepCount();
    if (step == 0)
        rule.forgetFrames();

    const Charges& before = left.electrostatics.charges;
    const Charges& now = collector->charges;
    if (before.solver() == nullptr && now.solver() == nullptr && before.values().size() == now.values().size())
        former = std::move(left.electrostatics);
    else if (before.describe() != now.describe() && rule.claim(step))
        collector->mishaps.push_back(text("the sample at step ", step,
                                          " was left out, since the Force that solves for its sources had changed"));
}

}  // namespace PotMap
