#pragma once

#include <functional>
#include <vector>

#include "openmm/System.h"
#include "potmap/core/settings/SamplingSettings.h"
#include "potmap/internal/Charges.h"

namespace PotMap {

/** The uniform electric field that a System's CustomExternalForces and its ConstantPotentialForce put on the charges.
 */
class AppliedField {
public:
    /** A field that the settings give replaces the System's. */
    AppliedField(const OpenMM::System& system, const SamplingSettings& settings);

    /** Whether new parameters of this Force could change the field. */
    static bool dependsOn(const OpenMM::Force& force);

    /** Whether there is a field at some values of the parameters. */
    bool exists() const { return external || length(constant) > 0; }
    /** False if the System's field varies in space, or acts on only some of the charges. */
    bool isUniform() const { return uniform; }

    /** In kJ/mol/nm/e; NaN unless it is uniform. A parameter that is not among these has its default. */
    Vector3 at(const Parameters& parameters) const;

private:
    void readExternalForces(const OpenMM::System& system, const std::vector<double>& givenCharges);

    Vector3 constant{};
    std::function<Vector3(const Parameters&)> external;
    bool uniform = true;
};

}  // namespace PotMap
