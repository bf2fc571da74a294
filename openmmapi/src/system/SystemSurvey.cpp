#include "system/SystemSurvey.h"

namespace PotMap {

bool hasImplicitSolvent(const OpenMM::System& system) {
    for (int i = 0; i < system.getNumForces(); i++)
        for (const char* kind : {"GBSAOBCForce", "CustomGBForce", "AmoebaGeneralizedKirkwoodForce"})
            if (hasTypeNamed(system.getForce(i), kind))
                return true;
    return false;
}

std::string kindOfElectrostatics(const OpenMM::Force& force) {
    for (const char* kind :
         {"AmoebaMultipoleForce", "AmoebaGeneralizedKirkwoodForce", "HippoNonbondedForce", "ConstantPotentialForce"})
        if (hasTypeNamed(force, kind))
            return kind;
    return "";
}

}  // namespace PotMap
