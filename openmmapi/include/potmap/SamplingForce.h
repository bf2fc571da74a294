#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "openmm/Context.h"
#include "openmm/Force.h"
#include "openmm/Vec3.h"
#include "potmap/core/settings/SamplingSettings.h"

namespace PotMap {

class Collector;
class Handover;
class SamplingImpl;

/**
 * A Force that averages something while a simulation runs. It adds no energy and no force.
 *
 * Each setter checks its own value. Combinations are checked at the first step or sample. A Context copies the
 * settings when it is created. All errors are OpenMM::OpenMMException.
 */
class SamplingForce : public OpenMM::Force {
public:
    // A plain enum, as in OpenMM's own Forces. Its values are stored in XML.
    enum Boundary : int {
        AutomaticBoundary = 0,  ///< periodic if the System is
        Open = 1,               ///< no images; positions are unwrapped
        Periodic = 2            ///< every image counts
    };

    SamplingForce& operator=(const SamplingForce&) = delete;

    void setBoundary(Boundary boundary);
    Boundary getBoundary() const { return static_cast<Boundary>(sampling.boundary); }

    /** The steps between samples; 0 leaves sampling to addSample(). Default 100. */
    void setSampleInterval(int steps);
    int getSampleInterval() const { return sampling.sampleInterval; }

    /**
     * One charge per particle, in e. While this is empty, the sources are those of the System's NonbondedForce,
     * AmoebaMultipoleForce or ConstantPotentialForce.
     */
    void setCharges(const std::vector<double>& charges);
    const std::vector<double>& getCharges() const { return sampling.charges; }

    /**
     * The uniform field that acts on the charges, in kJ/mol/nm/e. While this is unset, it is the one that the System's
     * CustomExternalForces and ConstantPotentialForce apply. Probes include it; a map only records it.
     */
    void setAppliedField(const OpenMM::Vec3& field);
    std::optional<OpenMM::Vec3> getAppliedField() const;

    /** The relative L2 error that an approximate sum may make. A map's default is 1e-3. */
    void setErrorTolerance(double tolerance);
    double getErrorTolerance() const { return sampling.errorTolerance; }

    /** Any text, which travels with the Force and comes back with its results. Nothing here reads it. */
    void setMetadata(const std::string& text) { sampling.metadata = text; }
    const std::string& getMetadata() const { return sampling.metadata; }

    /** What a study of the Python package needs for its report. It travels like the metadata, which is the user's. */
    void setStudyState(const std::string& text) { sampling.studyState = text; }
    const std::string& getStudyState() const { return sampling.studyState; }

    /**
     * Add the current positions to the average. Throws, and adds nothing, if one is not finite.
     *
     * @param weight  from 0 to 1e290; a sample taken at the interval weighs 1
     */
    void addSample(OpenMM::Context& context, double weight = 1);

    /** The samples in the average. Like every read, this first takes a sample that is due at the current step. */
    std::int64_t getNumSamples(OpenMM::Context& context) const;

    /** The sum of those samples' weights. While it is 0, there is no mean to read. */
    double getTotalWeight(OpenMM::Context& context) const;

    /** "CUDA", "OpenCL", "HIP", "CPU" or "Reference": the kernel that computes this Context's samples. */
    std::string getBackend(OpenMM::Context& context) const;

    /** Use the charges of setCharges from now on; no other setting is updated. The System's are followed by themselves.
     */
    void updateParametersInContext(OpenMM::Context& context);

    /** Write the state of the average, in a form that any platform can load. */
    void createCheckpoint(OpenMM::Context& context, std::ostream& stream) const;

    /**
     * Replace the average by a checkpoint's. Restore the Context first: the step counts must agree, and so must the
     * settings. If this throws, the average is untouched.
     */
    void loadCheckpoint(OpenMM::Context& context, std::istream& stream);

    /** False: true would make a System in vacuum periodic. */
    bool usesPeriodicBoundaryConditions() const override { return false; }

#ifndef SWIG
    /** What a visit does about a sample that the last step left due. */
    enum class Pending : std::uint8_t { Take, Discard, Leave };
    /** Makes a Context's Collector. It may outlive the Force, so it holds a copy of the settings. */
    using CollectorFactory = std::function<std::unique_ptr<Collector>(OpenMM::ContextImpl&)>;

protected:
    /** `sampling` is a member of the subclass. */
    explicit SamplingForce(SamplingSettings& sampling);
    /** A copy shares no average. */
    SamplingForce(const SamplingForce& other, SamplingSettings& sampling);

    virtual CollectorFactory getCollectorFactory() const = 0;
    OpenMM::ForceImpl* createImpl() const override;

    /** Call `action` on the Context's Collector while no step runs. Every failure becomes an OpenMMException. */
    void visit(OpenMM::Context& context, Pending pending, const std::function<void(Collector&)>& action) const;

    /** Discard the average, and a sample that is due. */
    void resetAverage(OpenMM::Context& context);

private:
    friend void loadPositions(const SamplingForce& force, OpenMM::Context& context, const double* coordinates,
                              std::size_t count);

    SamplingImpl& getImpl(OpenMM::Context& context) const;

    SamplingSettings& sampling;
    std::shared_ptr<Handover> handover;
#endif
};

}  // namespace PotMap
