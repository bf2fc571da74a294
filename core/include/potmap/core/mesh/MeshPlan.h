#pragma once

#include <optional>
#include <vector>

#include "potmap/core/Geometry.h"
#include "potmap/core/PairKernel.h"
#include "potmap/core/Portable.h"
#include "potmap/core/fit/GridLayout.h"

namespace PotMap {

/** The part of K that is added at the grid points directly: its near part less P(1 - r^2/radius^2) inside the radius.
 */
struct Remainder {
    /** In nm; 0 if K is smooth enough as it is. */
    double radius = 0;
    /** The coefficients of P, from the constant up. The remainder is 0 at its radius. */
    std::vector<double> polynomial;

    double smoothPart(double r2) const {
        const double u = 1 - r2 / (radius * radius);
        double sum = 0;
        for (auto c = polynomial.rbegin(); c != polynomial.rend(); ++c)
            sum = sum * u + *c;
        return sum;
    }
};

/** The Fourier transform, in nm^2, of a function of the distance. It does not depend on the box. */
struct RadialSpectrum {
    /** Entry i is at the wave number (i - 1) * step. Beyond the table the transform is 0. */
    std::vector<double> table;
    double step = 0;
    /** Whether the table holds k^2 + `screening2` times the transform, which peaks or diverges at k = 0. */
    bool isCoulombic = false;
    double screening2 = 0;
    double zeroMode = 0;

    double operator()(double k2) const {
        if (k2 == 0)
            return zeroMode;
        const double position = std::sqrt(k2) / step;
        const auto i = static_cast<std::size_t>(position);
        if (i + 3 >= table.size())
            return 0;
        const double value =
            interpolateCubic(position - static_cast<double>(i), table[i], table[i + 1], table[i + 2], table[i + 3]);
        return isCoulombic ? value / (k2 + screening2) : value;
    }
};

/**
 * A periodic mesh that carries one smooth part of K. Its node (0, 0, 0) is at the grid's origin, and its arrays are
 * indexed [x][y][z], z fastest.
 */
struct MeshLevel {
    /** A rectangular mesh fixed to the grid, padded so that its own periodicity does not show. */
    struct Window {
        Vector3 period;
        /** Every image of a source in this region, relative to the grid's origin, is spread. */
        Region region;
    };

    Index3 size{};
    /** Without a window, the mesh is the periodic cell, and each source is spread once. */
    std::optional<Window> window;
    RadialSpectrum spectrum;
    /** Per axis and Fourier index, the factor that undoes the smoothing of spreading and interpolation. */
    std::array<std::vector<double>, 3> sharpening;

    std::size_t numNodes() const { return static_cast<std::size_t>(size[0]) * size[1] * size[2]; }
    /** The number of values in the transform of a real array. */
    std::size_t numModes() const { return static_cast<std::size_t>(size[0]) * size[1] * (size[2] / 2 + 1); }
};

/** Row k times a position is its coordinate along the mesh's axis k, in periods. */
std::array<double, 9> reciprocalRows(const MeshLevel& level, const Frame& frame);

/** K = remainder + the levels' smooth parts. */
struct MeshPlan {
    /** Of the B-splines: 4, 6 or 8. No mesh has fewer nodes than this along an axis. */
    int order = 4;
    Remainder remainder;
    /** None if the remainder is all of K. Two for an open FullRange map: fine and short, then coarse and long. */
    std::vector<MeshLevel> levels;
    /** Whether sources beyond the last level's window still count. These strays are summed point by point. */
    bool hasStrays = false;
    /** For multipoles: what the levels carry, times its share. The remainder is the rest, and has no polynomial. */
    std::optional<PairKernel> carried = std::nullopt;
    /** If it is below `order`, which is then that of spreading. Only on request. */
    std::optional<int> interpolationOrder = std::nullopt;
};

/** The planner takes a map to be read, or a block to end, after this many samples. */
inline constexpr double SamplesPerRead = 50;

struct MeshRequest {
    PairKernel kernel;
    double tolerance = 0;
    GridLayout layout;
    /** The current box, if the boundary is periodic. */
    std::optional<Box> box;
    bool rotates = false;
    int numSources = 0;
    /** The channels that each have a mesh of their own. */
    int numLayers = 1;
    /** How many samples have one box, and so share the convolution of a cell mesh. */
    double samplesPerBox = SamplesPerRead;
    /** Whether the strengths cancel over short distances, as the charges of a liquid do and its masses do not. */
    bool isSelfScreening = true;
    /** Whether K and the splines will be differentiated twice, which a polynomial remainder does not stand. */
    bool isDifferentiated = false;
    /** Whether the kernel can interpolate with another order than it spreads with, and wide splines cost it little. */
    bool mayMixOrders = false;
};

/** A plan meets its tolerance until a box vector has grown by this factor. */
inline constexpr double MaxBoxGrowth = 1.03;

/** The kernel of a density, which ends where this tolerance allows. */
PairKernel densityKernel(double smearing, double tolerance);

/** The cheapest plan that meets the tolerance. Throws std::invalid_argument if there is none. */
MeshPlan planMesh(const MeshRequest& request);

/**
 * As planMesh(), or two plans whose sums add up, if the cell turns and that is cheaper. The first has the short range
 * on a window, whose convolution can wait. Only the second, a coarse mesh of the cell, needs one in every sample.
 */
std::vector<MeshPlan> planMeshes(const MeshRequest& request);

}  // namespace PotMap
