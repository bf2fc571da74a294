#pragma once

// What the other Forces and the integrator mean for a sampling Force.

#include "openmm/Force.h"
#include "openmm/Integrator.h"
#include "openmm/System.h"

namespace PotMap {

bool hasImplicitSolvent(const OpenMM::System& system);

/** Throw if this integrator's steps cannot be sampled at an interval. */
void checkIntervalSampling(const OpenMM::Integrator& integrator);

/** Whether the Force's charges are of a kind that a NonbondedForce does not describe. */
bool hasOwnElectrostatics(const OpenMM::Force& force);

}  // namespace PotMap
