#include "potmap/internal/SolvedSources.h"

#include <set>

#include "openmm/ConstantPotentialForce.h"
#include "openmm/NonbondedForce.h"
#include "openmm/internal/ConstantPotentialForceImpl.h"
#include "potmap/core/Text.h"
#include "system/SystemSurvey.h"

namespace PotMap {
namespace {

/** One volt, in kJ/mol/e. */
constexpr double Volt = 96.48533212331001;

class Electrodes : public SolvedSources {
public:
    explicit Electrodes(const OpenMM::ConstantPotentialForce& force) {
        name = "ConstantPotentialForce";
        OpenMM::Vec3 field;
        force.getExternalField(field);
        fixedCharges.resize(force.getNumParticles());
        widths.resize(force.getNumParticles());
        traits.resize(force.getNumParticles());
        for (int i = 0; i < force.getNumParticles(); i++)
            force.getParticleParameters(i, fixedCharges[i]);
        const double constraint = force.getUseChargeConstraint() ? 1 + force.getChargeConstraintTarget() : 0;
        for (int electrode = 0; electrode < force.getNumElectrodes(); electrode++) {
            std::set<int> particles;
            double potential = 0, width = 0, thomasFermiScale = 0;
            force.getElectrodeParameters(electrode, particles, potential, width, thomasFermiScale);
            for (const int i : particles) {
                fixedCharges.at(i) = 0;
                widths[i] = width * std::sqrt(0.5);
                traits[i] = (potential + field.dot({3, 5, 7})) / Volt + width + thomasFermiScale + constraint;
            }
        }
    }

    void solve(OpenMM::ContextImpl& context, const std::vector<Vector3>& /*positions*/, std::vector<double>& charges,
               std::vector<Poles>& /*moments*/) override {
        // OpenMM keeps the solution, so the step that follows does not solve again.
        findImpl<OpenMM::ConstantPotentialForceImpl>(context).getCharges(context, charges);
    }
};

bool hasCharges(const OpenMM::NonbondedForce& force) {
    double charge = 0, sigma = 0, epsilon = 0;
    for (int i = 0; i < force.getNumParticles() && charge == 0; i++)
        force.getParticleParameters(i, charge, sigma, epsilon);
    std::string parameter;
    for (int i = 0, particle = 0; i < force.getNumParticleParameterOffsets() && charge == 0; i++)
        force.getParticleParameterOffset(i, parameter, particle, charge, sigma, epsilon);
    return charge != 0;
}

OpenMM::OpenMMException refuse(const std::string& cause) {
    return OpenMM::OpenMMException(cause + "; setCharges gives the potential of fixed charges, which is only a part");
}

}  // namespace

AmoebaSupport& amoebaSupport() {
    static AmoebaSupport support;
    return support;
}

std::unique_ptr<SolvedSources> findSolvedSources(const OpenMM::System& system) {
    const OpenMM::Force* found = nullptr;
    std::string name;
    for (int i = 0; i < system.getNumForces(); i++) {
        const std::string kind = kindOfElectrostatics(system.getForce(i));
        if (kind == "HippoNonbondedForce" || kind == "AmoebaGeneralizedKirkwoodForce")
            throw refuse("the sources of the System's " + kind + " cannot be read");
        if (!kind.empty() && found != nullptr)
            throw refuse(text("both the System's ", name, " and its ", kind, " have sources, so they are ambiguous"));
        if (!kind.empty()) {
            found = &system.getForce(i);
            name = kind;
        }
    }
    if (found == nullptr)
        return nullptr;
    for (int i = 0; i < system.getNumForces(); i++)
        if (const auto* other = dynamic_cast<const OpenMM::NonbondedForce*>(&system.getForce(i));
            other != nullptr && hasCharges(*other))
            throw refuse("both the System's " + name + " and a NonbondedForce have charges, so they are ambiguous");

    std::unique_ptr<SolvedSources> sources;
    if (const auto* electrodes = dynamic_cast<const OpenMM::ConstantPotentialForce*>(found))
        sources = std::make_unique<Electrodes>(*electrodes);
    else if (amoebaSupport().read)
        sources = amoebaSupport().read(*found);
    else
        throw OpenMM::OpenMMException(
            "reading an AmoebaMultipoleForce needs the library libOpenMMPotMapAmoeba, which is not loaded; it is built "
            "where OpenMM has its AMOEBA plugin, and loaded like the platforms' libraries");
    if (static_cast<int>(sources->fixedCharges.size()) != system.getNumParticles())
        throw refuse("the " + name + " and the System have different numbers of particles");
    return sources;
}

}  // namespace PotMap
