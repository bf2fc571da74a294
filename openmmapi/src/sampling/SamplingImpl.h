#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <set>

#include "openmm/internal/ForceImpl.h"
#include "potmap/SamplingForce.h"
#include "potmap/core/sampling/SamplingRule.h"
#include "potmap/core/sampling/StepGate.h"
#include "potmap/internal/Collector.h"
#include "potmap/internal/WatchedKernel.h"
#include "sampling/Handover.h"

namespace PotMap {

/**
 * A sampling Force's life in one Context: when to sample, what a read sees, and what survives reinitialize().
 *
 * The sample that ends a run is pending until the next step, a read, or the first change to the Context.
 */
class SamplingImpl : public OpenMM::ForceImpl, private ContextListener {
public:
    SamplingImpl(const SamplingForce& owner, SamplingForce::CollectorFactory factory,
                 const std::shared_ptr<Handover>& handover);
    SamplingImpl(const SamplingImpl&) = delete;
    SamplingImpl& operator=(const SamplingImpl&) = delete;
    ~SamplingImpl() override;

    void initialize(OpenMM::ContextImpl& newContext) override;
    const OpenMM::Force& getOwner() const override { return *owner; }
    using ForceImpl::updateContextState;
    void updateContextState(OpenMM::ContextImpl& /*context*/, bool& /*forcesInvalid*/) override;
    double calcForcesAndEnergy(OpenMM::ContextImpl& evaluated, bool forces, bool energy, int groups) override;
    std::map<std::string, double> getDefaultParameters() override { return {}; }
    /** None: a required kernel that a platform lacks would move the whole simulation to a slower platform. */
    std::vector<std::string> getKernelNames() override { return {}; }

    /** A new Force can have the address of a deleted owner, but not its Handover. */
    bool belongsTo(const std::shared_ptr<Handover>& other) const { return handover.lock() == other; }

    void visit(SamplingForce::Pending pending, const std::function<void(Collector&)>& action);
    void addSample(double weight);
    void loadPositions(const double* coordinates);
    void replaceCharges(const std::vector<double>& given);
    void reset();
    std::string getBackend();
    void createCheckpoint(std::ostream& stream);
    void loadCheckpoint(std::istream& stream);

private:
    void beforeChange() override;
    void afterChange(Change change) override;
    void afterUpdate(const OpenMM::Force& force) override;

    /** Throws what initialize() found wrong. The first call takes over a predecessor's average. */
    Collector& getCollector();
    void checkStep(std::int64_t step);
    bool sample(const Conditions& conditions, bool report, double weight);
    void takePendingSample();
    /** The same for a read, which a failure must not keep from the earlier samples. */
    void tryPendingSample();

    void inherit();
    Bequest bequeath();
    /** The average with its log and its mishaps. */
    Record save();
    void restore(Record state);
    /** What must agree for a checkpoint to load. */
    Description describeForCheckpoint() const;
    /** What must agree across reinitialize(), which may change the NonbondedForce's charges. */
    Description describeForHeir() const;

    /** It may be deleted before this Impl, so only its address is used. */
    const SamplingForce* owner;
    SamplingForce::CollectorFactory factory;
    std::weak_ptr<Handover> handover;
    int interval;
    OpenMM::ContextImpl* context = nullptr;
    std::unique_ptr<Collector> collector;
    std::exception_ptr setupError;
    /** Why the System's latest parameters cannot be sampled. */
    std::exception_ptr updateError;
    /** Why OpenMM will never call the hook; empty if it will. */
    std::string whyNoHook;

    SamplingRule rule;
    StepGate gate;
    /** Those of the step that leads to the next frame. A script may change them before that is sampled. */
    Conditions stepConditions;
    /** The parameters that the integrator itself changes, whose values at the end of the step count. */
    std::set<std::string> integratorsParameters;
    /** The integrator, or the member of a CompoundIntegrator, that checkIntervalSampling() has passed. */
    const OpenMM::Integrator* checkedStepper = nullptr;
    /** Whether the script has set the positions since the last step, which leaves the virtual sites behind. */
    bool hasNewPositions = false;

    /** A predecessor's average, until the first use. */
    std::optional<Bequest> bequest;
    /** The predecessor's, while the sample that it left is due. */
    std::optional<Electrostatics> former;
    /** Whether the time has been set, which restoring a state does first. */
    bool hasTime = false;
};

}  // namespace PotMap
