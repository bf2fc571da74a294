#pragma once

// The vectorised loops as ordinary functions, and the plain data that they work on.

#include <array>
#include <cstddef>
#include <cstdint>

#include "PairFunction.h"
#include "potmap/core/Geometry.h"
#include "potmap/core/Portable.h"
#include "potmap/host/HostSum.h"

namespace PotMap {

/** The most floats in a vector. Arrays are padded so that a whole vector can be read or written at their end. */
inline constexpr int MaxLanes = 16;

/** A tile is a cube of grid points whose sums stay in registers. A patch is a cube of tiles that one thread owns. */
inline constexpr int TileEdge = 4;
inline constexpr int PatchEdge = 16;

/** Sources relative to the centre of a patch, in the units of a PairFunction. */
struct SourceList {
    static constexpr std::size_t Capacity = 1024;
    using Column = std::array<float, Capacity + MaxLanes>;
    alignas(64) Column x, y, z, charge;
    std::size_t size;
};

/** One thread's state while it sums over a patch. */
struct Patch {
    /** The number of points along each axis. */
    Index3 size;
    /** Of the points along each axis. Entries beyond the size repeat the last point. */
    std::array<std::array<float, PatchEdge>, 3> coordinates;
    /** The same, for the 16 points in a plane of each tile along y, and along z. */
    alignas(64) std::array<float, std::size_t{PatchEdge} * TileEdge> planeY, planeZ;
    /** Where the patch's first point is in the whole grid's sums, and the strides of those along x and y. */
    double* target;
    std::size_t strideX, strideY;

    /** This sample's sums, in the order of index(). */
    alignas(64) std::array<float, std::size_t{PatchEdge} * PatchEdge * PatchEdge> sums;
    /** The sources to add next, and those of them that reach a slab of tiles, a column and one tile. */
    SourceList sources, inSlab, inColumn, near, far;
    /** The squared distance of each source of a list from the box that it is culled against. */
    alignas(64) SourceList::Column fromBox;
    /** The squared distance of each source of a tile from each of its planes. */
    alignas(64) std::array<SourceList::Column, TileEdge> fromPlanes;

    /** Each 4 x 4 plane of a tile is contiguous. */
    static constexpr std::size_t index(std::size_t x, std::size_t y, std::size_t z) {
        return (x * PatchEdge + y / TileEdge * TileEdge) * PatchEdge +
               (z / TileEdge * TileEdge + y % TileEdge) * TileEdge + z % TileEdge;
    }
};

/** The most sources in one call of addRemainders. */
inline constexpr std::size_t MaxRemainderSources = 64;

/** The part of a grid's sums that one thread adds the remainder to. */
struct Slab {
    Grid grid;
    /** Of the whole grid. */
    double* sums;
    /** The planes of x from `first` up to `end`. */
    int first, end;
};

/**
 * How a mesh is stored: [z][y][x], x fastest, the reverse of the grid. In a triclinic box the mesh's z depends on
 * the grid's z alone, so interpolation sums over z and y first, which it can then do for whole rows.
 * Each row is followed by at least MAX_SPLINE_ORDER values that stand for its first ones.
 */
struct MeshLayout {
    int order = 0;
    Index3 size{};
    /** A multiple of MaxLanes. */
    std::size_t rowLength = 0;
    /** Entry [p][i] is the coefficient of fraction^p in the spline weight of node i. */
    std::array<std::array<double, MAX_SPLINE_ORDER>, MAX_SPLINE_ORDER> spline{};

    std::size_t planeLength() const { return rowLength * size[1]; }
};

/** A source among the nodes of a mesh. */
struct MeshSource {
    Index3 node;
    std::array<float, 3> fraction;
    double charge;
};

/** The factors that turn one row of the density's modes into those of the potential. */
struct ModeRow {
    int count;
    /** Mode i has the wave vector first + i * step, in steps of the table. */
    std::array<float, 3> first, step;
    float scale;
    /** Per mode. */
    const float* sharpening;
    /** Per step of a RadialSpectrum, its cubic's four coefficients, from the constant up. */
    const float* table;
    int numSteps;
    bool isCoulombic;
    /** In squared steps of the table. */
    float screening2;
};

/** Grid points along z. Point i has the mesh coordinates first + i * step, in periods. */
struct PointRow {
    static constexpr int MaxCount = 128;
    int count;
    Vector3 first, step;
    double* target;
};

struct Loops {
    /** Add the patch's sources to its sums, and return the number of pairs evaluated. */
    std::int64_t (*addPairs)(const PairFunction& function, Patch& patch);
    /** Add the patch's sums to its target. */
    void (*storePatch)(const Patch& patch);

    /** Add the function, whose range is `radius` nm, around each source. */
    void (*addRemainders)(const PairFunction& function, double radius, const Source* sources, std::size_t count,
                          const Slab& slab);
    /** Spread sources whose first plane, not wrapped, is `plane`. Only planes from `first` up to `end` are written. */
    void (*spread)(const MeshLayout& layout, const MeshSource* sources, std::size_t count, double factor, int plane,
                   int first, int end, double* density);
    /** Move `count` values, a multiple of MaxLanes, and leave zeros. */
    void (*drain)(double* from, float* to, std::size_t count);
    /** `modes` holds real and imaginary parts in turn, and is padded. */
    void (*scaleModes)(const ModeRow& row, float* modes);
    /** Add the mesh's potential at a row of points. */
    void (*interpolateRow)(const MeshLayout& layout, const float* mesh, const PointRow& row);
    /**
     * The same for `numRows` rows, much faster. They are `stride` apart in the target and `shift` periods apart along
     * the mesh's x. `scratch` holds PointRow::MaxCount rows of the mesh.
     */
    void (*interpolateSheet)(const MeshLayout& layout, const float* mesh, const PointRow& row, int numRows,
                             double shift, std::size_t stride, float* scratch);
};

/**
 * The loops for the best instruction set of this processor, or for the one that the environment variable
 * POTMAP_CPU_INSTRUCTIONS names. Throws if that one cannot run here.
 */
Loops chooseLoops();

}  // namespace PotMap
