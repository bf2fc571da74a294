// Alignment and centring. Each frame is made by a known motion, so the oracle needs no fit of its own.

#include <algorithm>
#include <cmath>

#include "Harness.h"

namespace Testing {
namespace {

constexpr int SoluteSize = 12;

struct Motion {
    Vec3 axis;
    double degrees;
    Vec3 shift;

    Vec3 operator()(const Vec3& point) const {
        const Vec3 unit = axis / std::sqrt(axis.dot(axis));
        const double angle = degrees * Pi / 180;
        const Vec3 along = unit * unit.dot(point);
        return along + (point - along) * std::cos(angle) + unit.cross(point) * std::sin(angle) + shift;
    }
};

/** No turn, a small one, large ones, and the half turn at which some fitting methods break down. */
std::vector<Motion> tumbling() {
    return {{Vec3(1, 0, 0), 0, Vec3(0, 0, 0)},
            {Vec3(0, 0, 1), 5, Vec3(0.3, -0.2, 0.1)},
            {Vec3(1, 2, 3), 117, Vec3(-2.7, 1.9, 4.4)},
            {Vec3(1, -1, 0), 180, Vec3(1.1, 0.9, -0.8)}};
}

/** A zigzag chain of SoluteSize particles, `length` nm long, among random charges. */
Frame soluteInSolvent(const BoxVectors& box, double length) {
    Frame frame = randomFrame(box, 1);
    Random random(2);
    for (int i = 0; i < SoluteSize; i++) {
        frame.positions[i] = Vec3(0.2 + (length * i / (SoluteSize - 1)), 0.5, 0.7) + random.vector(-0.15, 0.15);
    }
    return frame;
}

Vec3 soluteCentroid(const Frame& frame) {
    Vec3 sum;
    for (int i = 0; i < SoluteSize; i++) {
        sum += frame.positions[i];
    }
    return sum / SoluteSize;
}

/** The solute moved rigidly, in fresh solvent. */
Frame moved(const Frame& reference, const Motion& motion, const BoxVectors& box, unsigned seed) {
    Frame frame = randomFrame(box, seed);
    std::transform(reference.positions.begin(), reference.positions.begin() + SoluteSize, frame.positions.begin(),
                   motion);
    return frame;
}

/** Deforms the solute by displacements with no net translation or torque, which leave its best fit as it was. */
Frame flexed(Frame frame, unsigned seed) {
    Random random(seed);
    const Vec3 center = soluteCentroid(frame);
    std::vector<Vec3> displacements(SoluteSize);
    for (int i = 0; i < SoluteSize; i++) {
        // Equal and opposite, along the line between two particles: as for a central force.
        const int j = (i + 5) % SoluteSize;
        const Vec3 push = (frame.positions[i] - frame.positions[j]) * random.uniform(-0.15, 0.15);
        displacements[i] += push;
        displacements[j] -= push;
    }
    for (int i = 0; i < SoluteSize; i++) {
        frame.positions[i] += displacements[i] + (frame.positions[i] - center) * 0.02;
    }
    return frame;
}

void alignAllMaps(Simulation& simulation, const Frame& reference) {
    for (Force* force : simulation.maps) {
        force->setAlignment(indexRange(0, SoluteSize), reference.positions);
    }
}

void addMapOfEachKind(Simulation& simulation) {
    simulation.addMap();
    simulation.addMesh(Force::ShortRange);
    simulation.addMesh(Force::FullRange);
    simulation.addMesh(Force::FullRange, 0.1);
}

SUITE_ON_EVERY_PLATFORM(Alignment);

TEST_P(Alignment, FollowsATumblingFlexibleSoluteInAChangingBox) {
    const Frame reference = soluteInSolvent(triclinicBox(2), 0.6);
    Simulation simulation(GetParam(), reference);
    simulation.addMolecule(0, SoluteSize);
    simulation.system.setParticleMass(3, 200);  // The fit weighs all particles alike.
    addMapOfEachKind(simulation);
    simulation.addMap().setGrid(Vec3(-1.3, -0.9, -1.1), Vec3(0.31, 0.29, 0.33), 12, 11, 13);  // larger than the box
    simulation.addMesh(Force::FullRange, 0.05).setGrid(Vec3(-1.3, -0.9, 0.4), Vec3(0.21, 0.19, 0.1), 17, 16, 3);
    alignAllMaps(simulation, reference);
    unsigned seed = 1;
    for (const Motion& motion : tumbling()) {
        seed++;
        simulation.sample(moved(flexed(reference, seed), motion, triclinicBox(2 + (0.01 * seed)), seed));
        simulation.samples.back().place = motion;
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

/** A device may replay the launches of a run's samples. Between these, all changes that a replay could miss. */
TEST_P(Alignment, ARunWithChangingBoxesWrappedAtomsAndASkippedSample) {
    const Frame reference = soluteInSolvent(rectangularBox(2, 2.1, 2.2), 0.6);
    Simulation simulation(GetParam(), reference);
    simulation.addNonbonded(std::vector<double>(UsualCount));
    simulation.addMap();
    simulation.addMesh(Force::FullRange, 0.1).addGroup("density", indexRange(20, 10), Force::NumberDensity);
    simulation.addMesh(Force::ShortRange).setBoundary(Force::Open);
    alignAllMaps(simulation, reference);
    for (Force* force : simulation.maps) {
        force->setSampleInterval(1);
        force->setGridSpacing(0.2);
    }
    for (unsigned i = 0; i < 27; i++) {
        // The solute leaves the box only after a while. Later the box shrinks, which makes the lists of images longer.
        const Motion motion = tumbling()[i < 7 ? i % 2 : i % 4];
        const double side = (i < 20 ? 2 : 1.3) + (0.002 * i);
        simulation.load(moved(reference, motion, rectangularBox(side, side + 0.1, side + 0.2), i + 2));
        simulation.step(1);
        simulation.samples.push_back({simulation.current(), motion});
        if (i == 13) {
            simulation.context().setVelocities(std::vector<Vec3>(UsualCount, Vec3(NAN, 0, 0)));
            simulation.step(1);
            simulation.context().setVelocities(std::vector<Vec3>(UsualCount));
        }
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Alignment, ASmallGridInALargeChargedCell) {
    // Such a sum is split in two, and both parts have a mean that depends on the salt and the net charge.
    Frame reference = soluteInSolvent(triclinicBox(4), 0.6);
    reference.charges[1] += 2;
    Simulation simulation(GetParam(), reference);
    simulation.addMolecule(0, SoluteSize);
    simulation.addMesh(Force::FullRange, 0.1).addGroup("some", indexRange(0, 20), Force::Potential);
    simulation.addMesh(Force::FullRange, 0.1).setScreening(2, 0.8);
    simulation.addMesh(Force::FullRange);
    for (Force* force : simulation.maps) {
        force->setAlignment(indexRange(0, SoluteSize), reference.positions);
        force->setGrid(soluteCentroid(reference) - Vec3(0.8, 0.7, 0.6), Vec3(0.08, 0.08, 0.08), 21, 20, 19);
    }
    unsigned seed = 1;
    for (const Motion& motion : tumbling()) {
        seed++;
        Frame frame = moved(reference, motion, triclinicBox(4 + (0.01 * seed)), seed);
        frame.charges = reference.charges;
        simulation.sample(frame);
        simulation.samples.back().place = motion;
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Alignment, MeetsTheToleranceInWater) {
    const Frame water = liquidWater();
    Simulation simulation(GetParam(), water);
    addMapOfEachKind(simulation);
    simulation.addMesh(Force::FullRange, 0.3).setErrorTolerance(5e-4);
    // The reference is one molecule, turned: the water itself stays in its box.
    const Motion motion{Vec3(3, -1, 2), 30, Vec3(0.4, 0.1, -0.2)};
    const Motion turnBack{motion.axis, -motion.degrees, Vec3()};
    Frame reference = shifted(water, -motion.shift);
    std::transform(reference.positions.begin(), reference.positions.end(), reference.positions.begin(), turnBack);
    for (Force* force : simulation.maps) {
        force->setAlignment({0, 1, 2}, reference.positions);
        force->setGridPadding(0.5);
    }
    simulation.sample(water);
    simulation.samples.back().place = motion;
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Alignment, OpenBoundary) {
    const Frame reference = opened(soluteInSolvent(triclinicBox(2), 0.6));
    Simulation simulation(GetParam(), reference);
    addMapOfEachKind(simulation);
    alignAllMaps(simulation, reference);
    for (const Motion& motion : tumbling()) {
        simulation.sample(opened(moved(reference, motion, triclinicBox(2), 3)));
        simulation.samples.back().place = motion;
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Alignment, GroupSplitAcrossTheBoundary) {
    // Three molecules end to end, longer than half the box: no one particle is the nearest image to all the others.
    const Frame reference = soluteInSolvent(triclinicBox(2.4), 1.5);
    Simulation simulation(GetParam(), reference);
    for (int first = 0; first < SoluteSize; first += 4) {
        simulation.addMolecule(first, 4);
    }
    simulation.addMap();
    simulation.addMesh(Force::FullRange, 0.1);
    alignAllMaps(simulation, reference);
    for (const int storedTogether : {4, 1}) {
        simulation.reset();
        unsigned seed = 1;
        for (const Motion& motion : tumbling()) {
            seed++;
            simulation.sample(inRandomImages(moved(reference, motion, triclinicBox(2.4), seed), seed, storedTogether));
            simulation.samples.back().place = motion;
        }
        EXPECT_TRUE(simulation.allMatchOracle()) << "stored in groups of " << storedTogether;
    }
}

TEST_P(Alignment, ManyFitParticlesInAnyOrder) {
    const Frame reference = opened(randomFrame(rectangularBox(1, 1.1, 1.2), 1, 1500));
    Simulation simulation(GetParam(), reference);
    Force& force = simulation.addMap();
    std::vector<int> fit;
    fit.reserve(1300);
    for (int i = 0; i < 1300; i++) {
        fit.push_back(i * 7 % 1500);
    }
    force.setAlignment(fit, reference.positions);
    force.setSourceParticles(indexRange(700, 41));
    const Motion motion = tumbling()[2];
    Frame frame = reference;
    std::transform(frame.positions.begin(), frame.positions.end(), frame.positions.begin(), motion);
    simulation.sample(frame);
    simulation.samples.back().place = motion;
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Alignment, CentringHoldsTheCentroidWhereTheFirstSampleFoundIt) {
    const BoxVectors box = rectangularBox(2, 1.9, 2.2);
    const Frame first = soluteInSolvent(box, 0.6);
    for (const auto& [axes, mask] : {std::pair{"xyz", Vec3(1, 1, 1)}, {"z", Vec3(0, 0, 1)}}) {
        Simulation simulation(GetParam(), first);
        addMapOfEachKind(simulation);
        for (Force* force : simulation.maps) {
            force->setCentering(indexRange(0, SoluteSize), axes);
            force->setGridSpacing(0.17);
        }
        unsigned seed = 1;
        for (const Motion& motion : tumbling()) {
            const Vec3 scale = Vec3(1, 1, 1) + Vec3(0.01, 0.01, -0.02) * (seed - 1);
            seed++;
            const Frame frame = moved(first, motion, stretched(box, scale), seed);
            simulation.sample(seed == 2 ? frame : inRandomImages(frame, seed));
            Vec3 shift;
            for (int axis = 0; axis < 3; axis++) {
                shift[axis] = mask[axis] * (soluteCentroid(frame)[axis] - (soluteCentroid(first)[axis] * scale[axis]));
            }
            simulation.samples.back().place = Motion{motion.axis, 0, shift};
        }
        EXPECT_TRUE(simulation.allMatchOracle()) << "axes " << axes;
        EXPECT_TRUE(simulation.maps[0]->getMap(simulation.context()).isCell);
    }
}

TEST_P(Alignment, CentringOnAChosenTarget) {
    const Frame first = soluteInSolvent(triclinicBox(2), 0.6);
    const Vec3 target(0.1, -0.3, 0.2);
    Simulation simulation(GetParam(), first);
    simulation.addMap().setGridSpacing(0.17);
    simulation.addMap().setBoundary(Force::Open);
    simulation.addMesh(Force::FullRange, 0.1).setGrid(Vec3(-0.5, -0.9, -0.4), Vec3(0.11, 0.12, 0.13), 11, 10, 9);
    for (Force* force : simulation.maps) {
        force->setCentering(indexRange(0, SoluteSize));
        force->setCenteringTarget(target);
    }
    for (const Motion& motion : tumbling()) {
        simulation.sample(moved(first, motion, triclinicBox(2), 2));
        simulation.samples.back().place = Motion{motion.axis, 0, soluteCentroid(simulation.current()) - target};
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Alignment, CentringAMembraneThatSpansTheBox) {
    // A slab that fills x and y and 60% of z, and drifts through the boundary with each particle wrapped alone.
    const BoxVectors box = rectangularBox(1.5, 1.6, 3);
    Frame slab = randomFrame(rectangularBox(1.5, 1.6, 1.8), 1);
    slab.box = box;
    Simulation simulation(GetParam(), slab);
    simulation.addMap();
    simulation.addMesh(Force::FullRange, 0.1);
    for (Force* force : simulation.maps) {
        force->setCentering(indexRange(0, UsualCount), "z");
    }
    for (const double drift : {0.0, 0.7, 1.6, 2.5}) {
        Frame frame = shifted(slab, Vec3(0.3, 0, 1) * drift);
        for (Vec3& position : frame.positions) {
            position[2] = std::fmod(position[2], 3);
        }
        simulation.sample(frame);
        simulation.samples.back().place = Motion{Vec3(0, 0, 1), 0, Vec3(0, 0, drift)};
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

SUITE_ON_EVERY_PLATFORM(SmokeFit);

TEST_P(SmokeFit, AlignmentAfterReordering) {
    const Frame reference = soluteInSolvent(triclinicBox(2), 0.6);
    Simulation simulation(GetParam(), reference);
    simulation.addNonbonded(std::vector<double>(UsualCount));
    simulation.addMap();
    simulation.addMesh(Force::FullRange);
    alignAllMaps(simulation, reference);
    for (const Motion& motion : {tumbling()[2], tumbling()[3]}) {
        simulation.load(inRandomImages(moved(reference, motion, triclinicBox(2), 2), 3));
        simulation.step(1);
        for (Force* force : simulation.maps) {
            force->addSample(simulation.context());
        }
        simulation.samples.push_back({simulation.current(), motion});
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(SmokeFit, CentringAndASkippedSample) {
    const Frame first = soluteInSolvent(rectangularBox(1.5, 1.6, 1.7), 0.4);
    Simulation simulation(GetParam(), first);
    simulation.addMap();
    simulation.addMesh(Force::FullRange);
    for (Force* force : simulation.maps) {
        force->setCentering(indexRange(0, SoluteSize));
        force->setGridSpacing(0.2);
    }
    simulation.sample(first);
    Frame spoiled = first;
    spoiled.positions[1][2] = NAN;
    simulation.load(spoiled);
    for (Force* force : simulation.maps) {
        EXPECT_TRUE(refuses([&] { force->addSample(simulation.context()); }, "finite"));
    }
    const Motion drift{Vec3(0, 0, 1), 0, Vec3(0.83, -0.41, 1.9)};
    simulation.sample(moved(first, drift, rectangularBox(1.5, 1.6, 1.7), 2));
    simulation.samples.back().place = drift;
    EXPECT_TRUE(simulation.allMatchOracle());
}

}  // namespace
}  // namespace Testing
