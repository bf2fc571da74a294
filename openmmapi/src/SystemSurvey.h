#pragma once

// What the other Forces and the integrator mean for a map.

#include <string>
#include <vector>

#include "openmm/Force.h"
#include "openmm/Integrator.h"
#include "openmm/System.h"
#include "potmap/core/Settings.h"

namespace PotMap {

bool isPeriodic(const Settings& settings, const OpenMM::System& system);

/** Warnings that follow from the System and the settings alone. */
std::vector<std::string> findWarnings(const Settings& settings, const OpenMM::System& system);

/** Throw if this integrator's steps cannot be sampled at an interval. */
void checkIntervalSampling(const OpenMM::Integrator& integrator);

/** Whether the Force's charges are of a kind that a NonbondedForce does not describe. */
bool hasOwnElectrostatics(const OpenMM::Force& force);

}  // namespace PotMap
