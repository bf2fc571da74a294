// Mesh, in both ranges, against the direct and Ewald sums.

#include <algorithm>
#include <cmath>

#include "Harness.h"

namespace Testing {
namespace {

constexpr double RockSaltConstant = 1.747564594633;
constexpr double LoneChargeConstant = -2.837297479481;
constexpr std::array<Force::Range, 2> Ranges{Force::ShortRange, Force::FullRange};

/** In each cell a cation lies at the origin, 0.5 nm from the nearest anion. */
Frame cubicRockSalt() {
    Frame frame{{}, {}, rectangularBox(1, 1, 1)};
    for (int i = 0; i < 8; i++) {
        const std::array<int, 3> site{i % 2, i / 2 % 2, i / 4};
        frame.positions.push_back(Vec3(site[0], site[1], site[2]) * 0.5);
        frame.charges.push_back((site[0] + site[1] + site[2]) % 2 == 0 ? 1 : -1);
    }
    return frame;
}

Frame primitiveRockSalt() {
    return {{Vec3(0, 0, 0), Vec3(0, 0, 0.5)}, {1, -1}, dodecahedralBox(std::sqrt(0.5))};
}

Frame loneCharge() {
    return {{Vec3(0, 0, 0)}, {1}, rectangularBox(2, 2, 2)};
}

TEST(Oracle, EwaldSumGivesTheKnownLatticeSums) {
    const auto atOrigin = [](const Frame& frame, double sigma) {
        return exactPotential(frame, {true, 0, sigma}, {Vec3(0, 0, 0)})[0] / Coulomb;
    };
    EXPECT_NEAR(atOrigin(cubicRockSalt(), 0), -RockSaltConstant / 0.5, 1e-8);
    EXPECT_NEAR(atOrigin(primitiveRockSalt(), 0), -RockSaltConstant / 0.5, 1e-8);
    EXPECT_NEAR(atOrigin(loneCharge(), 0), LoneChargeConstant / 2, 1e-8);
    // Smearing adds the charge's own potential and shifts the mean. The two widths take different paths in the sum.
    for (const double sigma : {0.05, 0.2}) {
        const double expected = (LoneChargeConstant / 2) + (std::sqrt(2 / Pi) / sigma) + (2 * Pi * sigma * sigma / 8);
        EXPECT_NEAR(atOrigin(loneCharge(), sigma), expected, 1e-8);
    }
}

struct Setting {
    double tolerance;
    double spacing;
    double cutoff;
    double smearing;
};

/** Every value of each setting meets several values of each other one. */
constexpr std::array<Setting, 10> Sweep{{{1e-3, 0.05, 1.2, 0},
                                         {1e-2, 0.025, 2.0, 0},
                                         {5e-4, 0.2, 0.8, 0},
                                         {1e-4, 0.1, 1.2, 0},
                                         {3e-3, 0.13, 0.8, 0.02},
                                         {5e-4, 0.05, 2.0, 0.05},
                                         {1e-3, 0.05, 1.2, 0.1},
                                         {1e-2, 0.2, 1.2, 0.1},
                                         {1e-4, 0.1, 2.0, 0.2},
                                         {5e-4, 0.08, 0.8, 0.3}}};

void expectSweepWithinTolerance(const Target& target, const Frame& frame, Force::Range range) {
    Simulation simulation(target, frame);
    for (const Setting& setting : Sweep) {
        Force& force = simulation.addMesh(range, setting.smearing);
        force.setErrorTolerance(setting.tolerance);
        force.setGridSpacing(setting.spacing);
        force.setCutoffDistance(setting.cutoff);
    }
    simulation.sample(frame);
    EXPECT_TRUE(simulation.allMatchOracle());
}

Frame triclinicWater() {
    return inBox(liquidWater(), triclinicBox(1.84), 3);
}

SUITE_ON_EVERY_PLATFORM(MeshSweep);

// Water is the hard case: its charges screen each other, so the potential is small beside each one's error.
TEST_P(MeshSweep, ShortRangeCubicWater) {
    expectSweepWithinTolerance(GetParam(), liquidWater(), Force::ShortRange);
}

TEST_P(MeshSweep, ShortRangeTriclinicWater) {
    expectSweepWithinTolerance(GetParam(), triclinicWater(), Force::ShortRange);
}

TEST_P(MeshSweep, ShortRangeOpenWater) {
    expectSweepWithinTolerance(GetParam(), opened(liquidWater()), Force::ShortRange);
}

TEST_P(MeshSweep, ShortRangeRandomCharges) {
    expectSweepWithinTolerance(GetParam(), inRandomImages(randomFrame(dodecahedralBox(1.7), 1), 1), Force::ShortRange);
}

TEST_P(MeshSweep, FullRangeCubicWater) {
    expectSweepWithinTolerance(GetParam(), liquidWater(), Force::FullRange);
}

TEST_P(MeshSweep, FullRangeTriclinicWater) {
    expectSweepWithinTolerance(GetParam(), triclinicWater(), Force::FullRange);
}

TEST_P(MeshSweep, FullRangeOpenWater) {
    expectSweepWithinTolerance(GetParam(), opened(liquidWater()), Force::FullRange);
}

TEST_P(MeshSweep, FullRangeRandomCharges) {
    expectSweepWithinTolerance(GetParam(), inRandomImages(randomFrame(dodecahedralBox(1.7), 1), 1), Force::FullRange);
}

SUITE_ON_EVERY_PLATFORM(MeshSum);

TEST_P(MeshSum, MeetsTheTightestTolerance) {
    const Frame frame = randomFrame(triclinicBox(1.3), 1);
    Simulation simulation(GetParam(), frame);
    for (const Force::Range range : Ranges) {
        for (const double sigma : {0.0, 0.1}) {
            simulation.addMesh(range, sigma).setErrorTolerance(GetParam().tightestTolerance());
        }
    }
    simulation.maps[3]->setBoundary(Force::Open);
    simulation.sample(frame);
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(MeshSum, GivesTheKnownLatticeSums) {
    const double tolerance = std::max(1e-5, GetParam().tightestTolerance());
    for (const auto& [frame, expected] : {std::pair{cubicRockSalt(), -RockSaltConstant / 0.5},
                                          {primitiveRockSalt(), -RockSaltConstant / 0.5},
                                          {loneCharge(), LoneChargeConstant / 2}}) {
        Simulation simulation(GetParam(), frame);
        Force& cell = simulation.addMesh(Force::FullRange);
        cell.setGridSpacing(0.05);
        cell.setErrorTolerance(tolerance);
        Force& point = simulation.addMesh(Force::FullRange);
        point.setGrid(Vec3(0, 0, 0), Vec3(0.1, 0.1, 0.1), 1, 1, 1);
        point.setErrorTolerance(tolerance);
        simulation.sample(frame);
        for (const Force* force : simulation.maps) {
            const PotentialMap map = force->getMap(simulation.context());
            PotMap::Index3 ion{};
            for (int axis = 0; axis < 3; axis++) {
                ion[axis] = static_cast<int>(std::lround(-map.grid.origin[axis] / map.grid.spacing[axis]));
            }
            EXPECT_NEAR(map.value(ion[0], ion[1], ion[2]) / Coulomb / expected, 1, 10 * tolerance)
                << frame.charges.size() << " charges, " << map.values.size() << " points";
            EXPECT_EQ(warnsOf(map, "net charge"), frame.charges.size() == 1);
        }
    }
}

TEST_P(MeshSum, ExplicitGrids) {
    const Frame frame = triclinicWater();
    Simulation simulation(GetParam(), frame);
    for (const Force::Range range : Ranges) {
        for (const Force::Boundary boundary : {Force::Periodic, Force::Open}) {
            simulation.addMesh(range).setGrid(Vec3(-0.313, 0.127, 0.471), Vec3(0.13, 0.04, 0.07), 11, 14, 19);
            simulation.maps.back()->setBoundary(boundary);
            simulation.addMesh(range, 0.1).setGrid(Vec3(-1.7, 0.31, -0.9), Vec3(0.19, 0.1, 0.17), 27, 1, 25);
            simulation.maps.back()->setBoundary(boundary);
        }
    }
    simulation.sample(frame);
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(MeshSum, OddBoxesAndGridSizes) {
    Simulation simulation(GetParam(), randomFrame(triclinicBox(1), 1));
    for (const Force::Range range : Ranges) {
        simulation.addMesh(range);
        simulation.addMesh(range, 0.04).setGridSize(13, 3, 37);
        simulation.addMesh(range, 0.15).setGridSize(1, 2, 23);
    }
    for (const BoxVectors& box : {triclinicBox(0.5), rectangularBox(0.6, 0.9, 5)}) {
        simulation.reset();
        simulation.sample(inRandomImages(randomFrame(box, 2), 1));
        EXPECT_TRUE(simulation.allMatchOracle()) << "c = " << box[2];
    }
}

TEST_P(MeshSum, NetChargeMeetsAUniformBackground) {
    const Frame frame = randomFrame(triclinicBox(1.6), 1);
    Simulation simulation(GetParam(), frame);
    simulation.addMesh(Force::FullRange);
    simulation.addMesh(Force::FullRange, 0.04);
    simulation.addMesh(Force::FullRange, 0.2);
    simulation.addMesh(Force::FullRange).setBoundary(Force::Open);
    simulation.addMesh(Force::ShortRange);
    for (Force* force : simulation.maps) {
        force->setSourceParticles({0, 2, 4, 6, 8, 10, 13});
    }
    simulation.sample(frame);
    simulation.sample(randomFrame(triclinicBox(1.7), 2));
    EXPECT_TRUE(simulation.allMatchOracle());
    for (size_t i = 0; i < simulation.maps.size(); i++) {
        EXPECT_EQ(warnsOf(simulation.maps[i]->getMap(simulation.context()), "net charge"), i < 3) << "map " << i;
    }
}

TEST_P(MeshSum, AtomsOutsideAnOpenGridCount) {
    const Frame frame = opened(randomFrame(rectangularBox(1, 1.1, 1.2), 1));
    Simulation simulation(GetParam(), frame);
    simulation.addMesh(Force::FullRange);
    simulation.addMesh(Force::FullRange, 0.1).setGrid(Vec3(0.2, 0.3, 0.1), Vec3(0.05, 0.06, 0.07), 9, 8, 7);
    simulation.addMesh(Force::ShortRange);
    simulation.sample(frame);
    // The ions drift off, each at its own speed, through every distance at which the method might change.
    for (const double time : {1.0, 4.0, 40.0}) {
        Frame scattered = frame;
        Random random(2);
        for (int i = 0; i < UsualCount; i += 2) {
            scattered.positions[i] += random.vector(-time, time);
        }
        simulation.sample(scattered);
        EXPECT_TRUE(simulation.allMatchOracle()) << "up to " << time << " nm";
    }
}

TEST_P(MeshSum, OpenFullRangeWithEverySourceFarAway) {
    const Frame frame = opened(randomFrame(rectangularBox(1, 1.1, 1.2), 1));
    Simulation simulation(GetParam(), frame);
    simulation.addMesh(Force::FullRange).setGrid(Vec3(30, -20, 5), Vec3(0.1, 0.1, 0.1), 9, 8, 7);
    simulation.maps[0]->setSourceParticles({0, 1, 2, 4, 6});
    simulation.sample(frame);
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(MeshSum, ChargeOnAGridPoint) {
    Frame frame = randomFrame(rectangularBox(1, 1, 1), 1);
    frame.positions[0] = Vec3(0.25, 0.5, 0.75);
    frame.positions[1] = Vec3(0x1p-15, 0, 0);
    Simulation simulation(GetParam(), frame);
    for (const Force::Range range : Ranges) {
        for (const double sigma : {0.0, 0.03}) {
            simulation.addMesh(range, sigma).setGrid(Vec3(0, 0, 0), Vec3(0.125, 0.125, 0.125), 8, 8, 8);
        }
    }
    simulation.sample(frame);
    for (const Force* force : simulation.maps) {
        const PotentialMap map = force->getMap(simulation.context());
        const Definition definition{force->getRange() == Force::FullRange, 1.2, force->getSmearing()};
        EXPECT_LE(relativeL2(map.values, exactPotential(simulation.current(), definition, gridPoints(map.grid))), 1e-3);
    }
}

/**
 * Averages water while its box moves. The molecules keep their places in the cell, so that errors add up from frame
 * to frame as they do in a solid, and do not average away.
 */
void expectChangingBoxWithinTolerance(const Target& target, const std::function<BoxVectors(double)>& boxAtStrain) {
    const Frame water = liquidWater();
    // A GPU takes triclinic boxes only if the System's default box is triclinic.
    Simulation simulation(target, inBox(water, boxAtStrain(0.01), 3));
    for (const Force::Range range : Ranges) {
        simulation.addMesh(range).setErrorTolerance(5e-4);
        simulation.addMesh(range, 0.1);
    }
    simulation.addMesh(Force::FullRange, 0.3).setErrorTolerance(5e-4);
    simulation.addMesh(Force::FullRange, 0.1).setGrid(Vec3(2.1, -0.4, 0.3), Vec3(0.13, 0.11, 0.12), 11, 10, 9);
    for (Force* force : simulation.maps) {
        force->setGridSpacing(0.17);
    }
    // Small steps, then a drift of several per cent.
    for (const double strain : {0.0, 2e-4, 6e-4, 1.5e-3, 4e-3, -0.02, 0.06}) {
        simulation.sample(inBox(water, boxAtStrain(strain), 3));
        if (strain == 1.5e-3) {
            EXPECT_TRUE(simulation.allMatchOracle()) << "read in mid-run";
        }
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(MeshSum, IsotropicBarostat) {
    expectChangingBoxWithinTolerance(GetParam(), [](double strain) { return triclinicBox(1.84 * (1 + strain)); });
}

TEST_P(MeshSum, MembraneBarostat) {
    expectChangingBoxWithinTolerance(GetParam(), [](double strain) {
        return stretched(rectangularBox(1.865, 1.865, 1.865), Vec3(1 + strain, 1 + strain, 1 - (2 * strain)));
    });
}

TEST_P(MeshSum, FlexibleBarostat) {
    // A pure shear: the brick, and so the grid, stays as it is.
    expectChangingBoxWithinTolerance(GetParam(), [](double strain) {
        return BoxVectors{Vec3(1.865, 0, 0), Vec3(2 * strain, 1.865, 0), Vec3(-strain, 3 * strain, 1.865)};
    });
}

TEST_P(MeshSum, BoxesOnOneSideOfTheFirst) {
    // The worst case for samples that share a convolution: nothing cancels, and a crystal has all its power at one
    // length.
    Frame salt{{}, {}, rectangularBox(1.128, 1.128, 1.128)};
    for (const Vec3& site : gridPoints({{}, {1, 1, 1}, {4, 4, 4}})) {
        salt.positions.push_back(site * 0.282);
        salt.charges.push_back(std::lround(site[0] + site[1] + site[2]) % 2 == 0 ? 1 : -1);
    }
    for (const Frame& frame : {liquidWater(), salt}) {
        Simulation simulation(GetParam(), frame);
        simulation.addMesh(Force::ShortRange, 0.1).setGridSize(7, 6, 5);
        simulation.addMesh(Force::FullRange, 0.15).setGridSize(7, 6, 5);
        simulation.addMesh(Force::FullRange, 0.04).setGridSize(7, 6, 5);
        const auto sample = [&](const Vec3& stretch, double weight) {
            simulation.sample(inBox(frame, stretched(frame.box.value(), Vec3(1, 1, 1) + stretch)), weight);
        };
        for (const Vec3& stretch :
             {Vec3(4, 4, 4), Vec3(-7, -7, -7), Vec3(5, 5, -5), Vec3(2, -6, 0), Vec3(14, 14, 14)}) {
            simulation.reset();
            for (const double first : {0.0, 1e-4, 0.0})
                sample(Vec3(first, first, first), 1);
            sample(1e-3 * stretch, 100);
            EXPECT_TRUE(simulation.allMatchOracle()) << frame.charges.size() << " charges, stretch " << stretch;
        }
    }
}

TEST_P(MeshSum, BoxVectorJumpsToItsReducedForm) {
    // A flexible barostat subtracts a from b when b.x passes a.x/2. The lattice hardly changes; the vectors do.
    const auto box = [](double bx) { return BoxVectors{Vec3(1.6, 0, 0), Vec3(bx, 1.5, 0), Vec3(0.2, 0.1, 1.7)}; };
    Simulation simulation(GetParam(), randomFrame(box(0.7999), 1));
    for (const Force::Range range : Ranges) {
        simulation.addMesh(range, 0.05);
    }
    simulation.sample(randomFrame(box(0.7999), 1));
    simulation.sample(randomFrame(box(-0.7999), 2));
    simulation.sample(randomFrame(dodecahedralBox(2.9), 3));
    EXPECT_TRUE(simulation.allMatchOracle());
}

// Few Contexts and few points, but every path through the kernels: for sanitizers, and for slow OpenCL devices.
SUITE_ON_EVERY_PLATFORM(SmokeSums);

/** Samples by stepping, through reordering and a change of box, with a block ending on the way. */
void runSmokeTest(Simulation& simulation) {
    simulation.addNonbonded(std::vector<double>(UsualCount));
    for (Force* force : simulation.maps) {
        force->setGridSpacing(0.2);
        force->setSampleInterval(2);
        force->setSamplesPerBlock(2);
    }
    simulation.setRandomVelocities(5);
    for (const double size : {1.5, 1.5, 1.3}) {
        for (const Force* force : simulation.maps) {
            force->getNumSamples(simulation.context());  // takes the pending sample before the atoms move
        }
        simulation.load(inBox(simulation.current(), triclinicBox(size)));
        simulation.step(2);
        simulation.samples.push_back({simulation.current()});
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(SmokeSums, Direct) {
    Simulation simulation(GetParam(), shifted(randomFrame(triclinicBox(1.5), 1), Vec3(0.5, -0.5, 0)));
    simulation.addMap();
    Force& open = simulation.addMap();
    open.setBoundary(Force::Open);
    open.setSmearing(0.1);
    open.setExclusionRadius(0.1);
    runSmokeTest(simulation);
}

TEST_P(SmokeSums, Mesh) {
    Simulation simulation(GetParam(), shifted(randomFrame(triclinicBox(1.5), 1), Vec3(0.5, -0.5, 0)));
    simulation.addMesh(Force::FullRange);
    simulation.addMesh(Force::ShortRange).setBoundary(Force::Open);
    simulation.addMesh(Force::FullRange, 0.3).setGrid(Vec3(0.1, 0.2, 0.3), Vec3(0.1, 0.1, 0.1), 5, 6, 7);
    simulation.addMesh(Force::FullRange).setGrid(Vec3(2.5, 0.2, 0.3), Vec3(0.1, 0.1, 0.1), 5, 6, 7);
    simulation.maps.back()->setBoundary(Force::Open);
    runSmokeTest(simulation);
}

}  // namespace
}  // namespace Testing
