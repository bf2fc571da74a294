#include "system/SystemSurvey.h"

#include <numeric>

#include "openmm/VirtualSite.h"
#include "openmm/serialization/SerializationNode.h"
#include "openmm/serialization/SerializationProxy.h"

namespace PotMap {

bool hasImplicitSolvent(const OpenMM::System& system) {
    for (int i = 0; i < system.getNumForces(); i++)
        for (const char* kind : {"GBSAOBCForce", "CustomGBForce", "AmoebaGeneralizedKirkwoodForce"})
            if (hasTypeNamed(system.getForce(i), kind))
                return true;
    return false;
}

std::vector<int> findHosts(const OpenMM::System& system) {
    std::vector<int> hosts(system.getNumParticles());
    std::iota(hosts.begin(), hosts.end(), 0);
    for (int i = 0; i < system.getNumParticles(); i++)
        if (system.isVirtualSite(i))
            hosts[i] = system.getVirtualSite(i).getParticle(0);
    for (int i = 0; i < system.getNumForces(); i++) {
        const OpenMM::Force& force = system.getForce(i);
        if (!hasTypeNamed(force, "DrudeForce"))
            continue;
        // Its proxy reads it, so that OpenMM's Drude library need not be linked.
        OpenMM::SerializationNode node;
        OpenMM::SerializationProxy::getProxy(typeid(force)).serialize(&force, node);
        for (const OpenMM::SerializationNode& particle : node.getChildNode("Particles").getChildren())
            hosts.at(particle.getIntProperty("p")) = particle.getIntProperty("p1");
    }
    return hosts;
}

std::string kindOfElectrostatics(const OpenMM::Force& force) {
    for (const char* kind :
         {"AmoebaMultipoleForce", "AmoebaGeneralizedKirkwoodForce", "HippoNonbondedForce", "ConstantPotentialForce"})
        if (hasTypeNamed(force, kind))
            return kind;
    return "";
}

}  // namespace PotMap
