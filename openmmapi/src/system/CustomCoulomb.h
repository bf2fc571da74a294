#pragma once

#include <string>
#include <vector>

#include "openmm/System.h"

namespace PotMap {

/** The charges of the System's own NonbondedForce, an item for each particle. */
struct OrdinaryCharges {
    const std::vector<double>& base;
    /** Whether it has a charge, or an offset that can give it one. */
    std::vector<bool> isCharged;
};

/**
 * The Force, as a message would name it, that has a Coulomb term with charges which the NonbondedForce lacks; empty if
 * there is none. A term that only damps or rescales the NonbondedForce's own charges does not count.
 */
std::string findCustomCoulomb(const OpenMM::System& system, const OrdinaryCharges& charges);

}  // namespace PotMap
