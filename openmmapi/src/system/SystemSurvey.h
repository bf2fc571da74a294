#pragma once

// What the System's other Forces mean for a sampling Force.

#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "openmm/Force.h"
#include "openmm/System.h"

namespace PotMap {

/** Goes by the name of the object's type, so that OpenMM's optional libraries need not be linked. */
template <class Base>
bool hasTypeNamed(const Base& object, std::string_view name) {
    return std::string_view(typeid(object).name()).find(name) != std::string_view::npos;
}

bool hasImplicitSolvent(const OpenMM::System& system);

/** For each particle, the atom that it is a part of: another one for a Drude particle or a virtual site. */
std::vector<int> findHosts(const OpenMM::System& system);

/** The class of a Force whose electrostatics a NonbondedForce cannot describe; else empty. */
std::string kindOfElectrostatics(const OpenMM::Force& force);

}  // namespace PotMap
