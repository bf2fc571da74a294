#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "openmm/Context.h"
#include "openmm/Force.h"
#include "openmm/Vec3.h"
#include "potmap/PotentialMap.h"
#include "potmap/SamplingForce.h"
#include "potmap/core/Record.h"
#include "potmap/core/settings/Settings.h"

namespace PotMap {

/** What CutoffPotentialMap::timeSamples() measured. Times are in seconds a sample. */
struct SampleTimings {
    /** The whole sample. Convolutions that Mesh defers until the map is read are not in it. */
    double total = 0;
    /** The part of `total` spent placing the sources and sorting them into bins. */
    double binning = 0;
    /** Pairs of a source and a grid point that Direct evaluated in one sample, inside the cutoff or not. */
    double evaluatedPairs = 0;
    /** The bytes of working memory that the kernel holds: on the device for a GPU, else on the host. */
    std::int64_t memory = 0;
};

/** Averages the electrostatic potential on a 3D grid while a simulation runs. SamplingForce has more of its calls. */
class CutoffPotentialMap : public SamplingForce {
public:
    // Plain enums, as in OpenMM's own Forces. Their values are stored in XML.
    enum Range : int {
        ShortRange = 0,  ///< g(r) (1 - r^2/rc^2)^2 inside the cutoff
        FullRange = 1    ///< g(r) at any distance: the Ewald sum if periodic
    };
    enum Algorithm : int {
        AutomaticAlgorithm = 0,  ///< Direct for ShortRange, Mesh for FullRange
        Direct = 1,              ///< the exact binned sum
        Mesh = 2                 ///< a short remainder plus a convolution, within the error tolerance
    };
    /** What a group is mapped for. Combine them with `|`. */
    enum Quantity : int {
        Potential = 1,        ///< what the map would be with setSourceParticles(indices)
        ChargeDensity = 2,    ///< of Gaussians as wide as the smearing, in e/nm^3
        NumberDensity = 4,    ///< the same with 1 for each charge, in 1/nm^3
        CoulombPotential = 8  ///< in the place of Potential: what that would be without setPoissonBoltzmann
    };
    /** For setSamplesPerBlock. */
    enum BlockLength : int { AutomaticBlocks = -2 };

    CutoffPotentialMap();
    /** A copy has the same settings and shares no average. */
    CutoffPotentialMap(const CutoffPotentialMap& other);
    CutoffPotentialMap& operator=(const CutoffPotentialMap&) = delete;

    /** The cutoff of ShortRange, in nm. Default 1.2. */
    void setCutoffDistance(double distance) { set("cutoff", distance); }
    double getCutoffDistance() const { return settings.cutoff; }

    /** The spacing of an automatic grid, in nm; a periodic one rounds it down to fit the box. Default 0.05. */
    void setGridSpacing(double spacing) { set("grid_spacing", spacing); }
    double getGridSpacing() const { return settings.gridSpacing; }

    /** The margin around the atoms of an automatic open or aligned grid, in nm. Default 0.5. */
    void setGridPadding(double padding) { set("grid_padding", padding); }
    double getGridPadding() const { return settings.gridPadding; }

    /** The centre of an automatic grid, in nm. It is rounded so that the origin is a whole number of steps. */
    void setGridCenter(const OpenMM::Vec3& center);
    std::optional<OpenMM::Vec3> getGridCenter() const;

    /** The number of points of an automatic grid along each axis. */
    void setGridSize(int nx, int ny, int nz);
    std::optional<Index3> getGridSize() const { return settings.gridSize; }

    /** A grid fixed in space, in nm. It replaces the automatic grid. The origin is the position of point (0, 0, 0). */
    void setGrid(const OpenMM::Vec3& origin, const OpenMM::Vec3& spacing, int nx, int ny, int nz);
    std::optional<Grid> getGrid() const { return settings.grid; }

    /** The particles whose charges count, each named once. While this is empty, all count. */
    void setSourceParticles(const std::vector<int>& indices);
    const std::vector<int>& getSourceParticles() const { return settings.sources; }

    /** In each sample, a point closer than this to a charged source is 0. In nm; default 0. Needs Direct. */
    void setExclusionRadius(double radius) { set("exclusion_radius", radius); }
    double getExclusionRadius() const { return settings.exclusionRadius; }

    void setRange(Range range) { set("range", range); }
    Range getRange() const { return static_cast<Range>(settings.range); }

    /** The standard deviation of each Gaussian charge, in nm: g(r) = erf(r/(sqrt(2) sigma))/r. 0 gives 1/r. */
    void setSmearing(double sigma) { set("smearing", sigma); }
    double getSmearing() const { return settings.smearing; }

    void setAlgorithm(Algorithm algorithm) { set("algorithm", algorithm); }
    Algorithm getAlgorithm() const { return static_cast<Algorithm>(settings.algorithm); }

    /**
     * Average in the frame of a solute: each sample moves the lattice by the best fit of these particles.
     *
     * @param indices             at least three particles, not on one line
     * @param referencePositions  one position per particle of the System, in nm, wrapped or whole
     */
    void setAlignment(const std::vector<int>& indices, const std::vector<OpenMM::Vec3>& referencePositions);
    const std::vector<int>& getAlignmentParticles() const { return settings.alignedParticles; }
    std::vector<OpenMM::Vec3> getAlignmentReference() const;

    /**
     * Follow the centroid of these particles without rotating.
     *
     * @param axes  some of the letters "xyz"; "z" for a membrane
     */
    void setCentering(const std::vector<int>& indices, const std::string& axes = "xyz");
    const std::vector<int>& getCenteringParticles() const { return settings.centeredParticles; }
    std::string getCenteringAxes() const;

    /** Where centring holds the centroid, in nm. By default it stays where the first sample found it. */
    void setCenteringTarget(const OpenMM::Vec3& target);
    std::optional<OpenMM::Vec3> getCenteringTarget() const;

    /**
     * Also map these particles on their own. Groups may overlap, and need not be sources. Returns the group's index.
     *
     * @param name        any text that is not blank; it may come again, with other quantities of other particles
     * @param quantities  Quantity flags; a density needs a smearing above 0
     */
    int addGroup(const std::string& name, const std::vector<int>& indices, int quantities = Potential);
    int getNumGroups() const { return static_cast<int>(settings.groups.size()); }
    const Settings::Group& getGroupParameters(int index) const;

    /**
     * Give the grid one point across the other two axes, with the mean over the whole periodic plane.
     *
     * @param axis  0, 1 or 2 for x, y or z; -1, the default, for the whole grid
     */
    void setPlaneAverage(int axis) { set("plane_axis", axis); }
    int getPlaneAverage() const { return settings.planeAxis; }
    /** The same for the groups alone, which then take almost no memory. The total keeps the whole grid. */
    void setGroupPlaneAverage(int axis) { set("group_plane_axis", axis); }
    int getGroupPlaneAverage() const { return settings.groupPlaneAxis; }

    /**
     * Put the charges in a uniform medium, where a point charge gives k exp(-r/lambda) / (epsilon r). In a System
     * with an implicit solvent, FullRange needs this call.
     *
     * @param debyeLength  lambda, in nm; 0 for no salt. Salt needs FullRange.
     */
    void setScreening(double dielectric, double debyeLength = 0);
    bool hasScreening() const { return settings.hasMedium; }
    double getDielectric() const { return settings.dielectric; }
    double getDebyeLength() const { return settings.debyeLength; }

    /**
     * Average the solution of the Poisson-Boltzmann equation for the source particles, joined into one molecule, in an
     * open solution of 1:1 salt. The range and the cutoff do not apply, and the grid's padding counts from the atoms'
     * surfaces.
     *
     * @param radii        one per particle, in nm; 0 is allowed
     * @param salt         in mol/l
     * @param temperature  in K
     * @param probeRadius  of the solvent molecule that traces the surface, in nm
     * @param ionRadius    ions keep this far from the atoms' surfaces, in nm
     * @param linear       whether to solve the linearised equation
     */
    void setPoissonBoltzmann(const std::vector<double>& radii, double salt = 0.15, double temperature = 300,
                             double soluteDielectric = 2, double solventDielectric = 78.54, double probeRadius = 0.14,
                             double ionRadius = 0.2, bool linear = false);
    const std::optional<PoissonSettings>& getPoissonBoltzmann() const { return settings.poisson; }

    /** The solver divides the grid's spacing until it is no wider than this, in nm. Default 0.1. */
    void setSolverSpacing(double spacing) { set("solver_spacing", spacing); }
    double getSolverSpacing() const { return settings.solverSpacing; }

    /**
     * In a run, let one solve stand for the samples of this many steps, though never for those of two blocks. The
     * default, 0, solves for every sample.
     */
    void setSolveInterval(int steps) { set("solve_interval", steps); }
    int getSolveInterval() const { return settings.solveInterval; }

    /**
     * Whether a point inside the solute takes the potential of the nearest solvent, in the place of its own. Then the
     * mean is not swamped where charges pass through a point in some samples. The default is false.
     */
    void setInteriorFilled(bool filled) { set("fills_interior", filled ? 1 : 0); }
    bool getInteriorFilled() const { return settings.fillsInterior != 0; }

    /**
     * The equation needs fixed charges, so AMOEBA and electrodes are refused. With this, they get a FullRange map in
     * its place: of the first group that has only a CoulombPotential, which then stands for the sources; or else of the
     * sources, screened by the solvent and its salt.
     */
    void setSolverFallback(bool allowed) { set("solver_fallback", allowed ? 1 : 0); }
    bool getSolverFallback() const { return settings.solverFallback != 0; }

    /**
     * The length of the blocks that standard errors come from. The default, 0, keeps no error estimate. With
     * AutomaticBlocks the blocks grow with the run, and the map keeps their means.
     */
    void setSamplesPerBlock(int samples) { set("samples_per_block", samples); }
    int getSamplesPerBlock() const { return settings.samplesPerBlock; }

    /** When there are this many automatic blocks, neighbours merge in pairs. An even number; default 32. */
    void setMaxBlocks(int count) { set("max_blocks", count); }
    int getMaxBlocks() const { return settings.maxBlocks; }

    /** The average so far; sampling goes on undisturbed. Throws if there is no sample. */
    PotentialMap getMap(OpenMM::Context& context) const;

    /** The same as named arrays, which docs/storage.md lists. */
    Record getRecord(OpenMM::Context& context) const;

    /** Discard the average. The next sample chooses the automatic grid afresh. */
    void resetMap(OpenMM::Context& context);

    /**
     * Choose the automatic grid and the centring target from the current positions, as the first sample would, and
     * return the grid. Once they are chosen this changes nothing. It lets several Contexts share one grid.
     */
    Grid defineGrid(OpenMM::Context& context);

    /** Add `count` samples of the current positions, each computed from scratch, and time them. */
    SampleTimings timeSamples(OpenMM::Context& context, int count);

protected:
    CollectorFactory getCollectorFactory() const override;

private:
    friend class CutoffPotentialMapProxy;

    /** Check and store a setting of the table. */
    void set(const char* name, double value);

    Settings settings;
};

}  // namespace PotMap
