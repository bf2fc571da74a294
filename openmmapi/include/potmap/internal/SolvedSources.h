#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "openmm/Force.h"
#include "openmm/OpenMMException.h"
#include "openmm/internal/ContextImpl.h"
#include "openmm/internal/ForceImpl.h"
#include "potmap/core/multipoles/Multipole.h"
#include "potmap/internal/WatchedKernel.h"

namespace PotMap {

/** The sources of a Force that solves for them anew at all positions. The vectors have an item for each particle. */
class SolvedSources {
public:
    SolvedSources() = default;
    SolvedSources(const SolvedSources&) = delete;
    SolvedSources& operator=(const SolvedSources&) = delete;
    virtual ~SolvedSources() = default;

    /** Set what depends on the Context's current positions, which are these and are finite. */
    virtual void solve(OpenMM::ContextImpl& context, const std::vector<Vector3>& positions,
                       std::vector<double>& charges, std::vector<Poles>& moments) = 0;
    /** Called whenever the Context evaluates these force groups. */
    virtual void noteEvaluation(OpenMM::ContextImpl& /*context*/, int /*groups*/) {}

    /** The class of the Force. */
    std::string name;
    /** In e; 0 where the charge is solved for. */
    std::vector<double> fixedCharges;
    /** The sigma of each Gaussian charge, in nm; empty if all are points. */
    std::vector<double> widths;
    bool hasMoments = false;
    /** One number of order 1 from each particle's other parameters, by which two Systems can be told apart. */
    std::vector<double> traits;
};

/** The Context's implementation of the one Force of its kind. */
template <class Impl>
Impl& findImpl(OpenMM::ContextImpl& context) {
    for (OpenMM::ForceImpl* impl : context.getForceImpls())
        if (auto* found = dynamic_cast<Impl*>(impl))
            return *found;
    throw OpenMM::OpenMMException("the Force that holds the charges is not in the Context; call reinitialize");
}

/** What the library that links OpenMM's AMOEBA plugin fills in. This one must load without it. */
struct AmoebaSupport {
    std::function<std::unique_ptr<SolvedSources>(const OpenMM::Force&)> read;
    /** Wraps the kernel of an AmoebaMultipoleForce, and leaves any other alone. */
    std::function<void(OpenMM::ForceImpl&, ContextListener&)> watch;
};

AmoebaSupport& amoebaSupport();

/** Null if the System has no Force that solves for its sources. Throws, naming the Forces, if they are unsupported. */
std::unique_ptr<SolvedSources> findSolvedSources(const OpenMM::System& system);

}  // namespace PotMap
