#pragma once

// The solver's busiest loops, a row at a time. portable/multigrid.h and portable/surface.h define what they compute.

#include <array>
#include <vector>

#include "potmap/core/poisson/PoissonPlan.h"

namespace PotMap {

/** The ticks of a level's axis z, for the even nodes of a row or for the odd ones. They are 0 beyond its end. */
struct RowTicks {
    std::vector<float> widths, toPrevious, toNext;
};

struct PlaneTask {
    const Poisson::Lattice& lattice;
    Poisson::Levels levels;
    const std::array<RowTicks, 2>& ticks;
    Poisson::Step step;
    int x;
    float factor;
};

/** PoissonPlan::turns as two arrays. */
struct Spiral {
    std::vector<float> cosines, sines;
};

struct PoissonLoops {
    /** Any step but COARSEN_MEDIA. Returns the plane's part of the step's sum. */
    double (*stepPlane)(const PlaneTask& task, const Poisson::Core& core);
    void (*findExposed)(const Poisson::Core& core, const Spiral& spiral, const Poisson::Atom& atom,
                        const std::vector<Poisson::Atom>& others, std::vector<Poisson::Atom>& points);
    void (*markCube)(const Poisson::Core& core, const Poisson::Level& level, const Poisson::Cube& cube,
                     const Poisson::Atom& sphere, bool isGap, float* marks);
};

/** Those for the best instruction set that is allowed. */
PoissonLoops choosePoissonLoops();

}  // namespace PotMap
