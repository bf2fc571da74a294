#include "potmap/internal/ContextState.h"

#include <algorithm>

#include "openmm/System.h"
#include "openmm/VirtualSite.h"
#include "openmm/internal/ForceImpl.h"
#include "openmm/reference/ReferencePlatform.h"

namespace PotMap {

bool runsOnHost(OpenMM::ContextImpl& context) {
    const std::string& platform = context.getPlatform().getName();
    return platform == "Reference" || platform == "CPU";
}

std::vector<OpenMM::Vec3>* hostPositions(OpenMM::ContextImpl& context) {
    using Data = OpenMM::ReferencePlatform::PlatformData;
    return runsOnHost(context) ? static_cast<Data*>(context.getPlatformData())->positions : nullptr;
}

bool readPositions(OpenMM::ContextImpl& context, std::vector<Vector3>& positions) {
    const std::vector<OpenMM::Vec3>* own = hostPositions(context);
    std::vector<OpenMM::Vec3> fetched;
    if (own == nullptr)
        context.getPositions(fetched);
    const std::vector<OpenMM::Vec3>& vectors = own != nullptr ? *own : fetched;
    positions.resize(vectors.size());
    bool areFinite = true;
    for (std::size_t i = 0; i < vectors.size(); i++) {
        positions[i] = toVector3(vectors[i]);
        areFinite &= isFinite(positions[i]);
    }
    return areFinite;
}

Box readBox(OpenMM::ContextImpl& context) {
    std::array<OpenMM::Vec3, 3> vectors;
    context.getPeriodicBoxVectors(vectors[0], vectors[1], vectors[2]);
    return {toVector3(vectors[0]), toVector3(vectors[1]), toVector3(vectors[2])};
}

void placeVirtualSites(OpenMM::ContextImpl& context) {
    const OpenMM::System& system = context.getSystem();
    std::vector<const OpenMM::VirtualSite*> sites;
    for (int i = 0; i < system.getNumParticles(); i++)
        if (system.isVirtualSite(i))
            sites.push_back(&system.getVirtualSite(i));
    std::vector<Vector3> positions;
    if (sites.empty() || !readPositions(context, positions))
        return;
    const Box box = readBox(context);
    const double longest = std::min({box[0][0], box[1][1], box[2][2]}) / 2;
    const auto isSplit = [&](const OpenMM::VirtualSite* site) {
        for (int i = 1; i < site->getNumParticles(); i++)
            if (length(difference(positions[site->getParticle(i)], positions[site->getParticle(0)])) > longest)
                return true;
        return false;
    };
    if (!system.usesPeriodicBoundaryConditions() || std::none_of(sites.begin(), sites.end(), isSplit))
        context.computeVirtualSites();
}

std::vector<std::pair<int, int>> readBonds(OpenMM::ContextImpl& context) {
    const OpenMM::System& system = context.getSystem();
    std::vector<std::pair<int, int>> bonds(system.getNumConstraints());
    double distance = 0;
    for (int i = 0; i < system.getNumConstraints(); i++)
        system.getConstraintParameters(i, bonds[i].first, bonds[i].second, distance);
    for (const OpenMM::ForceImpl* force : context.getForceImpls())
        for (const auto& bond : force->getBondedParticles())
            bonds.push_back(bond);
    for (int i = 0; i < system.getNumParticles(); i++)
        if (system.isVirtualSite(i))
            bonds.emplace_back(i, system.getVirtualSite(i).getParticle(0));
    return bonds;
}

}  // namespace PotMap
