#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "openmm/System.h"
#include "openmm/internal/ContextImpl.h"
#include "potmap/internal/SolvedSources.h"

namespace PotMap {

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

    /**
     * Apply the Context's current parameter offsets, or solve for its positions. Returns false if that cannot be done
     * because a position is not finite.
     */
    bool update(OpenMM::ContextImpl& context);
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

    void readNonbonded(const OpenMM::System& system);
    void apply(std::vector<double> parameters);
    bool solve(OpenMM::ContextImpl& context);

    std::vector<int> used;
    std::vector<bool> isUsed;
    bool given;
    std::int64_t version = 1;
    std::vector<double> base;
    std::vector<double> current;
    std::shared_ptr<SolvedSources> solved;
    std::vector<Poles> currentMoments;
    std::vector<Offset> offsets;
    std::vector<std::string> parameterNames;
    std::vector<double> parameterValues;
};

}  // namespace PotMap
