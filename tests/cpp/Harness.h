#pragma once

// Runs a test on each platform, and compares its maps with the oracle.

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "Frames.h"
#include "openmm/Context.h"
#include "openmm/NonbondedForce.h"
#include "openmm/System.h"
#include "openmm/VerletIntegrator.h"
#include "potmap/CutoffPotentialMap.h"

namespace Testing {

using Force = PotMap::CutoffPotentialMap;
using PotMap::PotentialMap;

/** A platform at one precision. */
struct Target {
    std::string platform;
    std::string precision;
    /** What getBackend must say. */
    std::string backend = platform;

    std::string name() const { return precision.empty() ? platform : platform + "_" + precision; }
    bool isDouble() const { return backend == "Reference" || precision == "double"; }
    /** The relative L2 error allowed to Direct. */
    double directBound() const { return isDouble() ? 1e-10 : 1e-4; }
    /** The smallest tolerance that Mesh must accept. */
    double tightestTolerance() const { return isDouble() ? 1e-6 : 1e-4; }
};

std::ostream& operator<<(std::ostream& stream, const Target& target);
std::vector<Target> allTargets();
/** Why the target cannot run here; empty if it can. */
std::string whyAbsent(const Target& target);

/** One sample as the oracle sees it. */
struct Sample : Frame {
    /** Takes a point of the map to where it lies in this frame. Empty without alignment or centring. */
    std::function<Vec3(const Vec3&)> place = nullptr;
    double weight = 1;
};

/** A System of free particles. Add maps and forces; the Context is made when it is first needed. */
class Simulation {
public:
    Simulation(Target target, Frame frame);

    /** A map with the frame's charges and boundary, a spacing of 0.11 nm and no interval sampling. */
    Force& addMap();
    /** The same, with Mesh in the given range. */
    Force& addMesh(Force::Range range, double smearing = 0);
    /** Gives the particles these charges, and makes GPU platforms reorder and wrap them. */
    OpenMM::NonbondedForce& addNonbonded(const std::vector<double>& charges);
    /** Joins `count` particles into one molecule, with no force between them. */
    void addMolecule(int first, int count);

    OpenMM::Context& context();
    /** Destroys the Context, so that the next use makes a new one. */
    void dropContext();
    void load(const Frame& frame);
    void setRandomVelocities(double speed);
    void step(int steps);
    /** The Context's own positions, after any rounding to single precision. */
    Frame current();
    /** Loads the frame, adds it to every map, and appends it to `samples`. */
    void sample(const Frame& frame, double weight = 1);
    /** Resets every map and clears `samples`. */
    void reset();

    /** Checks that the map, and each of its groups, is the mean over `samples`, within Direct's bound or the Mesh
     * tolerance. */
    ::testing::AssertionResult matchesOracle(const Force& force);
    ::testing::AssertionResult allMatchOracle();

    /** While this is set, new maps are given no charges of their own. */
    bool usesSystemCharges = false;
    /** While this is set, a new Context must have the expected kernels, and so valid settings. */
    bool checksBackends = true;
    OpenMM::System system;
    std::vector<Force*> maps;
    std::vector<Sample> samples;

private:
    Target target;
    Frame latest;
    /** An integrator serves one Context only. */
    std::unique_ptr<OpenMM::VerletIntegrator> integrator;
    std::unique_ptr<OpenMM::Context> ownedContext;
};

/**
 * The relative L2 error of a map against the mean of the oracle over the samples. Without smearing, points within
 * 0.02 nm of a charge are left out. A large Mesh map is compared at a random share of its points.
 */
double errorAgainstOracle(const PotentialMap& map, const Force& force, const std::vector<Sample>& samples,
                          const PotMap::GroupMap* group = nullptr);
/** The weighted mean of the oracle over the samples, at points of the map. */
std::vector<double> exactMean(const PotentialMap& map, const Force& force, const std::vector<Sample>& samples,
                              const std::vector<Vec3>& points, const PotMap::GroupMap* group = nullptr);
double relativeL2(const std::vector<double>& values, const std::vector<double>& expected);
std::vector<Vec3> gridPoints(const PotMap::Grid& grid);
std::vector<int> indexRange(int first, int count);

/** Checks that the action throws an OpenMMException whose message holds `words`, in any letter case. */
::testing::AssertionResult refuses(const std::function<void()>& action, const std::string& words = "");
bool warnsOf(const PotentialMap& map, const std::string& words);

class PlatformTest : public ::testing::TestWithParam<Target> {
protected:
    void SetUp() override;
};

}  // namespace Testing

/** Declares a suite whose tests are named like Suite.Test/CUDA_mixed. */
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare.
#define SUITE_ON_EVERY_PLATFORM(Suite) \
    using Suite = PlatformTest;        \
    INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(allTargets()), ::testing::PrintToStringParamName())
// NOLINTEND(bugprone-macro-parentheses)
