#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "openmm/Kernel.h"
#include "openmm/internal/ContextImpl.h"
#include "potmap/core/Record.h"
#include "potmap/core/sampling/RunLog.h"
#include "potmap/core/settings/SamplingSettings.h"
#include "potmap/internal/AppliedField.h"
#include "potmap/internal/Charges.h"

namespace PotMap {

class SamplingForce;

/** What the kernel of every sampling Force can say about itself. */
class SamplingKernel : public OpenMM::KernelImpl {
public:
    using KernelImpl::KernelImpl;

    virtual std::string getBackend() const = 0;
    /** False if the device lacks something that the kernel needs, so that the host must compute instead. */
    virtual bool canRun() const { return true; }
    /** Whether it computes in double precision, which allows tighter tolerances. */
    virtual bool usesDoublePrecision() const = 0;
    /** Set the Context's positions from x, y and z of each particle, if it knows a faster way than OpenMM's. */
    virtual bool loadPositions(const double* /*coordinates*/) { return false; }
};

/** The Context's own SamplingKernel of this name, or else the best one that computes on the host. */
OpenMM::Kernel createSamplingKernel(const std::string& name, OpenMM::ContextImpl& context, bool needsHost);

/** What a sample depends on apart from the positions and the box, and what is noted of it. */
struct Conditions {
    Parameters parameters;
    /** Whether the positions come from an integrator, so that their step and temperature mean something. */
    bool isRun = false;
    std::optional<double> temperature = std::nullopt;
};

/**
 * One Context's average for one SamplingForce. It never decides when to sample. Its constructor throws if the settings
 * do not fit the System, and allocates nothing large.
 */
class Collector {
public:
    /** Only the charges of `usedParticles` are read; all, if that is empty. */
    Collector(OpenMM::ContextImpl& context, const SamplingSettings& settings, std::vector<int> usedParticles = {});
    Collector(const Collector&) = delete;
    Collector& operator=(const Collector&) = delete;
    virtual ~Collector() = default;

    virtual std::string getBackend() = 0;
    /** The settings, apart from the charges, that must stay the same for an average to continue. */
    virtual Description describe() const = 0;

    /**
     * Add the current positions, or count them as skipped if one is not finite. A call that throws has added nothing.
     *
     * @param report  whether the caller needs the result. If not, a device does not make the host wait.
     * @return false if the sample is known to have been skipped
     */
    bool addSample(const Conditions& conditions, bool report, double weight);
    virtual std::int64_t countSamples() = 0;
    virtual double sumWeights() = 0;

    /** The positions have been replaced, so the next sample does not follow from the last. */
    virtual void noteJump() {}

    /** For a Context that never steps, and has had positions: replace them by x, y and z of each particle. */
    virtual void loadPositions(const double* coordinates);

    /** The whole state of the average, in a form that does not depend on the platform. */
    virtual Record save() = 0;
    /** Replace the average by one that was saved with the same description. If this throws, nothing has changed. */
    virtual void restore(Record state) = 0;
    virtual void reset() = 0;

    /** Whether the charges or the applied field come from this Force of the System. */
    bool dependsOn(const OpenMM::Force& force) const {
        return charges.comeFrom(force) || AppliedField::dependsOn(force);
    }
    /** Read them anew, since its parameters in the Context have changed. */
    void follow(const OpenMM::Force& force);

    Charges charges;
    AppliedField appliedField;

    // These are saved, restored and reset along with the average.
    RunLog log;
    /** What has gone wrong with it. */
    std::vector<std::string> mishaps;

protected:
    /** The part of addSample() that follows the parameters. `field` is the applied one. */
    virtual bool addPositions(const Vector3& field, bool report, double weight) = 0;

    /** Throw if the System has an implicit solvent and the settings name no medium. */
    void requireMedium(const std::string& what) const;
    /** The log, for a result. */
    RunLog readLog() const;
    /** A unit cube if the boundary is open. */
    Box currentBox() const;
    /** What to tell a user who reads `what`, such as "the map", and finds no sample in it. */
    std::string explainNoSamples(const std::string& what, std::int64_t numSkipped) const;
    /** The warnings that any result needs: of the boundary, of skipped samples, and the mishaps. */
    std::vector<std::string> commonWarnings(std::int64_t numSamples, std::int64_t numSkipped) const;

    OpenMM::ContextImpl& context;
    const bool periodic;

private:
    /** Kept between frames: touching fresh memory takes longer than the copy. */
    std::vector<OpenMM::Vec3> loaded;
    SamplingSettings sampling;
    bool ignoresBox;
};

/** Collector::loadPositions() of the Force in this Context. `count` must be three times the particles. */
void loadPositions(const SamplingForce& force, OpenMM::Context& context, const double* coordinates, std::size_t count);

}  // namespace PotMap
