#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "openmm/System.h"
#include "openmm/internal/ContextImpl.h"
#include "potmap/internal/SolvedSources.h"

namespace PotMap {

/** The values of a Context's global parameters. */
using Parameters = std::map<std::string, double>;

/** The charge of every particle as a Force sees it, in e: 0 unless the Force uses that particle. */
class Charges {
public:
    /**
     * Throws if `given` is empty and the System has no single source of charges.
     *
     * @param given  one per particle, or none for the System's
     * @param used   the particles that count; all, if this is empty
     */
    Charges(const OpenMM::System& system, const std::vector<double>& given, std::vector<int> used);

    /** The charges of all particles in a new Context; 0 where they are solved for. */
    static std::vector<double> atDefaults(const OpenMM::System& system);

    /** Read the charges anew. If this throws, nothing has changed. */
    void replace(const OpenMM::System& system, const std::vector<double>& given);

    /** Whether the charges are read from this Force. */
    bool comeFrom(const OpenMM::Force& force) const;

    /** Apply the parameter offsets. */
    void setParameters(const Parameters& parameters);
    /** If a Force solves for the sources, have it do so. False if a position is not finite. */
    bool solve(OpenMM::ContextImpl& context);
    /** To be called whenever the Context evaluates these force groups. */
    void noteEvaluation(OpenMM::ContextImpl& context, int groups) {
        if (solved)
            solved->noteEvaluation(context, groups);
    }

    const std::vector<double>& values() const { return current; }
    /** Null unless a Force solves for the sources. */
    const SolvedSources* solver() const { return solved.get(); }
    bool hasMoments() const { return solved && solved->hasMoments; }
    /** In the laboratory's axes; empty if there are none. Those of unused particles are not 0. */
    const std::vector<Poles>& moments() const { return currentMoments; }
    /** The sigma of a particle's own Gaussian, in nm. */
    double widthOf(int particle) const { return solved && !solved->widths.empty() ? solved->widths[particle] : 0; }
    /** All that a particle is as a source, at the origin. */
    Multipole multipoleOf(int particle) const;
    /** Above 0, different after every change of the values, and never that of another object. */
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

    void readNonbonded(const OpenMM::System& system);
    void apply(std::vector<double> parameters);

    std::vector<int> used;
    std::vector<bool> isUsed;
    bool given;
    std::int64_t version;
    std::vector<double> base;
    std::vector<double> current;
    std::shared_ptr<SolvedSources> solved;
    std::vector<Poles> currentMoments;
    std::vector<Offset> offsets;
    std::vector<std::string> parameterNames;
    std::vector<double> parameterValues;
};

}  // namespace PotMap
