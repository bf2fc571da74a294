// AMOEBA's multipoles in the laboratory's axes. OpenMM gives the induced dipoles; the rest is turned here.

#include <optional>

#include "openmm/AmoebaMultipoleForce.h"
#include "openmm/Integrator.h"
#include "openmm/Platform.h"
#include "openmm/amoebaKernels.h"
#include "openmm/internal/AmoebaMultipoleForceImpl.h"
#include "potmap/core/Parts.h"
#include "potmap/internal/ContextState.h"
#include "potmap/internal/SolvedSources.h"

namespace PotMap {
namespace {

using OpenMM::AmoebaMultipoleForce;
using OpenMM::Vec3;

constexpr std::size_t ParticlesWorthAThread = 4000;

Vec3 unit(const Vec3& v) {
    return v / std::sqrt(v.dot(v));
}

/** One particle's moments, and the particles that define their axes; -1 for none. */
struct LocalMoments {
    Poles moments;
    int axisType = AmoebaMultipoleForce::NoAxisType;
    int z = -1, x = -1, y = -1;

    /** As in OpenMM, the neighbours count where they are stored, and not by their nearest images. */
    Poles inLaboratory(const std::vector<Vector3>& positions, int particle) const {
        if (z < 0 || axisType == AmoebaMultipoleForce::NoAxisType)
            return moments;
        const auto toward = [&](int other) { return unit(toVec3(difference(positions[other], positions[particle]))); };
        Vec3 third = toward(z);
        // With only one axis given, OpenMM takes x from the laboratory, unless the two are within 30 degrees.
        Vec3 first = axisType != AmoebaMultipoleForce::ZOnly ? toward(x)
                     : std::abs(third[0]) < 0.866            ? Vec3(1, 0, 0)
                                                             : Vec3(0, 1, 0);
        if (axisType == AmoebaMultipoleForce::Bisector)
            third = unit(third + first);
        else if (axisType == AmoebaMultipoleForce::ThreeFold)
            third = unit(third + first + toward(y));
        else if (axisType == AmoebaMultipoleForce::ZBisect)
            first += toward(y);
        first = unit(first - third * third.dot(first));
        Vec3 second = third.cross(first);
        // A chiral centre's y axis points away from its third neighbour.
        if (axisType == AmoebaMultipoleForce::ZThenX && y >= 0 && second.dot(toward(y)) > 0)
            second = -second;
        const std::array matrix{first[0], second[0], third[0],  first[1], second[1],
                                third[1], first[2],  second[2], third[2]};
        return moments.transformed(matrix.data());
    }
};

class AmoebaSources : public SolvedSources {
public:
    explicit AmoebaSources(const AmoebaMultipoleForce& force)
        : locals(force.getNumMultipoles()), group(1U << force.getForceGroup()) {
        name = "AmoebaMultipoleForce";
        hasMoments = true;
        for (int i = 0; i < force.getNumMultipoles(); i++) {
            LocalMoments& local = locals[i];
            std::vector<double> dipole, quadrupole;
            double thole = 0, damping = 0, polarity = 0;
            force.getMultipoleParameters(i, fixedCharges.emplace_back(), dipole, quadrupole, local.axisType, local.z,
                                         local.x, local.y, thole, damping, polarity);
            const double trace = quadrupole[0] + quadrupole[4] + quadrupole[8];
            double trait = thole + 1e3 * polarity + force.getPolarizationType();
            for (int k = 0; k < 9; k++) {
                local.moments.dipole[k % 3] = dipole[k % 3];
                // Force fields round their quadrupoles, which leaves a little trace.
                local.moments.quadrupole[k] = quadrupole[k] - (k % 4 == 0 ? trace / 3 : 0);
                trait += (k + 1) * (dipole[k % 3] + 100 * quadrupole[k]);
            }
            traits.push_back(trait);
        }
    }

    void solve(OpenMM::ContextImpl& context, const std::vector<Vector3>& positions, std::vector<double>& /*charges*/,
               std::vector<Poles>& moments) override {
        const std::vector<Vec3> induced = findInducedDipoles(context);
        moments.resize(locals.size());
        const auto turn = [&](std::size_t first, std::size_t end) {
            for (std::size_t i = first; i < end; i++) {
                moments[i] = locals[i].inLaboratory(positions, static_cast<int>(i));
                for (int k = 0; k < 3; k++)
                    moments[i].dipole[k] += induced[i][k];
            }
        };
        forEachPart(locals.size(), runsOnHost(context) ? 1 : ThreadsBesideDevice, turn, ParticlesWorthAThread);
    }

    void noteEvaluation(OpenMM::ContextImpl& context, int groups) override {
        wasEvaluated = true;
        if (isIn(groups))
            evaluatedIn = readBox(context);
    }

private:
    bool isIn(int groups) const { return (static_cast<unsigned>(groups) & group) != 0; }

    std::vector<Vec3> findInducedDipoles(OpenMM::ContextImpl& context) {
        wasEvaluated = false;
        // A GPU platform returns the dipoles of its last evaluation, even in another box. Only if an atom has moved
        // does it evaluate again, and then the integrator's groups.
        if (!runsOnHost(context) &&
            (evaluatedIn != readBox(context) || !isIn(context.getIntegrator().getIntegrationForceGroups())))
            context.calcForcesAndEnergy(false, false, static_cast<int>(group));
        std::vector<Vec3> induced;
        findImpl<OpenMM::AmoebaMultipoleForceImpl>(context).getInducedDipoles(context, induced);
        // An evaluation clears the forces, so an integrator must not take them for those of its groups.
        if (wasEvaluated)
            context.getLastForceGroups() = 0;
        return induced;
    }

    std::vector<LocalMoments> locals;
    unsigned group;
    /** The box of the latest evaluation of the group. */
    std::optional<Box> evaluatedIn;
    bool wasEvaluated = false;
};

POTMAP_EXPOSE_KERNEL(multipoleKernel, OpenMM::AmoebaMultipoleForceImpl, kernel);

class WatchedMultipoles : public WatchedKernel<OpenMM::CalcAmoebaMultipoleForceKernel> {
public:
    using WatchedKernel::WatchedKernel;
    using Context = OpenMM::ContextImpl;

    void copyParametersToContext(Context& context, const AmoebaMultipoleForce& force) override {
        listener.beforeChange();
        inner.copyParametersToContext(context, force);
        listener.afterUpdate(force);
    }

    void initialize(const OpenMM::System& system, const AmoebaMultipoleForce& force) override {
        inner.initialize(system, force);
    }
    double execute(Context& context, bool forces, bool energy) override {
        return inner.execute(context, forces, energy);
    }
    void getLabFramePermanentDipoles(Context& context, std::vector<Vec3>& dipoles) override {
        inner.getLabFramePermanentDipoles(context, dipoles);
    }
    void getInducedDipoles(Context& context, std::vector<Vec3>& dipoles) override {
        inner.getInducedDipoles(context, dipoles);
    }
    void getTotalDipoles(Context& context, std::vector<Vec3>& dipoles) override {
        inner.getTotalDipoles(context, dipoles);
    }
    void getElectrostaticPotential(Context& context, const std::vector<Vec3>& points,
                                   std::vector<double>& potentials) override {
        inner.getElectrostaticPotential(context, points, potentials);
    }
    void getSystemMultipoleMoments(Context& context, std::vector<double>& moments) override {
        inner.getSystemMultipoleMoments(context, moments);
    }
    void getPMEParameters(double& alpha, int& nx, int& ny, int& nz) const override {
        inner.getPMEParameters(alpha, nx, ny, nz);
    }
};

std::unique_ptr<SolvedSources> readMultipoles(const OpenMM::Force& force) {
    return std::make_unique<AmoebaSources>(dynamic_cast<const AmoebaMultipoleForce&>(force));
}

void watchMultipoles(OpenMM::ForceImpl& impl, ContextListener& listener) {
    if (auto* multipoles = dynamic_cast<OpenMM::AmoebaMultipoleForceImpl*>(&impl))
        watch<WatchedMultipoles>(multipoleKernel(*multipoles), listener);
}

}  // namespace
}  // namespace PotMap

// The entry points of an OpenMM plugin.
extern "C" void registerPlatforms() {}
extern "C" void registerKernelFactories() {
    PotMap::amoebaSupport() = {PotMap::readMultipoles, PotMap::watchMultipoles};
}
