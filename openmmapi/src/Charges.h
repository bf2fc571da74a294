#pragma once

#include <string>
#include <vector>

#include "openmm/System.h"
#include "openmm/internal/ContextImpl.h"
#include "potmap/core/Settings.h"

namespace PotMap {

/** The charge of every particle as the map sees it, in e: 0 unless it is a source. */
class Charges {
public:
    Charges() = default;
    /** Throws if the System has no single source of charges and the settings give none. */
    Charges(const Settings& settings, const OpenMM::System& system);

    /** Apply the Context's current parameter offsets, and return whether that changed anything. */
    bool update(OpenMM::ContextImpl& context);

    const std::vector<double>& values() const { return current; }
    double net() const;
    int numCharged() const;
    /** A fingerprint of the charges without their offsets. */
    std::string describe() const;

private:
    struct Offset {
        int parameter;
        int particle;
        double scale;
    };

    std::vector<double> base;
    std::vector<double> current;
    std::vector<Offset> offsets;
    std::vector<std::string> parameterNames;
    std::vector<double> parameterValues;
};

}  // namespace PotMap
