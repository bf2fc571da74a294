// Stores a CutoffPotentialMap's settings as XML. The average belongs to a Context and is saved by checkpoints.

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "SamplingXml.h"
#include "openmm/serialization/SerializationProxy.h"
#include "potmap/CutoffPotentialMap.h"
#include "potmap/core/settings/SettingTable.h"
#include "potmap/internal/Errors.h"

namespace PotMap {
namespace {

using OpenMM::SerializationNode;
using OpenMM::Vec3;

/** A Force is written in the lowest version that holds its settings, which older releases can then read. */
constexpr int LatestVersion = 3;

bool namesVacuum(const CutoffPotentialMap& force) {
    return force.hasScreening() && force.getDielectric() == 1 && force.getDebyeLength() == 0;
}

/** The version that the settings outside the table need. */
int versionOfLists(const CutoffPotentialMap& force) {
    if (!force.getStudyState().empty() || force.getAppliedField() || namesVacuum(force) || force.getPoissonBoltzmann())
        return 3;
    for (int i = 0; i < force.getNumGroups(); i++)
        if ((force.getGroupParameters(i).quantities & CutoffPotentialMap::CoulombPotential) != 0)
            return 3;
    return force.getMetadata().empty() && force.getNumGroups() == 0 && force.getSamplesPerBlock() >= 0 ? 1 : 2;
}

void writeSize(SerializationNode& node, const Index3& size) {
    node.setIntProperty("nx", size[0]).setIntProperty("ny", size[1]).setIntProperty("nz", size[2]);
}

Index3 readSize(const SerializationNode& node) {
    return {node.getIntProperty("nx"), node.getIntProperty("ny"), node.getIntProperty("nz")};
}

void writePoisson(const PoissonSettings& poisson, SerializationNode& node) {
    for (const auto& [name, member] : PoissonSettings::numbers())
        node.setDoubleProperty(name, poisson.*member);
    node.setBoolProperty("linear", poisson.linear);
    for (const double radius : poisson.radii)
        node.createChildNode("Particle").setDoubleProperty("radius", radius);
}

void readPoisson(const SerializationNode& node, CutoffPotentialMap& force) {
    PoissonSettings read;
    for (const auto& [name, member] : PoissonSettings::numbers())
        read.*member = node.getDoubleProperty(name);
    for (const SerializationNode& particle : node.getChildren())
        read.radii.push_back(particle.getDoubleProperty("radius"));
    force.setPoissonBoltzmann(read.radii, read.salt, read.temperature, read.soluteDielectric, read.solventDielectric,
                              read.probeRadius, read.ionRadius, node.getBoolProperty("linear"));
}

/** A setting that is unset by default is a child node, present only if it has been set. */
void writeOptionalSettings(const CutoffPotentialMap& force, SerializationNode& node) {
    if (const auto center = force.getGridCenter()) {
        writeVector(node, "GridCenter", *center);
    }
    if (const auto size = force.getGridSize()) {
        writeSize(node.createChildNode("GridSize"), *size);
    }
    if (const auto grid = force.getGrid()) {
        SerializationNode& child = node.createChildNode("Grid");
        writeSize(child, grid->size);
        writeVector(child, "Origin", grid->origin);
        writeVector(child, "Spacing", grid->spacing);
    }
    writeSamplingChildren(force, node);
    if (!force.getSourceParticles().empty()) {
        writeParticles(node.createChildNode("Sources"), force.getSourceParticles());
    }
    if (!force.getAlignmentParticles().empty()) {
        SerializationNode& child = node.createChildNode("Alignment");
        writeParticles(child.createChildNode("Particles"), force.getAlignmentParticles());
        SerializationNode& reference = child.createChildNode("Reference");
        for (const Vec3& position : force.getAlignmentReference()) {
            writeVector(reference, "Position", position);
        }
    }
    if (!force.getCenteringParticles().empty()) {
        SerializationNode& child = node.createChildNode("Centering");
        child.setStringProperty("axes", force.getCenteringAxes());
        writeParticles(child, force.getCenteringParticles());
    }
    if (const auto target = force.getCenteringTarget()) {
        writeVector(node, "CenteringTarget", *target);
    }
    if (const auto& poisson = force.getPoissonBoltzmann()) {
        writePoisson(*poisson, node.createChildNode("PoissonBoltzmann"));
    }
    for (int i = 0; i < force.getNumGroups(); i++) {
        const Settings::Group& group = force.getGroupParameters(i);
        SerializationNode& child = node.createChildNode("Group");
        writeText(child, "name", group.name);
        child.setIntProperty("quantities", group.quantities);
        writeParticles(child, group.particles);
    }
}

void readOptionalSetting(const SerializationNode& node, CutoffPotentialMap& force) {
    const std::string& name = node.getName();
    if (name == "GridCenter") {
        force.setGridCenter(readVector(node));
    } else if (name == "GridSize") {
        const auto [nx, ny, nz] = readSize(node);
        force.setGridSize(nx, ny, nz);
    } else if (name == "Grid") {
        const auto [nx, ny, nz] = readSize(node);
        force.setGrid(readVector(node.getChildNode("Origin")), readVector(node.getChildNode("Spacing")), nx, ny, nz);
    } else if (name == "Sources") {
        force.setSourceParticles(readParticles(node));
    } else if (name == "Alignment") {
        const auto& positions = node.getChildNode("Reference").getChildren();
        std::vector<Vec3> reference(positions.size());
        std::transform(positions.begin(), positions.end(), reference.begin(), readVector);
        force.setAlignment(readParticles(node.getChildNode("Particles")), reference);
    } else if (name == "Centering") {
        force.setCentering(readParticles(node), node.getStringProperty("axes"));
    } else if (name == "CenteringTarget") {
        force.setCenteringTarget(readVector(node));
    } else if (name == "PoissonBoltzmann") {
        readPoisson(node, force);
    } else if (name == "Group") {
        force.addGroup(readText(node, "name"), readParticles(node), node.getIntProperty("quantities"));
    } else {
        readSamplingChild(node, force);
    }
}

}  // namespace

class CutoffPotentialMapProxy : public OpenMM::SerializationProxy {
public:
    CutoffPotentialMapProxy() : SerializationProxy("CutoffPotentialMap") {
        registerProxy(typeid(CutoffPotentialMap), this);
    }

    void serialize(const void* object, SerializationNode& node) const override {
        const auto& force = *static_cast<const CutoffPotentialMap*>(object);
        int version = versionOfLists(force);
        for (const ScalarSetting& setting : scalarSettings()) {
            if (setting.version > 1 && setting.isDefault(force.settings))
                continue;
            version = std::max(version, setting.version);
            if (std::holds_alternative<int Settings::*>(setting.field))
                node.setIntProperty(setting.xmlName, static_cast<int>(setting.get(force.settings)));
            else
                node.setDoubleProperty(setting.xmlName, setting.get(force.settings));
        }
        node.setIntProperty("version", version);
        if (namesVacuum(force))
            node.setDoubleProperty("dielectric", 1);
        writeSampling(force, node);
        writeOptionalSettings(force, node);
    }

    void* deserialize(const SerializationNode& node) const override {
        auto force = std::make_unique<CutoffPotentialMap>();
        readSampling(node, LatestVersion, *force);
        for (const ScalarSetting& setting : scalarSettings()) {
            if (setting.version > 1 && !node.hasProperty(setting.xmlName))
                continue;
            const double value = std::holds_alternative<int Settings::*>(setting.field)
                                     ? node.getIntProperty(setting.xmlName)
                                     : node.getDoubleProperty(setting.xmlName);
            require(setting.domain.contains(value), "CutoffPotentialMap", "the stored ", setting.xmlName, " is ", value,
                    ", but must ", setting.domain.requirement);
            setting.set(force->settings, value);
        }
        force->settings.hasMedium = node.hasProperty("dielectric") || node.hasProperty("debyeLength");
        for (const SerializationNode& child : node.getChildren())
            readOptionalSetting(child, *force);
        return force.release();
    }
};

namespace {
const CutoffPotentialMapProxy proxy;
}  // namespace

}  // namespace PotMap
