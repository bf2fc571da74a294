#include "Harness.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <map>
#include <numeric>
#include <utility>

#include "ChannelOracle.h"
#include "openmm/HarmonicBondForce.h"
#include "openmm/OpenMMException.h"
#include "openmm/Platform.h"

namespace Testing {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

constexpr double Clearance = 0.02;
/** The oracle's work for one Mesh map, in points times samples. */
constexpr double MeshComparisons = 2500;

std::filesystem::path pluginFolder(const char* variable, const char* fallback) {
    const char* value = std::getenv(variable);
    return value != nullptr ? value : fallback;
}

/** Loads OpenMM's library for the platform, then ours. Returns the reason if either fails. */
std::string loadLibraries(const std::string& platform) {
    try {
        if (platform != "Reference") {
            OpenMM::Platform::loadPluginLibrary(pluginFolder("OPENMM_PLUGIN_DIR", BUILT_OPENMM_PLUGIN_DIR) /
                                                ("libOpenMM" + platform + ".so"));
        }
        OpenMM::Platform::getPlatformByName(platform);
    } catch (const OpenMM::OpenMMException& error) {
        return error.what();
    }
    const auto ours =
        pluginFolder("POTMAP_PLUGIN_DIR", BUILT_POTMAP_PLUGIN_DIR) / ("libOpenMMPotMap" + platform + ".so");
    if (!std::filesystem::exists(ours)) {
        return ours.string() + " was not built";
    }
    OpenMM::Platform::loadPluginLibrary(ours);  // A library that was built but does not load is a failure.
    return "";
}

bool containsWords(const std::string& text, const std::string& words) {
    const auto sameLetter = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
    return std::search(text.begin(), text.end(), words.begin(), words.end(), sameLetter) != text.end();
}

bool usesMesh(const Force& force) {
    return force.getRange() == Force::FullRange || force.getAlgorithm() == Force::Mesh || force.getPlaneAverage() >= 0;
}

bool isDensity(const PotMap::GroupMap* group) {
    return group != nullptr && group->quantity != Force::Potential;
}

/** The strengths that the map, or one of its groups, should see in this frame. */
Frame sourcesOf(const Force& force, Frame frame, const PotMap::GroupMap* group) {
    if (force.getBoundary() == Force::Open) {
        frame.box.reset();
    }
    std::vector<int> particles = force.getSourceParticles();
    for (int i = 0; group != nullptr && i < force.getNumGroups(); i++) {
        if (force.getGroupParameters(i).name == group->name) {
            particles = force.getGroupParameters(i).particles;
        }
    }
    if (!particles.empty()) {
        std::vector<double> charges(frame.charges.size());
        for (const int index : particles) {
            charges[index] = group != nullptr && group->quantity == Force::NumberDensity ? 1 : frame.charges[index];
        }
        frame.charges = charges;
    }
    return frame;
}

std::vector<double> exactValues(const Force& force, const Frame& frame, bool density, const std::vector<Vec3>& points) {
    const double sigma = force.getSmearing();
    const double lambda = force.getDebyeLength();
    const Definition definition{force.getRange() == Force::FullRange, force.getCutoffDistance(), sigma,
                                force.getExclusionRadius()};
    if (force.getPlaneAverage() >= 0) {
        return exactPlaneMeans(frame, definition, lambda, density, force.getPlaneAverage(), points);
    }
    if (density) {
        return exactDensity(frame, sigma, points);
    }
    return lambda > 0 ? exactScreened(frame, sigma, lambda, points) : exactPotential(frame, definition, points);
}

/** Where the map's points lay when the sample was taken. */
std::vector<Vec3> pointsInSample(const PotentialMap& map, std::vector<Vec3> points, const Sample& sample) {
    for (Vec3& point : points) {
        for (int axis = 0; map.isCell && sample.box && axis < 3; axis++) {
            point[axis] *= (*sample.box)[axis][axis] / (map.grid.size[axis] * map.grid.spacing[axis]);
        }
        if (sample.place) {
            point = sample.place(point);
        }
    }
    return points;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Target& target) {
    return stream << target.name();
}

std::vector<Target> allTargets() {
    std::vector<Target> targets{{"Reference", ""}, {"CPU", ""}};
    for (const char* platform : {"OpenCL", "CUDA"}) {
        for (const char* precision : {"single", "mixed", "double"}) {
            targets.push_back({platform, precision});
        }
    }
    return targets;
}

std::string whyAbsent(const Target& target) {
    static std::map<std::string, std::string> reasons;
    if (reasons.count(target.platform) == 0) {
        std::string reason = loadLibraries(target.platform);
        if (reason.empty()) {
            try {
                Simulation(target, randomFrame(triclinicBox(2), 1)).context();
            } catch (const OpenMM::OpenMMException& error) {
                reason = error.what();
            }
        }
        reasons[target.platform] = reason;
    }
    return reasons[target.platform];
}

void PlatformTest::SetUp() {
    if (const std::string reason = whyAbsent(GetParam()); !reason.empty()) {
        GTEST_SKIP() << "no " << GetParam().platform << ": " << reason;
    }
}

Simulation::Simulation(Target target, Frame frame) : target(std::move(target)), latest(std::move(frame)) {
    for (size_t i = 0; i < latest.positions.size(); i++) {
        system.addParticle(10);
    }
    if (const auto& box = latest.box) {
        system.setDefaultPeriodicBoxVectors((*box)[0], (*box)[1], (*box)[2]);
    }
}

Force& Simulation::addMap() {
    auto* force = new Force();
    system.addForce(force);
    maps.push_back(force);
    if (!usesSystemCharges) {
        force->setCharges(latest.charges);
    }
    force->setBoundary(latest.box ? Force::Periodic : Force::Open);
    force->setGridSpacing(0.11);
    force->setGridPadding(0.2);
    force->setSampleInterval(0);
    return *force;
}

Force& Simulation::addMesh(Force::Range range, double smearing) {
    Force& force = addMap();
    force.setAlgorithm(Force::Mesh);
    force.setRange(range);
    force.setSmearing(smearing);
    return force;
}

OpenMM::NonbondedForce& Simulation::addNonbonded(const std::vector<double>& charges) {
    auto* force = new OpenMM::NonbondedForce();
    system.addForce(force);
    force->setNonbondedMethod(latest.box ? OpenMM::NonbondedForce::CutoffPeriodic
                                         : OpenMM::NonbondedForce::CutoffNonPeriodic);
    force->setCutoffDistance(0.5);
    for (const double charge : charges) {
        force->addParticle(charge, 0.1, 0);
    }
    return *force;
}

void Simulation::addMolecule(int first, int count) {
    auto* bonds = new OpenMM::HarmonicBondForce();
    system.addForce(bonds);
    for (int i = first + 1; i < first + count; i++) {
        bonds->addBond(i - 1, i, 0.1, 0);
    }
}

OpenMM::Context& Simulation::context() {
    if (!ownedContext) {
        std::map<std::string, std::string> properties;
        if (!target.precision.empty()) {
            properties["Precision"] = target.precision;
        } else if (target.platform == "CPU") {
            properties["Threads"] = "3";
        }
        OpenMM::Platform& platform = OpenMM::Platform::getPlatformByName(target.platform);
        integrator = std::make_unique<OpenMM::VerletIntegrator>(0.001);
        ownedContext = std::make_unique<OpenMM::Context>(system, *integrator, platform, properties);
        ownedContext->setPositions(latest.positions);
        for (const Force* force : maps) {
            EXPECT_TRUE(!checksBackends || force->getBackend(*ownedContext) == target.backend);
        }
    }
    return *ownedContext;
}

void Simulation::dropContext() {
    ownedContext.reset();
}

void Simulation::load(const Frame& frame) {
    if (const auto& box = frame.box) {
        context().setPeriodicBoxVectors((*box)[0], (*box)[1], (*box)[2]);
    }
    context().setPositions(frame.positions);
    latest = frame;
}

void Simulation::setRandomVelocities(double speed) {
    Random random(7);
    std::vector<Vec3> velocities(latest.positions.size());
    std::generate(velocities.begin(), velocities.end(), [&] { return random.vector(-speed, speed); });
    context().setVelocities(velocities);
}

void Simulation::step(int steps) {
    context().getIntegrator().step(steps);
}

Frame Simulation::current() {
    Frame frame = latest;
    frame.positions = context().getState(OpenMM::State::Positions).getPositions();
    return frame;
}

void Simulation::sample(const Frame& frame, double weight) {
    load(frame);
    for (Force* force : maps) {
        force->addSample(context(), weight);
    }
    samples.push_back({current(), nullptr, weight});
}

void Simulation::reset() {
    for (Force* force : maps) {
        force->resetMap(context());
    }
    samples.clear();
}

AssertionResult Simulation::matchesOracle(const Force& force) {
    const PotentialMap map = force.getMap(context());
    if (map.numSamples != static_cast<std::int64_t>(samples.size())) {
        return AssertionFailure() << "the map has " << map.numSamples << " samples, not " << samples.size();
    }
    for (const PotMap::GroupMap& group : map.groups) {
        const double error = errorAgainstOracle(map, force, samples, &group);
        if (!(error <= (usesMesh(force) || isDensity(&group) ? force.getErrorTolerance() : target.directBound()))) {
            return AssertionFailure() << "map " << std::find(maps.begin(), maps.end(), &force) - maps.begin()
                                      << ", group " << group.name << ", quantity " << group.quantity << ": error "
                                      << error;
        }
    }
    const double error = errorAgainstOracle(map, force, samples);
    const double bound = usesMesh(force) ? force.getErrorTolerance() : target.directBound();
    ::testing::Message report;
    report << std::setprecision(3) << "map " << std::find(maps.begin(), maps.end(), &force) - maps.begin() << ": error "
           << error << ", bound " << bound << ", " << (usesMesh(force) ? "Mesh " : "Direct ")
           << (force.getRange() == Force::FullRange ? "FullRange" : "ShortRange") << ", cutoff "
           << force.getCutoffDistance() << ", smearing " << force.getSmearing() << ", spacing " << map.grid.spacing[0]
           << (map.box ? ", periodic" : ", open") << (map.isCell ? " cell" : " fixed grid");
    if (std::getenv("POTMAP_PRINT_ERRORS") != nullptr) {
        std::cout << report << '\n';
    }
    return error <= bound ? AssertionSuccess() : AssertionFailure() << report;
}

AssertionResult Simulation::allMatchOracle() {
    std::string failures;
    for (const Force* force : maps) {
        if (const AssertionResult result = matchesOracle(*force); !result) {
            failures += std::string("\n") + result.message();
        }
    }
    return failures.empty() ? AssertionSuccess() : AssertionFailure() << failures;
}

std::vector<double> exactMean(const PotentialMap& map, const Force& force, const std::vector<Sample>& samples,
                              const std::vector<Vec3>& points, const PotMap::GroupMap* group) {
    double totalWeight = 0;
    for (const Sample& sample : samples) {
        totalWeight += sample.weight;
    }
    std::vector<double> mean(points.size());
    for (const Sample& sample : samples) {
        const std::vector<double> exact =
            exactValues(force, sourcesOf(force, sample, group), isDensity(group), pointsInSample(map, points, sample));
        const double share = sample.weight / totalWeight / (isDensity(group) ? 1 : force.getDielectric());
        for (size_t i = 0; i < points.size(); i++) {
            mean[i] += share * exact[i];
        }
    }
    return mean;
}

double errorAgainstOracle(const PotentialMap& map, const Force& force, const std::vector<Sample>& samples,
                          const PotMap::GroupMap* group) {
    const std::vector<double>& allValues = group != nullptr ? group->values : map.values;
    if (!std::all_of(allValues.begin(), allValues.end(), [](double value) { return std::isfinite(value); })) {
        return INFINITY;
    }
    const std::vector<Vec3> allPoints = gridPoints(map.grid);
    const bool isCostly = usesMesh(force) && !isDensity(group);
    const double share = isCostly ? MeshComparisons / static_cast<double>(allPoints.size() * samples.size()) : 1;
    Random random(1);
    std::vector<Vec3> points;
    std::vector<double> values;
    for (size_t i = 0; i < allPoints.size(); i++) {
        if (random.uniform(0, 1) < share) {
            points.push_back(allPoints[i]);
            values.push_back(allValues.at(i));
        }
    }

    std::vector<double> expected = exactMean(map, force, samples, points, group);
    const double clearance = force.getSmearing() == 0 && force.getPlaneAverage() < 0 ? Clearance : 0;
    for (const Sample& sample : samples) {
        const std::vector<bool> near =
            nearCharges(sourcesOf(force, sample, group), pointsInSample(map, points, sample), clearance);
        for (size_t i = 0; i < points.size(); i++) {
            if (near[i]) {
                values[i] = expected[i] = 0;
            }
        }
    }
    return relativeL2(values, expected);
}

double relativeL2(const std::vector<double>& values, const std::vector<double>& expected) {
    if (values.size() != expected.size()) {
        return INFINITY;
    }
    double error = 0;
    double norm = 0;
    for (size_t i = 0; i < values.size(); i++) {
        error += (values[i] - expected[i]) * (values[i] - expected[i]);
        norm += expected[i] * expected[i];
    }
    return std::sqrt(error / norm);  // NaN, which fails every bound, if there was nothing to compare
}

std::vector<Vec3> gridPoints(const PotMap::Grid& grid) {
    std::vector<Vec3> points;
    for (int x = 0; x < grid.size[0]; x++) {
        for (int y = 0; y < grid.size[1]; y++) {
            for (int z = 0; z < grid.size[2]; z++) {
                points.emplace_back(grid.origin[0] + (x * grid.spacing[0]), grid.origin[1] + (y * grid.spacing[1]),
                                    grid.origin[2] + (z * grid.spacing[2]));
            }
        }
    }
    return points;
}

std::vector<int> indexRange(int first, int count) {
    std::vector<int> indices(count);
    std::iota(indices.begin(), indices.end(), first);
    return indices;
}

AssertionResult refuses(const std::function<void()>& action, const std::string& words) {
    try {
        action();
    } catch (const OpenMM::OpenMMException& error) {
        return containsWords(error.what(), words)
                   ? AssertionSuccess()
                   : AssertionFailure() << "the refusal lacks \"" << words << "\": " << error.what();
    }
    return AssertionFailure() << "nothing was refused";
}

bool warnsOf(const PotentialMap& map, const std::string& words) {
    return std::any_of(map.warnings.begin(), map.warnings.end(),
                       [&](const std::string& warning) { return containsWords(warning, words); });
}

}  // namespace Testing
