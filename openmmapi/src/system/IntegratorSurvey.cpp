#include "system/IntegratorSurvey.h"

#include <cmath>

#include "openmm/AndersenThermostat.h"
#include "openmm/BrownianIntegrator.h"
#include "openmm/CompoundIntegrator.h"
#include "openmm/CustomIntegrator.h"
#include "openmm/DPDIntegrator.h"
#include "openmm/LangevinMiddleIntegrator.h"
#include "openmm/NoseHooverIntegrator.h"
#include "openmm/OpenMMException.h"
#include "openmm/QTBIntegrator.h"
#include "openmm/VariableLangevinIntegrator.h"
#include "openmm/VariableVerletIntegrator.h"
#include "openmm/kernels.h"
#include "potmap/core/settings/Channels.h"
#include "potmap/internal/WatchedKernel.h"
#include "system/SystemSurvey.h"
#if __has_include("openmm/DrudeLangevinIntegrator.h")
#include "openmm/DrudeLangevinIntegrator.h"
#define POTMAP_HAS_DRUDE
#endif

namespace PotMap {
namespace {

using OpenMM::CompoundIntegrator;
using OpenMM::CustomIntegrator;
using OpenMM::Integrator;

POTMAP_EXPOSE_KERNEL(customKernel, CustomIntegrator, kernel);

/** The integrator, if it is custom, and such members. */
std::vector<const CustomIntegrator*> listCustom(const Integrator& integrator) {
    std::vector<const CustomIntegrator*> found;
    if (const auto* custom = dynamic_cast<const CustomIntegrator*>(&integrator))
        found.push_back(custom);
    if (const auto* compound = dynamic_cast<const CompoundIntegrator*>(&integrator))
        for (int i = 0; i < compound->getNumIntegrators(); i++)
            for (const CustomIntegrator* member : listCustom(compound->getIntegrator(i)))
                found.push_back(member);
    return found;
}

/** The variable of each computation of this type. */
std::set<std::string> findTargets(const CustomIntegrator& integrator, CustomIntegrator::ComputationType wanted) {
    std::set<std::string> targets;
    CustomIntegrator::ComputationType type{};
    std::string variable, expression;
    for (int i = 0; i < integrator.getNumComputations(); i++) {
        integrator.getComputationStep(i, type, variable, expression);
        if (type == wanted)
            targets.insert(variable);
    }
    return targets;
}

/** OpenMM's own custom integrators, and openmmtools', keep the temperature as a variable kT. */
std::optional<double> customTemperature(OpenMM::ContextImpl& context, CustomIntegrator& integrator) {
    for (int i = 0; i < integrator.getNumGlobalVariables(); i++)
        if (integrator.getGlobalVariableName(i) == "kT") {
            // In the middle of a run, getGlobalVariable() would leave the integrator with a stale copy of all values.
            std::vector<double> values;
            customKernel(integrator).getAs<OpenMM::IntegrateCustomStepKernel>().getGlobalVariables(context, values);
            return std::round(1e3 * values.at(i) / GasConstant) / 1e3;
        }
    return std::nullopt;
}

template <class Thermostat, class... Others>
std::optional<double> temperatureAs(const Integrator& integrator) {
    if (const auto* thermostat = dynamic_cast<const Thermostat*>(&integrator))
        return thermostat->getTemperature();
    if constexpr (sizeof...(Others) > 0)
        return temperatureAs<Others...>(integrator);
    return std::nullopt;
}

}  // namespace

bool callsHook(const Integrator& integrator) {
    for (const CustomIntegrator* custom : listCustom(integrator))
        if (findTargets(*custom, CustomIntegrator::UpdateContextState).empty())
            return false;
    return true;
}

std::set<std::string> findAssignedVariables(const Integrator& integrator) {
    std::set<std::string> names;
    for (const CustomIntegrator* custom : listCustom(integrator))
        for (const auto type : {CustomIntegrator::ComputeGlobal, CustomIntegrator::ComputeSum})
            names.merge(findTargets(*custom, type));
    return names;
}

Integrator& stepperOf(Integrator& integrator) {
    auto* compound = dynamic_cast<CompoundIntegrator*>(&integrator);
    return compound != nullptr ? stepperOf(compound->getIntegrator(compound->getCurrentIntegrator())) : integrator;
}

void checkIntervalSampling(const Integrator& stepper) {
    if (dynamic_cast<const OpenMM::VariableVerletIntegrator*>(&stepper) != nullptr ||
        dynamic_cast<const OpenMM::VariableLangevinIntegrator*>(&stepper) != nullptr ||
        findAssignedVariables(stepper).count("dt") > 0)
        throw OpenMM::OpenMMException(
            "a variable-step integrator's steps are unequal in time, so sampling every few steps would bias the "
            "average; call setSampleInterval(0), and addSample at equal times");
    if (hasTypeNamed(stepper, "RPMDIntegrator"))
        throw OpenMM::OpenMMException(
            "an RPMDIntegrator cannot be sampled at an interval, because its Context holds one bead at a time; call "
            "setSampleInterval(0), and addSample for the beads that you want");
}

std::optional<double> findTemperature(OpenMM::ContextImpl& context) {
    Integrator& stepper = stepperOf(context.getIntegrator());
    std::optional<double> temperature =
        temperatureAs<OpenMM::LangevinMiddleIntegrator, OpenMM::BrownianIntegrator, OpenMM::VariableLangevinIntegrator,
                      OpenMM::DPDIntegrator, OpenMM::QTBIntegrator>(stepper);
    if (temperature)
        return temperature;
    if (const auto* chains = dynamic_cast<const OpenMM::NoseHooverIntegrator*>(&stepper))
        temperature = chains->getNumThermostats() > 0 ? std::optional(chains->getTemperature()) : std::nullopt;
    if (auto* custom = dynamic_cast<CustomIntegrator*>(&stepper))
        temperature = customTemperature(context, *custom);
#ifdef POTMAP_HAS_DRUDE
    if (hasTypeNamed(stepper, "DrudeLangevinIntegrator"))
        temperature = static_cast<const OpenMM::DrudeLangevinIntegrator&>(stepper).getTemperature();
#endif
    const auto andersen = context.getParameters().find(OpenMM::AndersenThermostat::Temperature());
    return temperature || andersen == context.getParameters().end() ? temperature : andersen->second;
}

}  // namespace PotMap
