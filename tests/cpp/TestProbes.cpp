// FieldProbes against an independent Ewald sum.

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <sstream>

#include "Harness.h"
#include "ProbeOracle.h"
#include "potmap/FieldProbes.h"

namespace Testing {
namespace {

using PotMap::FieldProbes;
using PotMap::Probe;
using PotMap::ProbeReading;
using PotMap::ProbeReadings;
constexpr int Total = ProbeReadings::Total;

FieldProbes& addProbes(Simulation& simulation, const Frame& frame) {
    auto* force = new FieldProbes();
    simulation.system.addForce(force);
    force->setCharges(frame.charges);
    force->setBoundary(frame.box ? FieldProbes::Periodic : FieldProbes::Open);
    force->setSampleInterval(0);
    return *force;
}

/** One probe of each kind. In a random frame their bonds and exclusions span the box. */
void addEachKind(FieldProbes& force) {
    force.addParticleProbe(3);
    force.addParticleProbe(7, {8, 6, 30, 31, 32, 33, 34, 35});
    force.addBondProbe(0, 1, {2});
    force.addBondProbe(21, 12, {}, true);
    force.addPointProbe({-7.3, 0.4, 11.2}, {5});
}

std::vector<int> labelsOf(int count, int run, int numGroups) {
    std::vector<int> labels(count);
    for (int i = 0; i < count; i++)
        labels[i] = i / run % numGroups;
    return labels;
}

ProbeReading expectedReading(const SiteOracle& oracle, const Frame& frame, const Probe& probe) {
    std::vector<int> excluded = probe.excluded;
    excluded.insert(excluded.end(), probe.particles.begin(), probe.particles.end());
    const Vec3 first = probe.particles.empty() ? Vec3(probe.position[0], probe.position[1], probe.position[2])
                                               : frame.positions[probe.particles[0]];
    if (probe.particles.size() < 2) {
        const SiteValues values = oracle.at(first, excluded);
        return {values.potential, values.field, std::numeric_limits<double>::quiet_NaN()};
    }
    const Vec3 bond = oracle.nearestImage(frame.positions[probe.particles[1]] - first);
    const double inwards = probe.kind == Probe::Kind::Midpoint ? 0.5 : 0;
    const SiteValues a = oracle.at(first + bond * inwards, excluded);
    const SiteValues b = oracle.at(first + bond * (1 - inwards), excluded);
    const Vec3 field = (a.field + b.field) / 2;
    return {(a.potential + b.potential) / 2, field, field.dot(bond) / std::sqrt(bond.dot(bond))};
}

/** The relative L2 errors of the potential, and of the field with its projection. */
class Errors {
public:
    void add(const ProbeReading& found, const ProbeReading& expected) {
        potentials.push_back(found.potential);
        expectedPotentials.push_back(expected.potential);
        EXPECT_EQ(std::isnan(found.projection), std::isnan(expected.projection));
        for (int k = 0; k < (std::isnan(expected.projection) ? 3 : 4); k++) {
            fields.push_back(k < 3 ? found.field[k] : found.projection);
            expectedFields.push_back(k < 3 ? expected.field[k] : expected.projection);
        }
    }

    void expectWithin(double bound, const std::string& what) const {
        const double potential = relativeL2(potentials, expectedPotentials);
        const double field = relativeL2(fields, expectedFields);
        if (std::getenv("POTMAP_PRINT_ERRORS") != nullptr)
            std::cout << what << ": potential " << potential / bound << ", field " << field / bound << " of " << bound
                      << "\n";
        EXPECT_LE(potential, bound) << what;
        EXPECT_LE(field, bound) << what;
    }

private:
    std::vector<double> potentials, expectedPotentials, fields, expectedFields;
};

std::string algorithmOf(ProbeReadings readings) {
    return std::move(readings).toRecord().get<std::string>("algorithm");
}

/** Sample the frames, and compare the series of every `stride`th probe and of its groups. Returns the algorithm. */
std::string checkFrames(Simulation& simulation, FieldProbes& force, const std::vector<Frame>& frames, double bound,
                        int stride = 1) {
    std::vector<Frame> seen;
    for (const Frame& frame : frames) {
        simulation.load(frame);
        force.addSample(simulation.context());
        seen.push_back(simulation.current());
    }
    const ProbeReadings readings = force.getReadings(simulation.context());
    const int numGroups = force.getSeries() == FieldProbes::GroupSeries ? readings.getNumGroups() : 0;
    Errors totals;
    Errors shares;
    for (size_t row = 0; row < seen.size(); row++)
        for (int group = Total; group < numGroups; group++) {
            Frame part = seen[row];
            for (size_t i = 0; group != Total && i < part.charges.size(); i++)
                part.charges[i] *= force.getGroups()[i] == group ? 1 : 0;
            const SiteOracle oracle(part);
            for (int probe = 0; probe < force.getNumProbes(); probe += stride)
                (group == Total ? totals : shares)
                    .add(readings.getSeries(row, probe, group),
                         expectedReading(oracle, part, force.getProbeParameters(probe)));
        }
    const std::string algorithm = algorithmOf(readings);
    totals.expectWithin(bound, algorithm + " totals");
    if (numGroups > 0)
        shares.expectWithin(bound, algorithm + " shares");
    return algorithm;
}

void checkEachKind(const Target& target, const std::vector<Frame>& frames, double tolerance, double bound = 0) {
    Simulation simulation(target, frames[0]);
    FieldProbes& force = addProbes(simulation, frames[0]);
    addEachKind(force);
    force.setErrorTolerance(tolerance);
    std::vector<int> labels = labelsOf(static_cast<int>(frames[0].charges.size()), 5, 3);
    labels[9] = 4;  // A lone charge, and an empty group before it.
    force.setGroups(labels);
    force.setSeries(FieldProbes::GroupSeries);
    checkFrames(simulation, force, frames, bound > 0 ? bound : tolerance);
    EXPECT_EQ(force.getBackend(simulation.context()), target.backend);
}

/** Probes at every atom of water, with the rest of its molecule excluded, and some of each other kind. */
std::string checkWater(const Target& target, const std::vector<Frame>& frames, double tolerance, int numGroups) {
    Simulation simulation(target, frames[0]);
    FieldProbes& force = addProbes(simulation, frames[0]);
    const auto count = static_cast<int>(frames[0].charges.size());
    for (int i = 0; i < count; i++)
        force.addParticleProbe(i, indexRange(i / 3 * 3, 3));
    for (int i = 0; i < count; i += 3) {
        force.addBondProbe(i, i + 1, {i + 2, (i + 300) % count}, i % 2 == 0);
        force.addPointProbe(frames[0].positions[i] + Vec3(0.02, 0, 0), indexRange(i, 3));
    }
    force.setErrorTolerance(tolerance);
    if (numGroups > 0) {
        force.setGroups(labelsOf(count, 7, numGroups));
        force.setSeries(FieldProbes::GroupSeries);
    }
    return checkFrames(simulation, force, frames, tolerance, 17);
}

/** The same liquid in a skewed cell of two cubes. */
Frame skewedWater() {
    Frame frame = liquidWater();
    const Frame cube = frame;
    BoxVectors& box = *frame.box;
    for (const Vec3& position : cube.positions)
        frame.positions.push_back(position + box[0]);
    frame.charges.insert(frame.charges.end(), cube.charges.begin(), cube.charges.end());
    box = {box[0] * 2, box[1] - box[0], box[2] + box[0]};
    return frame;
}

/** PoCL compiles a program for each shape of box, so the sweeps leave OpenCL out. */
bool isSlowToCompile(const Target& target) {
    return target.platform == "OpenCL";
}

SUITE_ON_EVERY_PLATFORM(Probes);

TEST_P(Probes, OpenBoundary) {
    checkEachKind(GetParam(), {opened(shifted(randomFrame(triclinicBox(2), 1), {3, -4, 5}))}, 1e-10,
                  GetParam().isDouble() ? 1e-10 : 2e-6);
}

TEST_P(Probes, ChangingTriclinicBoxInAnyImages) {
    const Frame frame = randomFrame(triclinicBox(2), 2);
    const Frame later = inBox(randomFrame(*frame.box, 3), stretched(*frame.box, {1.004, 0.998, 1.002}));
    checkEachKind(GetParam(), {frame, inRandomImages(later, 4), inRandomImages(frame, 5)}, 1e-4);
}

TEST_P(Probes, ShapesAndTolerances) {
    if (isSlowToCompile(GetParam()))
        GTEST_SKIP();
    // One Context meets every shape in turn, and so has to plan anew.
    // A GPU's Context allows triclinic boxes only if its first is one.
    std::vector<Frame> frames;
    for (const BoxVectors& box : {dodecahedralBox(2.5), rectangularBox(2, 2, 2), rectangularBox(1.5, 2, 9),
                                  stretched(triclinicBox(3), {1, 1, 0.3})})
        frames.push_back(randomFrame(box, 6));
    checkEachKind(GetParam(), frames, GetParam().isDouble() ? 1e-8 : 1e-5);
    if (GetParam().precision.empty())
        for (const Frame& frame : frames)
            for (const double tolerance : {1e-2, 1e-3, 1e-4})
                checkEachKind(GetParam(), {frame}, tolerance);
}

TEST_P(Probes, WaterSplitByMolecule) {
    const Frame frame = liquidWater();
    Simulation simulation(GetParam(), frame);
    FieldProbes& force = addProbes(simulation, frame);
    for (int i = 0; i < 90; i += 9)
        force.addBondProbe(i, i + 1, {i + 2});
    // One large group fills whole work-groups of a device; the others share them.
    std::vector<int> labels = labelsOf(648, 3, 216);
    std::fill(labels.begin() + 60, labels.end(), 0);
    force.setGroups(labels);
    force.setSeries(FieldProbes::GroupSeries);
    EXPECT_EQ(checkFrames(simulation, force, {frame}, 1e-4), "pairs");
}

TEST_P(Probes, FarChargesInRectangularBoxes) {
    // With this many pairs the CPU fits a polynomial to the images, unless the box is too long for one. The images
    // matter most for a far charge, so only those are there.
    if (GetParam().platform != "CPU")
        GTEST_SKIP();
    for (const BoxVectors& box : {rectangularBox(3, 3, 3), rectangularBox(7, 6, 5), rectangularBox(2, 2, 3),
                                  rectangularBox(2, 6, 2), rectangularBox(5, 5, 2)}) {
        Frame frame = randomFrame(box, 12, 40);
        frame.positions[0] = Vec3();
        for (int i = 1; i < 40; i++)
            frame.positions[i][i % 3] = box[i % 3][i % 3] * (0.35 + 0.0075 * i);
        for (const double tolerance : {1e-2, 1e-3, 1e-4, 1e-5}) {
            Simulation simulation(GetParam(), frame);
            FieldProbes& force = addProbes(simulation, frame);
            for (int i = 0; i < 250; i++)
                force.addParticleProbe(0);
            force.setGroups(labelsOf(40, 5, 8));
            force.setSeries(FieldProbes::GroupSeries);
            force.setErrorTolerance(tolerance);
            const Frame later = inBox(frame, stretched(box, {1.004, 0.998, 1.002}));
            EXPECT_EQ(checkFrames(simulation, force, {frame, later}, tolerance, 250), "pairs");
        }
    }
}

TEST_P(Probes, EveryAtomOnAMesh) {
    const Frame frame = skewedWater();
    const Frame later = inBox(frame, stretched(*frame.box, {0.995, 1.01, 1}), 3);
    EXPECT_EQ(checkWater(GetParam(), {inRandomImages(frame, 7), later}, 1e-4, 2), "mesh");
}

TEST_P(Probes, MeshTolerances) {
    if (isSlowToCompile(GetParam()))
        GTEST_SKIP();
    const Frame frame = skewedWater();
    const Frame later = inBox(frame, stretched(*frame.box, {1.2, 1.2, 1.1}), 3);
    EXPECT_EQ(checkWater(GetParam(), {frame, later}, 1e-3, 0), "mesh");
    EXPECT_EQ(checkWater(GetParam(), {frame}, GetParam().isDouble() ? 1e-6 : 1e-5, 0), "mesh");
}

TEST_P(Probes, EveryAtomWithAnOpenBoundary) {
    EXPECT_EQ(checkWater(GetParam(), {opened(liquidWater())}, 1e-5, 2), "pairs");
}

TEST_P(Probes, SourcesOnAndNextToASite) {
    for (const bool usesMesh : {false, true}) {
        Frame frame = usesMesh ? skewedWater() : randomFrame(triclinicBox(2), 8);
        frame.positions[0] = {0.01, 0.02, 0.03};  // Near the origin, single precision resolves these distances.
        frame.positions[10] = frame.positions[0] + Vec3(1e-5, 0, 0);
        frame.positions[20] = frame.positions[0] + Vec3(0, 3e-4, 0);
        Simulation simulation(GetParam(), frame);
        FieldProbes& force = addProbes(simulation, frame);
        for (int i = 0; i < (usesMesh ? 1200 : 1); i++)
            force.addParticleProbe(i, {20});
        // One site has only the error that the tolerance allows on average.
        EXPECT_EQ(checkFrames(simulation, force, {frame}, 3e-4, 10000), usesMesh ? "mesh" : "pairs");
    }
}

TEST_P(Probes, BlocksWeightsAndSkippedSamples) {
    const Frame frame = opened(randomFrame(triclinicBox(2), 9));
    Simulation simulation(GetParam(), frame);
    FieldProbes& force = addProbes(simulation, frame);
    addEachKind(force);
    force.setGroups(labelsOf(UsualCount, 5, 3));
    force.setSeries(FieldProbes::GroupSeries);
    Frame broken = frame;
    broken.positions[40][1] = std::numeric_limits<double>::infinity();
    std::stringstream checkpoint;
    std::vector<double> weights;
    for (int attempt = 0; attempt < 70; attempt++) {
        simulation.load(attempt == 5 ? broken : opened(randomFrame(triclinicBox(2), 100 + attempt)));
        if (attempt == 5) {
            EXPECT_TRUE(refuses([&] { force.addSample(simulation.context()); }, "not finite"));
            continue;
        }
        weights.push_back(attempt % 3);
        force.addSample(simulation.context(), weights.back());
        if (attempt == 30) {
            force.createCheckpoint(simulation.context(), checkpoint);
            force.resetReadings(simulation.context());
            EXPECT_EQ(force.getNumSamples(simulation.context()), 0);
            force.loadCheckpoint(simulation.context(), checkpoint);
        }
    }
    const ProbeReadings readings = force.getReadings(simulation.context());
    EXPECT_EQ(readings.getNumSamples(), 69);
    EXPECT_EQ(readings.getNumSkipped(), 1);
    const auto expectMeanOf = [&](int first, int end, const ProbeReading& mean) {
        double sum = 0;
        double weight = 0;
        for (int row = first; row < end; row++) {
            sum += weights[row] * readings.getSeries(row, 2, 1).projection;
            weight += weights[row];
        }
        EXPECT_NEAR(mean.projection, sum / weight, 1e-2) << first;
    };
    expectMeanOf(0, 69, readings.getMean(2, 1));
    ASSERT_EQ(readings.getBlockWeights().size(), 17);
    for (int block = 0; block < 17; block++)  // The second block lacks the skipped sample.
        expectMeanOf(4 * block - (block > 1 ? 1 : 0), 4 * block + (block > 0 ? 3 : 4),
                     readings.getBlockMean(block, 2, 1));
}

TEST_P(Probes, IntervalSamplesFollowReorderedAtoms) {
    for (const bool periodic : {true, false}) {
        const Frame frame = randomFrame(triclinicBox(2), 10);
        Simulation simulation(GetParam(), frame);
        simulation.addNonbonded(std::vector<double>(UsualCount));
        FieldProbes& force = addProbes(simulation, periodic ? frame : opened(frame));
        addEachKind(force);
        force.setGroups(labelsOf(UsualCount, 5, 3));
        force.setSampleInterval(100);
        simulation.setRandomVelocities(10);
        std::vector<Frame> frames;
        for (int i = 0; i < 4; i++) {
            simulation.step(100);
            frames.push_back(periodic ? simulation.current() : opened(simulation.current()));
        }
        const ProbeReadings readings = force.getReadings(simulation.context());
        ASSERT_EQ(readings.getSteps(), (std::vector<std::int64_t>{100, 200, 300, 400}));
        Errors errors;
        for (size_t row = 0; row < frames.size(); row++)
            for (int probe = 0; probe < force.getNumProbes(); probe++)
                errors.add(readings.getSeries(row, probe),
                           expectedReading(SiteOracle(frames[row]), frames[row], force.getProbeParameters(probe)));
        errors.expectWithin(1e-4, "totals");
    }
}

TEST_P(Probes, SeriesSpansBatches) {
    // A device's batches hold 1024 samples. With a group for each particle, they are large enough for a thread.
    const Frame frame = opened(randomFrame(triclinicBox(2), 11));
    for (const FieldProbes::Series series : {FieldProbes::TotalSeries, FieldProbes::GroupSeries}) {
        Simulation simulation(GetParam(), frame);
        FieldProbes& force = addProbes(simulation, frame);
        force.addBondProbe(0, 1);
        force.setGroups(indexRange(0, UsualCount));
        force.setSeries(series);
        force.setSampleInterval(1);
        simulation.setRandomVelocities(0.1);
        std::vector<Frame> frames;
        for (int i = 0; i < 3; i++) {
            simulation.step(700);
            frames.push_back(simulation.current());
        }
        const ProbeReadings readings = force.getReadings(simulation.context());
        ASSERT_EQ(readings.getSteps().size(), 2100);
        Errors errors;
        for (size_t i = 0; i < frames.size(); i++)
            errors.add(readings.getSeries(700 * i + 699, 0),
                       expectedReading(SiteOracle(frames[i]), frames[i], force.getProbeParameters(0)));
        errors.expectWithin(1e-4, "a row of each batch");
        double sum = 0;
        for (size_t row = 0; row < 2100; row++)
            sum += readings.getSeries(row, 0).potential;
        EXPECT_NEAR(readings.getMean(0).potential, sum / 2100, 1e-3);

        // A batch that is on its way belongs to the old readings.
        simulation.step(1030);
        force.resetReadings(simulation.context());
        simulation.step(3);
        EXPECT_EQ(force.getNumSamples(simulation.context()), 3);
    }
}

}  // namespace
}  // namespace Testing
