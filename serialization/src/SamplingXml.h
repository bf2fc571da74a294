#pragma once

// The parts of the XML that every sampling Force has.

#include <string>
#include <vector>

#include "openmm/Vec3.h"
#include "openmm/serialization/SerializationNode.h"
#include "potmap/SamplingForce.h"

namespace PotMap {

template <class Vector>
void writeVector(OpenMM::SerializationNode& parent, const std::string& name, const Vector& vector) {
    parent.createChildNode(name)
        .setDoubleProperty("x", vector[0])
        .setDoubleProperty("y", vector[1])
        .setDoubleProperty("z", vector[2]);
}
OpenMM::Vec3 readVector(const OpenMM::SerializationNode& node);

void writeParticles(OpenMM::SerializationNode& node, const std::vector<int>& indices);
std::vector<int> readParticles(const OpenMM::SerializationNode& node);

/** Users' text is stored percent-encoded, since XML has no way to hold some characters and changes others. */
void writeText(OpenMM::SerializationNode& node, const std::string& name, const std::string& text);
std::string readText(const OpenMM::SerializationNode& node, const std::string& name);

/** Write the attributes of a SamplingForce, apart from the version. */
void writeSampling(const SamplingForce& force, OpenMM::SerializationNode& node);
/** Write its child elements: the charges and the applied field, if it has them. */
void writeSamplingChildren(const SamplingForce& force, OpenMM::SerializationNode& node);

/** Check the version, and read the attributes. */
void readSampling(const OpenMM::SerializationNode& node, int latestVersion, SamplingForce& force);
/** Read a child element that the subclass does not know. Throws unless it is one of those. */
void readSamplingChild(const OpenMM::SerializationNode& child, SamplingForce& force);

}  // namespace PotMap
