#include "SystemSurvey.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <typeinfo>

#include "openmm/CompoundIntegrator.h"
#include "openmm/OpenMMException.h"
#include "openmm/VariableLangevinIntegrator.h"
#include "openmm/VariableVerletIntegrator.h"

namespace PotMap {
namespace {

/** Goes by the type's name, so that OpenMM's optional libraries need not be linked. */
template <class Base>
bool isOneOf(const Base& object, std::initializer_list<std::string_view> names) {
    const std::string_view type = typeid(object).name();
    return std::any_of(names.begin(), names.end(),
                       [&](std::string_view name) { return type.find(name) != std::string_view::npos; });
}

}  // namespace

bool isPeriodic(const Settings& settings, const OpenMM::System& system) {
    if (settings.boundary == Settings::Boundary::Automatic)
        return system.usesPeriodicBoundaryConditions();
    return settings.boundary == Settings::Boundary::Periodic;
}

std::vector<std::string> findWarnings(const Settings& settings, const OpenMM::System& system) {
    std::vector<std::string> warnings;
    if (settings.boundary == Settings::Boundary::Open && system.usesPeriodicBoundaryConditions())
        warnings.emplace_back(
            "the boundary is Open but the System is periodic: images are left out, and molecules that diffuse out of "
            "the box take their charges with them");
    for (int i = 0; i < system.getNumForces(); i++)
        if (isOneOf(system.getForce(i), {"GBSAOBCForce", "CustomGBForce", "AmoebaGeneralizedKirkwoodForce"})) {
            warnings.emplace_back(
                "the System has an implicit solvent, but the map applies no dielectric or salt screening: it is the "
                "potential of the charges in vacuum");
            break;
        }
    return warnings;
}

void checkIntervalSampling(const OpenMM::Integrator& integrator) {
    if (const auto* compound = dynamic_cast<const OpenMM::CompoundIntegrator*>(&integrator))
        checkIntervalSampling(compound->getIntegrator(compound->getCurrentIntegrator()));
    if (dynamic_cast<const OpenMM::VariableVerletIntegrator*>(&integrator) != nullptr ||
        dynamic_cast<const OpenMM::VariableLangevinIntegrator*>(&integrator) != nullptr)
        throw OpenMM::OpenMMException(
            "a variable-step integrator's steps are unequal in time, so sampling every few steps would bias the "
            "average; call setSampleInterval(0), and addSample at equal times");
    if (isOneOf(integrator, {"RPMDIntegrator"}))
        throw OpenMM::OpenMMException(
            "an RPMDIntegrator cannot be sampled at an interval, because its Context holds one bead at a time; call "
            "setSampleInterval(0), and addSample for the beads that you want");
}

bool hasOwnElectrostatics(const OpenMM::Force& force) {
    return isOneOf(force, {"AmoebaMultipoleForce", "HippoNonbondedForce", "ConstantPotentialForce"});
}

}  // namespace PotMap
