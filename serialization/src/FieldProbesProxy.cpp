// Stores a FieldProbes' settings as XML. The readings belong to a Context and are saved by checkpoints.

#include <memory>
#include <vector>

#include "SamplingXml.h"
#include "openmm/OpenMMException.h"
#include "openmm/serialization/SerializationProxy.h"
#include "potmap/FieldProbes.h"

namespace PotMap {
namespace {

using OpenMM::SerializationNode;

constexpr int LatestVersion = 2;

void writeProbe(const Probe& probe, SerializationNode& parent) {
    const std::vector<int>& ends = probe.particles;
    if (probe.kind == Probe::Kind::Point)
        writeVector(parent, "Point", probe.position);
    else if (probe.kind == Probe::Kind::Particle)
        parent.createChildNode("Particle").setIntProperty("index", ends[0]);
    else
        parent.createChildNode("Bond")
            .setIntProperty("a", ends[0])
            .setIntProperty("b", ends[1])
            .setBoolProperty("midpoint", probe.kind == Probe::Kind::Midpoint);
    if (!probe.excluded.empty())
        writeParticles(parent.getChildren().back().createChildNode("Excluded"), probe.excluded);
}

void readProbe(const SerializationNode& node, FieldProbes& force) {
    const std::vector<int> excluded =
        node.getChildren().empty() ? std::vector<int>() : readParticles(node.getChildNode("Excluded"));
    if (node.getName() == "Point")
        force.addPointProbe(readVector(node), excluded);
    else if (node.getName() == "Particle")
        force.addParticleProbe(node.getIntProperty("index"), excluded);
    else if (node.getName() == "Bond")
        force.addBondProbe(node.getIntProperty("a"), node.getIntProperty("b"), excluded,
                           node.getBoolProperty("midpoint"));
    else
        throw OpenMM::OpenMMException(force.getName() + ": the XML holds an unknown probe, <" + node.getName() + ">");
}

void readChild(const SerializationNode& child, FieldProbes& force) {
    if (child.getName() == "Probes") {
        for (const SerializationNode& probe : child.getChildren())
            readProbe(probe, force);
    } else if (child.getName() == "Groups") {
        std::vector<int> labels;
        for (const SerializationNode& particle : child.getChildren())
            labels.push_back(particle.getIntProperty("group"));
        force.setGroups(labels);
    } else {
        readSamplingChild(child, force);
    }
}

class FieldProbesProxy : public OpenMM::SerializationProxy {
public:
    FieldProbesProxy() : SerializationProxy("FieldProbes") { registerProxy(typeid(FieldProbes), this); }

    void serialize(const void* object, SerializationNode& node) const override {
        const auto& force = *static_cast<const FieldProbes*>(object);
        node.setIntProperty("version", LatestVersion);
        node.setIntProperty("series", force.getSeries());
        node.setDoubleProperty("seriesLimit", force.getSeriesLimit());
        if (force.hasScreening())
            node.setDoubleProperty("dielectric", force.getDielectric());
        writeSampling(force, node);
        writeSamplingChildren(force, node);
        SerializationNode& probes = node.createChildNode("Probes");
        for (int i = 0; i < force.getNumProbes(); i++)
            writeProbe(force.getProbeParameters(i), probes);
        if (force.getGroups().empty())
            return;
        SerializationNode& groups = node.createChildNode("Groups");
        for (const int label : force.getGroups())
            groups.createChildNode("Particle").setIntProperty("group", label);
    }

    void* deserialize(const SerializationNode& node) const override {
        auto force = std::make_unique<FieldProbes>();
        readSampling(node, LatestVersion, *force);
        force->setSeries(static_cast<FieldProbes::Series>(node.getIntProperty("series")));
        force->setSeriesLimit(node.getDoubleProperty("seriesLimit"));
        if (node.hasProperty("dielectric"))
            force->setScreening(node.getDoubleProperty("dielectric"));
        for (const SerializationNode& child : node.getChildren())
            readChild(child, *force);
        return force.release();
    }
};

const FieldProbesProxy proxy;

}  // namespace
}  // namespace PotMap
