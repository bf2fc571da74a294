#pragma once

// What the integrator means for a sampling Force.

#include <optional>
#include <set>
#include <string>

#include "openmm/Integrator.h"
#include "openmm/internal/ContextImpl.h"

namespace PotMap {

/** Whether it calls the Forces before each step, and so does each member of a CompoundIntegrator. */
bool callsHook(const OpenMM::Integrator& integrator);

/** The member that a CompoundIntegrator steps with now, or else the integrator itself. */
OpenMM::Integrator& stepperOf(OpenMM::Integrator& integrator);

/** Throw if the steps of such an integrator cannot be sampled at an interval. */
void checkIntervalSampling(const OpenMM::Integrator& stepper);

/** The global variables and Context parameters to which it assigns values. */
std::set<std::string> findAssignedVariables(const OpenMM::Integrator& integrator);

/** The temperature that a thermostat holds now, in K; nothing if there is none, or none that can be known. */
std::optional<double> findTemperature(OpenMM::ContextImpl& context);

}  // namespace PotMap
