#pragma once

#include <vector>

#include "potmap/core/Geometry.h"
#include "potmap/core/poisson/PoissonMath.h"
#include "potmap/core/poisson/PoissonSettings.h"

namespace PotMap {

/** The solver's lattices. Their core holds the map's grid, whose points are nodes, and the molecule. */
struct PoissonPlan {
    /**
     * Throws std::invalid_argument if the finest level would be too large.
     *
     * @param molecule      what holds the atoms with their radii, relative to the grid's origin
     * @param widestSpacing the solver divides the grid's spacing until it is no wider than this, in nm
     */
    PoissonPlan(const PoissonSettings& settings, const Grid& grid, const Region& molecule, double widestSpacing);

    /** From the finest on. The coarsest has one node off its border. */
    std::vector<Poisson::Level> levels;
    std::vector<Poisson::Tick> ticks;
    Poisson::Constants constants{};
    Poisson::Core core{};
    Poisson::GridPlacement placement{};
    /** The core's first node, relative to the grid's origin. */
    Vector3 coreOrigin{};
    /** For pointOn(). */
    std::vector<float> turns;

    bool holds(const Region& molecule) const;

    /** The lengths of an array of the finest level, and of one of all levels. */
    std::size_t finestLength() const { return 2 * static_cast<std::size_t>(levels[0].halfLength); }
    std::size_t totalLength() const {
        return levels.back().start + 2 * static_cast<std::size_t>(levels.back().halfLength);
    }
    /** The bytes of a Lattice's arrays. */
    double memory() const;

    Poisson::Levels levelsOf(const Poisson::Step& step) const {
        return {levels[step.level], levels[Poisson::otherLevelOf(step)]};
    }
};

/** One sample's atoms, sorted into bins, in the core's coordinates. */
struct PlacedAtoms {
    /** Positions are relative to the grid's origin, and the sources are charges in the equation's unit. */
    PlacedAtoms(const PoissonPlan& plan, const std::vector<Vector3>& positions, const std::vector<double>& radii,
                const std::vector<double>& unsortedSources);

    std::vector<Poisson::Atom> atoms;
    std::vector<float> sources;
    Poisson::AtomBins bins{};
    /** Each bin's first atom, and then the number of atoms. */
    std::vector<int> binStarts;
};

}  // namespace PotMap
