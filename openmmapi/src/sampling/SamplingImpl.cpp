#include "sampling/SamplingImpl.h"

#include <utility>

#include "potmap/internal/Errors.h"
#include "sampling/Checkpoint.h"
#include "system/SystemSurvey.h"

namespace PotMap {
namespace {

using OpenMM::OpenMMException;

/**
 * A reinitialized Context starts at this time, which is 0 for every other purpose. Restoring a state replaces it,
 * which nothing else shows a Force.
 */
constexpr double FreshTime = -0.0;

bool isFresh(double time) {
    return time == 0 && std::signbit(time);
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

Bequest SamplingImpl::bequeath() {
    Bequest left{describeForHeir(), rule, 1, std::nullopt, true};
    try {
        left.numSamples = collector->countSamples();
        left.state = save();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the successor reports the loss.
    }
    return left;
}

void SamplingImpl::initialize(OpenMM::ContextImpl& newContext) {
    context = &newContext;
    if (const auto slot = handover.lock())
        bequest = slot->take(&newContext.getOwner());
    if (bequest)
        newContext.setTime(FreshTime);
    // Throwing here would wipe the user's positions during reinitialize(), so errors wait for the first use.
    try {
        collector = std::exchange(factory, nullptr)(newContext);
    } catch (const std::exception&) {
        setupError = std::current_exception();
    }
}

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
    return state;
}

void SamplingImpl::restore(Record state) {
    auto mishaps = std::move(state.get<std::vector<std::string>>("mishaps"));
    collector->restore(std::move(state));
    collector->mishaps = std::move(mishaps);
}

Collector& SamplingImpl::getCollector() {
    if (setupError)
        std::rethrow_exception(setupError);
    if (bequest)
        inherit();
    return *collector;
}

void SamplingImpl::inherit() {
    // The other sampling Forces must see the time before it is put right.
    const bool wasRestored = !isFresh(context->getTime());
    for (OpenMM::ForceImpl* impl : context->getForceImpls())
        if (auto* other = dynamic_cast<SamplingImpl*>(impl); other != nullptr && other->bequest && !wasRestored)
            other->bequest->wasRestored = false;
    if (!wasRestored)
        context->setTime(0);

    Bequest left = *std::exchange(bequest, std::nullopt);
    const std::string changes = listDifferences(left.settings, describeForHeir());
    std::string cause;
    if (!left.wasRestored)
        cause = "its state was not preserved";
    else if (!changes.empty())
        cause = "settings changed: " + changes;
    else if (!left.state)
        cause = "it could not be saved";
    if (cause.empty()) {
        restore(std::move(*left.state));
        rule = left.rule;
    } else if (left.numSamples > 0) {
        collector->mishaps.push_back("the average began anew when the Context was reinitialized, because " + cause);
    }
}

void SamplingImpl::takePendingSample() {
    if (!rule.claim(context->getStepCount()))
        return;
    try {
        reportingErrors([&] { return collector->addSample(false, 1); });
    } catch (const OpenMMException& error) {
        // The earlier samples must stay readable.
        if (collector->countSamples() == 0)
            throw;
        collector->mishaps.push_back(
            text("the sample at step ", context->getStepCount(), " was left out: ", error.what()));
    }
}

void SamplingImpl::updateContextState(OpenMM::ContextImpl& /*context*/, bool& /*forcesInvalid*/) {
    const auto lock = gate.enterStep();
    reportingErrors([&] {
        Collector& ready = getCollector();
        if (interval > 0)
            checkIntervalSampling(context->getIntegrator());
        if (rule.beginStep(context->getStepCount()))
            ready.addSample(false, 1);
    });
}

void SamplingImpl::visit(SamplingForce::Pending pending, const std::function<void(Collector&)>& action) {
    const auto lock = gate.enterVisit();
    reportingErrors([&] {
        Collector& ready = getCollector();
        if (pending == SamplingForce::Pending::Take)
            takePendingSample();
        else if (pending == SamplingForce::Pending::Discard)
            rule.claim(context->getStepCount());
        action(ready);
    });
}

std::string SamplingImpl::getBackend() {
    const auto lock = gate.enterVisit();
    // Asking is no use of the average: the user may yet restore the state that lets it be inherited.
    return reportingErrors([&] { return (collector ? *collector : getCollector()).getBackend(); });
}

void SamplingImpl::createCheckpoint(std::ostream& stream) {
    visit(SamplingForce::Pending::Take, [&](Collector& /*collector*/) {
        writeCheckpoint(stream, {describeForCheckpoint(), context->getStepCount(), save()});
    });
}

void SamplingImpl::loadCheckpoint(std::istream& stream) {
    visit(SamplingForce::Pending::Leave, [&](Collector& /*collector*/) {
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
        rule = SamplingRule(interval);
    });
}

}  // namespace PotMap
