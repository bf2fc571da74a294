#include "SamplingXml.h"

#include <charconv>
#include <string_view>

#include "openmm/OpenMMException.h"
#include "potmap/core/Text.h"

namespace PotMap {

using OpenMM::OpenMMException;
using OpenMM::SerializationNode;

OpenMM::Vec3 readVector(const SerializationNode& node) {
    return {node.getDoubleProperty("x"), node.getDoubleProperty("y"), node.getDoubleProperty("z")};
}

void writeParticles(SerializationNode& node, const std::vector<int>& indices) {
    for (const int index : indices)
        node.createChildNode("Particle").setIntProperty("index", index);
}

std::vector<int> readParticles(const SerializationNode& node) {
    std::vector<int> indices;
    for (const SerializationNode& particle : node.getChildren())
        indices.push_back(particle.getIntProperty("index"));
    return indices;
}

void writeText(SerializationNode& node, const std::string& name, const std::string& text) {
    // OpenMM's reader drops a lone character that follows an entity, so none is written.
    constexpr std::string_view special = "%&<>\"'";
    std::string encoded;
    for (const unsigned char c : text)
        if (c < ' ' || c > '~' || special.find(static_cast<char>(c)) != std::string_view::npos)
            encoded += {'%', "0123456789ABCDEF"[c / 16], "0123456789ABCDEF"[c % 16]};
        else
            encoded += static_cast<char>(c);
    node.setStringProperty(name, encoded);
}

std::string readText(const SerializationNode& node, const std::string& name) {
    const std::string& encoded = node.getStringProperty(name);
    std::string text;
    for (std::size_t i = 0; i < encoded.size(); i++) {
        auto code = static_cast<unsigned char>(encoded[i]);
        if (code == '%' && i + 2 < encoded.size()) {
            std::from_chars(&encoded[i + 1], &encoded[i + 1] + 2, code, 16);
            i += 2;
        }
        text += static_cast<char>(code);
    }
    return text;
}

void writeSampling(const SamplingForce& force, SerializationNode& node) {
    node.setStringProperty("name", force.getName());
    node.setIntProperty("forceGroup", force.getForceGroup());
    node.setIntProperty("boundary", force.getBoundary());
    node.setIntProperty("sampleInterval", force.getSampleInterval());
    node.setDoubleProperty("errorTolerance", force.getErrorTolerance());
    if (!force.getMetadata().empty())
        writeText(node, "metadata", force.getMetadata());
    if (!force.getStudyState().empty())
        writeText(node, "study", force.getStudyState());
}

void writeSamplingChildren(const SamplingForce& force, SerializationNode& node) {
    if (const auto field = force.getAppliedField())
        writeVector(node, "AppliedField", *field);
    if (force.getCharges().empty())
        return;
    SerializationNode& child = node.createChildNode("Charges");
    for (const double charge : force.getCharges())
        child.createChildNode("Particle").setDoubleProperty("q", charge);
}

void readSampling(const SerializationNode& node, int latestVersion, SamplingForce& force) {
    if (const int version = node.getIntProperty("version"); version < 1 || version > latestVersion)
        throw OpenMMException(text(force.getName(), ": the XML has version ", version,
                                   ", and this openmm-potmap reads up to version ", latestVersion, "; upgrade it"));
    force.setName(node.getStringProperty("name"));
    force.setForceGroup(node.getIntProperty("forceGroup"));
    force.setBoundary(static_cast<SamplingForce::Boundary>(node.getIntProperty("boundary")));
    force.setSampleInterval(node.getIntProperty("sampleInterval"));
    force.setErrorTolerance(node.getDoubleProperty("errorTolerance"));
    if (node.hasProperty("metadata"))
        force.setMetadata(readText(node, "metadata"));
    if (node.hasProperty("study"))
        force.setStudyState(readText(node, "study"));
}

void readSamplingChild(const SerializationNode& child, SamplingForce& force) {
    if (child.getName() == "AppliedField")
        return force.setAppliedField(readVector(child));
    if (child.getName() != "Charges")
        throw OpenMMException(force.getName() + ": the XML holds an unknown setting, <" + child.getName() + ">");
    std::vector<double> charges;
    for (const SerializationNode& particle : child.getChildren())
        charges.push_back(particle.getDoubleProperty("q"));
    force.setCharges(charges);
}

}  // namespace PotMap
