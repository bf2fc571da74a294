#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "potmap/core/Geometry.h"

namespace PotMap {

/** What a user can set on any sampling Force. SamplingForce documents each field. */
struct SamplingSettings {
    /** The values of SamplingForce::Boundary. */
    static constexpr int AutomaticBoundary = 0, Open = 1, Periodic = 2;

    int boundary = AutomaticBoundary;
    int sampleInterval = 100;
    std::vector<double> charges;
    double errorTolerance = 1e-3;
    std::optional<Vector3> appliedField;
    /** Whether setScreening was called, even if it named the vacuum. */
    bool hasMedium = false;
    std::string metadata;
    std::string studyState;
};

/** Settings as text, keyed by the name of the setter. Long lists appear as a length and a checksum. */
using Description = std::map<std::string, std::string>;

/** "setX (1.2 there, 1.4 here)" for each setting that differs; empty if none does. */
std::string listDifferences(const Description& there, const Description& here);

/** A set of particles as a length and a checksum. */
std::string describeParticles(std::vector<int> indices);

// These throw std::invalid_argument, naming the setter.

/** Every index must be below `numParticles`. */
void checkIndices(const std::string& setter, const std::vector<int>& indices, int numParticles);

/** A list must be empty or have one item per particle. */
void checkLength(const char* setter, const char* items, std::size_t length, int numParticles);

}  // namespace PotMap
