#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "openmm/System.h"
#include "openmm/internal/ContextImpl.h"

namespace PotMap {

/** The charge of every particle as a Force sees it, in e: 0 unless the Force uses that particle. */
class Charges {
public:
    /**
     * Throws if `given` is empty and the System has no single source of charges.
     *
     * @param given  one per particle, or none for the NonbondedForce's
     * @param used   the particles that count; all, if this is empty
     */
    Charges(const OpenMM::System& system, const std::vector<double>& given, std::vector<int> used);

    /** The charges of all particles in a new Context. */
    static std::vector<double> atDefaults(const OpenMM::System& system);

    /** Read the charges anew. If this throws, nothing has changed. */
    void replace(const OpenMM::System& system, const std::vector<double>& given);

    /** Apply the Context's current parameter offsets. */
    void update(OpenMM::ContextImpl& context);

    const std::vector<double>& values() const { return current; }
    /** Above 0, and different after every change of the values. */
    std::int64_t getVersion() const { return version; }
    bool areGiven() const { return given; }
    /** A fingerprint of the charges without their offsets. */
    std::string describe() const;

private:
    struct Offset {
        int parameter;
        int particle;
        double scale;
    };

    void apply(std::vector<double> parameters);

    std::vector<int> used;
    bool given;
    std::int64_t version = 1;
    std::vector<double> base;
    std::vector<double> current;
    std::vector<Offset> offsets;
    std::vector<std::string> parameterNames;
    std::vector<double> parameterValues;
};

}  // namespace PotMap
