#include "sampling/ContextWatcher.h"

#include "openmm/internal/ConstantPotentialForceImpl.h"
#include "openmm/internal/CustomExternalForceImpl.h"
#include "openmm/internal/NonbondedForceImpl.h"
#include "openmm/kernels.h"
#include "potmap/internal/SolvedSources.h"

namespace PotMap {
namespace {

using OpenMM::ContextImpl;
using OpenMM::System;
using OpenMM::Vec3;
using Change = ContextListener::Change;

POTMAP_EXPOSE_KERNEL(stateKernel, ContextImpl, updateStateDataKernel);
POTMAP_EXPOSE_KERNEL(constraintKernel, ContextImpl, applyConstraintsKernel);
POTMAP_EXPOSE_KERNEL(nonbondedKernel, OpenMM::NonbondedForceImpl, kernel);
POTMAP_EXPOSE_KERNEL(electrodeKernel, OpenMM::ConstantPotentialForceImpl, kernel);
POTMAP_EXPOSE_KERNEL(externalKernel, OpenMM::CustomExternalForceImpl, kernel);

class WatchedState : public WatchedKernel<OpenMM::UpdateStateDataKernel> {
public:
    using WatchedKernel::WatchedKernel;

    void setTime(ContextImpl& context, double time) override {
        inner.setTime(context, time);
        listener.afterChange(Change::Time);
    }
    void setStepCount(const ContextImpl& context, long long count) override {
        listener.beforeChange();
        inner.setStepCount(context, count);
        listener.afterChange(Change::StepCount);
    }
    void setPositions(ContextImpl& context, const std::vector<Vec3>& positions) override {
        listener.beforeChange();
        inner.setPositions(context, positions);
        listener.afterChange(Change::Positions);
    }
    /** A barostat calls this before it scales the positions. */
    void setPeriodicBoxVectors(ContextImpl& context, const Vec3& a, const Vec3& b, const Vec3& c) override {
        listener.beforeChange();
        inner.setPeriodicBoxVectors(context, a, b, c);
    }
    void loadCheckpoint(ContextImpl& context, std::istream& stream) override {
        listener.beforeChange();
        inner.loadCheckpoint(context, stream);
        listener.afterChange(Change::Checkpoint);
    }

    void initialize(const System& system) override { inner.initialize(system); }
    double getTime(const ContextImpl& context) const override { return inner.getTime(context); }
    long long getStepCount(const ContextImpl& context) const override { return inner.getStepCount(context); }
    void getPositions(ContextImpl& context, std::vector<Vec3>& positions, bool allowPeriodic) override {
        inner.getPositions(context, positions, allowPeriodic);
    }
    void getVelocities(ContextImpl& context, std::vector<Vec3>& velocities) override {
        inner.getVelocities(context, velocities);
    }
    void setVelocities(ContextImpl& context, const std::vector<Vec3>& velocities) override {
        inner.setVelocities(context, velocities);
    }
    void computeShiftedVelocities(ContextImpl& context, double shift, std::vector<Vec3>& velocities) override {
        inner.computeShiftedVelocities(context, shift, velocities);
    }
    void getForces(ContextImpl& context, std::vector<Vec3>& forces) override { inner.getForces(context, forces); }
    void getEnergyParameterDerivatives(ContextImpl& context, std::map<std::string, double>& derivatives) override {
        inner.getEnergyParameterDerivatives(context, derivatives);
    }
    void getPeriodicBoxVectors(ContextImpl& context, Vec3& a, Vec3& b, Vec3& c) const override {
        inner.getPeriodicBoxVectors(context, a, b, c);
    }
    void createCheckpoint(ContextImpl& context, std::ostream& stream) override {
        inner.createCheckpoint(context, stream);
    }
};

/** The minimiser applies the constraints before it moves anything, on a GPU too, where it sets no positions. */
class WatchedConstraints : public WatchedKernel<OpenMM::ApplyConstraintsKernel> {
public:
    using WatchedKernel::WatchedKernel;

    void apply(ContextImpl& context, double tolerance) override {
        listener.beforeChange();
        inner.apply(context, tolerance);
    }

    void initialize(const System& system) override { inner.initialize(system); }
    void applyToVelocities(ContextImpl& context, double tolerance) override {
        inner.applyToVelocities(context, tolerance);
    }
};

class WatchedNonbonded : public WatchedKernel<OpenMM::CalcNonbondedForceKernel> {
public:
    using WatchedKernel::WatchedKernel;

    void copyParametersToContext(ContextImpl& context, const OpenMM::NonbondedForce& force, int firstParticle,
                                 int lastParticle, int firstException, int lastException) override {
        listener.beforeChange();
        inner.copyParametersToContext(context, force, firstParticle, lastParticle, firstException, lastException);
        listener.afterUpdate(force);
    }

    void initialize(const System& system, const OpenMM::NonbondedForce& force) override {
        inner.initialize(system, force);
    }
    double execute(ContextImpl& context, bool forces, bool energy, bool direct, bool reciprocal) override {
        return inner.execute(context, forces, energy, direct, reciprocal);
    }
    void getPMEParameters(double& alpha, int& nx, int& ny, int& nz) const override {
        inner.getPMEParameters(alpha, nx, ny, nz);
    }
    void getLJPMEParameters(double& alpha, int& nx, int& ny, int& nz) const override {
        inner.getLJPMEParameters(alpha, nx, ny, nz);
    }
};

class WatchedElectrodes : public WatchedKernel<OpenMM::CalcConstantPotentialForceKernel> {
public:
    using WatchedKernel::WatchedKernel;

    void copyParametersToContext(ContextImpl& context, const OpenMM::ConstantPotentialForce& force, int firstParticle,
                                 int lastParticle, int firstException, int lastException, int firstElectrode,
                                 int lastElectrode) override {
        listener.beforeChange();
        inner.copyParametersToContext(context, force, firstParticle, lastParticle, firstException, lastException,
                                      firstElectrode, lastElectrode);
        listener.afterUpdate(force);
    }

    void initialize(const System& system, const OpenMM::ConstantPotentialForce& force) override {
        inner.initialize(system, force);
    }
    double execute(ContextImpl& context, bool forces, bool energy) override {
        return inner.execute(context, forces, energy);
    }
    void getPMEParameters(double& alpha, int& nx, int& ny, int& nz) const override {
        inner.getPMEParameters(alpha, nx, ny, nz);
    }
    void getCharges(ContextImpl& context, std::vector<double>& charges) override { inner.getCharges(context, charges); }
};

class WatchedExternal : public WatchedKernel<OpenMM::CalcCustomExternalForceKernel> {
public:
    using WatchedKernel::WatchedKernel;

    void copyParametersToContext(ContextImpl& context, const OpenMM::CustomExternalForce& force, int firstParticle,
                                 int lastParticle) override {
        listener.beforeChange();
        inner.copyParametersToContext(context, force, firstParticle, lastParticle);
        listener.afterUpdate(force);
    }

    void initialize(const System& system, const OpenMM::CustomExternalForce& force) override {
        inner.initialize(system, force);
    }
    double execute(ContextImpl& context, bool forces, bool energy) override {
        return inner.execute(context, forces, energy);
    }
};

/** Wraps the kernels. It is a ForceImpl only so that OpenMM initializes it after all others have made theirs. */
class Installer : public OpenMM::ForceImpl, private OpenMM::Force {
public:
    explicit Installer(ContextListener& listener) : listener(listener) {}

    void initialize(ContextImpl& context) override {
        watch<WatchedState>(stateKernel(context), listener);
        watch<WatchedConstraints>(constraintKernel(context), listener);
        for (ForceImpl* impl : context.getForceImpls()) {
            if (auto* nonbonded = dynamic_cast<OpenMM::NonbondedForceImpl*>(impl))
                watch<WatchedNonbonded>(nonbondedKernel(*nonbonded), listener);
            else if (auto* electrodes = dynamic_cast<OpenMM::ConstantPotentialForceImpl*>(impl))
                watch<WatchedElectrodes>(electrodeKernel(*electrodes), listener);
            else if (auto* external = dynamic_cast<OpenMM::CustomExternalForceImpl*>(impl))
                watch<WatchedExternal>(externalKernel(*external), listener);
            else if (amoebaSupport().watch)
                amoebaSupport().watch(*impl, listener);
        }
    }

    const Force& getOwner() const override { return *this; }
    double calcForcesAndEnergy(ContextImpl& /*context*/, bool /*forces*/, bool /*energy*/, int /*groups*/) override {
        return 0;
    }
    std::map<std::string, double> getDefaultParameters() override { return {}; }
    std::vector<std::string> getKernelNames() override { return {}; }

private:
    ForceImpl* createImpl() const override { return nullptr; }

    ContextListener& listener;
};

}  // namespace

void watchContext(ContextImpl& context, ContextListener& listener) {
    context.getForceImpls().push_back(new Installer(listener));  // The Context owns it.
}

}  // namespace PotMap
