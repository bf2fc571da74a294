#pragma once

#include <exception>
#include <memory>
#include <optional>

#include "OrphanSlot.h"
#include "Sampler.h"
#include "openmm/internal/ForceImpl.h"
#include "potmap/CutoffPotentialMap.h"
#include "potmap/core/SamplingRule.h"
#include "potmap/core/StepGate.h"

namespace PotMap {

/** A map's life in one Context: when to sample, what a read sees, and what survives reinitialize(). */
class CutoffPotentialMapImpl : public OpenMM::ForceImpl {
public:
    CutoffPotentialMapImpl(const CutoffPotentialMap& owner, Settings settings,
                           const std::shared_ptr<OrphanSlot>& orphans);
    CutoffPotentialMapImpl(const CutoffPotentialMapImpl&) = delete;
    CutoffPotentialMapImpl& operator=(const CutoffPotentialMapImpl&) = delete;
    ~CutoffPotentialMapImpl() override;

    void initialize(OpenMM::ContextImpl& newContext) override;
    const OpenMM::Force& getOwner() const override { return *owner; }
    using ForceImpl::updateContextState;
    void updateContextState(OpenMM::ContextImpl& /*context*/, bool& /*forcesInvalid*/) override;
    double calcForcesAndEnergy(OpenMM::ContextImpl& /*context*/, bool /*forces*/, bool /*energy*/,
                               int /*groups*/) override {
        return 0;
    }
    std::map<std::string, double> getDefaultParameters() override { return {}; }
    /** None: a required kernel that a platform lacks would move the whole simulation to a slower platform. */
    std::vector<std::string> getKernelNames() override { return {}; }

    /** A new Force can have the address of a deleted owner, but not its slot. */
    bool belongsTo(const std::shared_ptr<OrphanSlot>& slot) const { return orphans.lock() == slot; }

    void addSample();
    SampleTimings timeSamples(int count);
    std::int64_t getNumSamples();
    PotentialMap getMap();
    void resetMap();
    Grid defineGrid();
    std::string getBackend();
    void updateCharges(const std::vector<double>& given);
    void createCheckpoint(std::ostream& stream);
    void loadCheckpoint(std::istream& stream);

private:
    /** Throws what initialize() found wrong. The first call looks for a predecessor's average. */
    Sampler& getSampler();
    /** The sampler, after it has taken the sample that the last step left due. */
    Sampler& catchUp();
    void adoptOrphan();
    /** What must agree for a checkpoint to load. */
    Description describeForCheckpoint() const;
    /** What must agree across reinitialize(), which may change the NonbondedForce's charges. */
    Description describeForHeir() const;

    /** It may be deleted before this Impl, so only its address is used. */
    const CutoffPotentialMap* owner;
    Settings settings;
    std::weak_ptr<OrphanSlot> orphans;
    std::int64_t orphanGeneration;
    OpenMM::ContextImpl* context = nullptr;
    const void* contextAddress = nullptr;
    std::unique_ptr<Sampler> sampler;
    std::exception_ptr setupError;
    bool isInUse = false;
    SamplingRule rule;
    StepGate gate;
    std::vector<std::string> systemWarnings;
    /** What went wrong with the current average. */
    std::string mishap;
};

/** Run `action`, and report every failure as an OpenMMException. */
template <class Action>
auto reportingErrors(Action&& action) {
    try {
        return action();
    } catch (const OpenMM::OpenMMException&) {
        throw;
    } catch (const std::bad_alloc&) {
        throw OpenMM::OpenMMException(
            "the potential map ran out of host memory; the average so far is intact. Use a larger spacing or a "
            "smaller grid");
    } catch (const std::exception& error) {
        throw OpenMM::OpenMMException(error.what());
    }
}

}  // namespace PotMap
