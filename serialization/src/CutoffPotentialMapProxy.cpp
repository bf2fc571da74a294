// Stores a CutoffPotentialMap's settings as XML. The average belongs to a Context and is saved by checkpoints.

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "openmm/OpenMMException.h"
#include "openmm/serialization/SerializationNode.h"
#include "openmm/serialization/SerializationProxy.h"
#include "potmap/CutoffPotentialMap.h"

namespace PotMap {
namespace {

using OpenMM::OpenMMException;
using OpenMM::SerializationNode;
using OpenMM::Vec3;

constexpr int Version = 1;

template <class Vector>
void writeVector(SerializationNode& parent, const std::string& name, const Vector& vector) {
    parent.createChildNode(name)
        .setDoubleProperty("x", vector[0])
        .setDoubleProperty("y", vector[1])
        .setDoubleProperty("z", vector[2]);
}

Vec3 readVector(const SerializationNode& node) {
    return {node.getDoubleProperty("x"), node.getDoubleProperty("y"), node.getDoubleProperty("z")};
}

void writeSize(SerializationNode& node, const Index3& size) {
    node.setIntProperty("nx", size[0]).setIntProperty("ny", size[1]).setIntProperty("nz", size[2]);
}

Index3 readSize(const SerializationNode& node) {
    return {node.getIntProperty("nx"), node.getIntProperty("ny"), node.getIntProperty("nz")};
}

void writeParticles(SerializationNode& node, const std::vector<int>& indices) {
    for (int index : indices) {
        node.createChildNode("Particle").setIntProperty("index", index);
    }
}

std::vector<int> readParticles(const SerializationNode& node) {
    std::vector<int> indices;
    for (const SerializationNode& particle : node.getChildren()) {
        indices.push_back(particle.getIntProperty("index"));
    }
    return indices;
}

template <class Enum>
Enum readEnum(const SerializationNode& node, const std::string& name, Enum last) {
    const int value = node.getIntProperty(name);
    if (value < 0 || value > last) {
        throw OpenMMException("CutoffPotentialMap: the stored " + name + " is " + std::to_string(value) +
                              ", but must be between 0 and " + std::to_string(last));
    }
    return static_cast<Enum>(value);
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
    if (!force.getCharges().empty()) {
        SerializationNode& child = node.createChildNode("Charges");
        for (double charge : force.getCharges()) {
            child.createChildNode("Particle").setDoubleProperty("q", charge);
        }
    }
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
    } else if (name == "Charges") {
        std::vector<double> charges;
        for (const SerializationNode& particle : node.getChildren()) {
            charges.push_back(particle.getDoubleProperty("q"));
        }
        force.setCharges(charges);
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
    } else {
        throw OpenMMException("CutoffPotentialMap: the XML holds an unknown setting, <" + name + ">");
    }
}

class CutoffPotentialMapProxy : public OpenMM::SerializationProxy {
public:
    CutoffPotentialMapProxy() : SerializationProxy("CutoffPotentialMap") {
        registerProxy(typeid(CutoffPotentialMap), this);
    }

    void serialize(const void* object, SerializationNode& node) const override {
        const auto& force = *static_cast<const CutoffPotentialMap*>(object);
        node.setIntProperty("version", Version);
        node.setStringProperty("name", force.getName());
        node.setIntProperty("forceGroup", force.getForceGroup());
        node.setDoubleProperty("cutoff", force.getCutoffDistance());
        node.setDoubleProperty("gridSpacing", force.getGridSpacing());
        node.setDoubleProperty("gridPadding", force.getGridPadding());
        node.setIntProperty("boundary", force.getBoundary());
        node.setIntProperty("sampleInterval", force.getSampleInterval());
        node.setDoubleProperty("exclusionRadius", force.getExclusionRadius());
        node.setIntProperty("range", force.getRange());
        node.setDoubleProperty("smearing", force.getSmearing());
        node.setIntProperty("algorithm", force.getAlgorithm());
        node.setDoubleProperty("errorTolerance", force.getErrorTolerance());
        node.setIntProperty("samplesPerBlock", force.getSamplesPerBlock());
        writeOptionalSettings(force, node);
    }

    void* deserialize(const SerializationNode& node) const override {
        const int version = node.getIntProperty("version");
        if (version < 1 || version > Version) {
            throw OpenMMException("CutoffPotentialMap: the XML has version " + std::to_string(version) +
                                  ", and this openmm-potmap reads up to version " + std::to_string(Version) +
                                  "; upgrade it");
        }
        auto force = std::make_unique<CutoffPotentialMap>();
        force->setName(node.getStringProperty("name"));
        force->setForceGroup(node.getIntProperty("forceGroup"));
        force->setCutoffDistance(node.getDoubleProperty("cutoff"));
        force->setGridSpacing(node.getDoubleProperty("gridSpacing"));
        force->setGridPadding(node.getDoubleProperty("gridPadding"));
        force->setBoundary(readEnum(node, "boundary", CutoffPotentialMap::Periodic));
        force->setSampleInterval(node.getIntProperty("sampleInterval"));
        force->setExclusionRadius(node.getDoubleProperty("exclusionRadius"));
        force->setRange(readEnum(node, "range", CutoffPotentialMap::FullRange));
        force->setSmearing(node.getDoubleProperty("smearing"));
        force->setAlgorithm(readEnum(node, "algorithm", CutoffPotentialMap::Mesh));
        force->setErrorTolerance(node.getDoubleProperty("errorTolerance"));
        force->setSamplesPerBlock(node.getIntProperty("samplesPerBlock"));
        for (const SerializationNode& child : node.getChildren()) {
            readOptionalSetting(child, *force);
        }
        return force.release();
    }
};

const CutoffPotentialMapProxy proxy;

}  // namespace
}  // namespace PotMap
