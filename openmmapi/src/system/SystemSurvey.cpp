#include "system/SystemSurvey.h"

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

bool hasImplicitSolvent(const OpenMM::System& system) {
    for (int i = 0; i < system.getNumForces(); i++)
        if (isOneOf(system.getForce(i), {"GBSAOBCForce", "CustomGBForce", "AmoebaGeneralizedKirkwoodForce"}))
            return true;
    return false;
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

std::string kindOfElectrostatics(const OpenMM::Force& force) {
    for (const char* kind :
         {"AmoebaMultipoleForce", "AmoebaGeneralizedKirkwoodForce", "HippoNonbondedForce", "ConstantPotentialForce"})
        if (isOneOf(force, {kind}))
            return kind;
    return "";
}

}  // namespace PotMap
