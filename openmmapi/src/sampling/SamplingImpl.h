#pragma once

#include <exception>
#include <memory>
#include <optional>

#include "openmm/internal/ForceImpl.h"
#include "potmap/SamplingForce.h"
#include "potmap/core/sampling/SamplingRule.h"
#include "potmap/core/sampling/StepGate.h"
#include "potmap/internal/Collector.h"
#include "sampling/Handover.h"

namespace PotMap {

/** A sampling Force's life in one Context: when to sample, what a read sees, and what survives reinitialize(). */
class SamplingImpl : public OpenMM::ForceImpl {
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
    double calcForcesAndEnergy(OpenMM::ContextImpl& evaluated, bool /*forces*/, bool /*energy*/, int groups) override {
        if (collector)
            collector->charges.noteEvaluation(evaluated, groups);
        return 0;
    }
    std::map<std::string, double> getDefaultParameters() override { return {}; }
    /** None: a required kernel that a platform lacks would move the whole simulation to a slower platform. */
    std::vector<std::string> getKernelNames() override { return {}; }

    /** A new Force can have the address of a deleted owner, but not its Handover. */
    bool belongsTo(const std::shared_ptr<Handover>& other) const { return handover.lock() == other; }

    void visit(SamplingForce::Pending pending, const std::function<void(Collector&)>& action);
    std::string getBackend();
    void createCheckpoint(std::ostream& stream);
    void loadCheckpoint(std::istream& stream);

private:
    /** Throws what initialize() found wrong. The first call takes over a predecessor's average. */
    Collector& getCollector();
    void takePendingSample();
    void inherit();
    Bequest bequeath();
    /** The average with its mishaps. */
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
    /** A predecessor's average, until the first use. */
    std::optional<Bequest> bequest;
    SamplingRule rule;
    StepGate gate;
};

}  // namespace PotMap
