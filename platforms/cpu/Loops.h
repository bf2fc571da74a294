#pragma once

// The vectorised loops as ordinary functions, and the plain data that they work on.

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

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

/** Sources on their way into a sample's lists. */
struct SourceBlock {
    static constexpr std::size_t Capacity = 256;
    using Column = std::array<double, Capacity>;
    alignas(64) std::array<Column, 3> position;
    alignas(64) Column charge;
    std::size_t size;

    Vector3 positionOf(std::size_t i) const { return {position[0][i], position[1][i], position[2][i]}; }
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
    std::array<std::array<float, MAX_SPLINE_ORDER>, MAX_SPLINE_ORDER> spline{};

    std::size_t planeLength() const { return rowLength * size[1]; }
    std::size_t length() const { return planeLength() * size[2]; }
};

/** Spreading takes the rows of a mesh in strips of this many. It is a power of two. */
inline constexpr int RowsPerStrip = 32;

/** A source among the nodes of a mesh. */
struct MeshSource {
    std::array<float, 3> fraction;
    float charge;
    /** Of its first node, within one plane of its strip. */
    std::int32_t offset;
};

/** The successive planes of a strip that a source reaches. */
using RingPlanes = std::array<float*, MAX_SPLINE_ORDER>;

/** An array in a mesh's layout, which takes the spread charge times a factor. */
struct SpreadTarget {
    float* values;
    float factor;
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

    /** Take the block's positions into the grid's frame. */
    void (*moveToGrid)(const Frame& frame, SourceBlock& block);
    /** Then move them into the cell, and list them by their cell coordinates. The list has room for a full block. */
    void (*wrapIntoCell)(const Frame& frame, SourceBlock& block, Source* inCell);
    /** List the sources that a shift takes into the region, with that shift, and return their number. */
    std::size_t (*selectSources)(const SourceBlock& block, const Vector3& shift, const Region& region, Source* found);

    /** Add the function, whose range is `radius` nm, around each source. */
    void (*addRemainders)(const PairFunction& function, double radius, const Source* sources, std::size_t count,
                          const Slab& slab);

    /** Append each source in the window's region to its bin. The bins count planes, and then strips. */
    void (*binSources)(const MeshLayout& layout, const MeshLevel::Window& window, const std::vector<Source>& sources,
                       std::vector<MeshSource>* bins);
    /** Spread the sources of one bin. Only the ring's planes from `first` up to `end` are written. */
    void (*spread)(const MeshLayout& layout, const MeshSource* sources, std::size_t count, const RingPlanes& ring,
                   int first, int end);
    /**
     * Add `count` values to the targets from `offset` on, and leave zeros. Both are multiples of MaxLanes. The next
     * call will be `ahead` further on.
     */
    void (*addToTargets)(float* values, std::size_t count, const std::vector<SpreadTarget>& targets, std::size_t offset,
                         std::size_t ahead);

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
