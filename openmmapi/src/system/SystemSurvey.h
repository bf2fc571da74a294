#pragma once

// What the other Forces and the integrator mean for a sampling Force.

#include <string>

#include "openmm/Force.h"
#include "openmm/Integrator.h"
#include "openmm/System.h"

namespace PotMap {

bool hasImplicitSolvent(const OpenMM::System& system);

/** Throw if this integrator's steps cannot be sampled at an interval. */
void checkIntervalSampling(const OpenMM::Integrator& integrator);

/** The class of a Force whose electrostatics a NonbondedForce cannot describe; else empty. */
std::string kindOfElectrostatics(const OpenMM::Force& force);

}  // namespace PotMap
