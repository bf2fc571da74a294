#pragma once

#include "potmap/core/mesh/MeshPlan.h"

namespace PotMap {

/** The least width of a charge on a line's mesh (nm). Its remainder then reaches one plane of a usual grid. */
inline constexpr double NarrowestLineCharge = 0.004;

/**
 * Means over periodic planes, which depend on one coordinate. The sources are spread on a fine mesh along that axis.
 * A point charge's mean has a kink that no mesh can carry, so the mesh takes a narrow Gaussian charge, and the
 * difference is added at the grid points directly.
 */
struct LinePlan {
    int axis = 0;
    int numNodes = 0;
    PairKernel kernel;
    /** The width of the charges on the mesh, in nm; no less than the kernel's. */
    double meshSmearing = 0;
    /** With a cutoff, the transform of K. A Coulombic table lacks that of the full range. */
    RadialSpectrum table;
    /** Per Fourier index, the factor that undoes the smoothing of spreading and interpolation. */
    std::vector<double> sharpening;

    /** The transform, in three dimensions, of what the mesh carries. */
    double spectrum(double k) const;
    Line in(const SampleGeometry& geometry) const;
};

/** Throws std::invalid_argument if the mesh would be too large. */
LinePlan planLine(const PairKernel& kernel, double tolerance, int axis, const Box& box);

/** Throw std::invalid_argument unless two of the box's vectors lie in the plane across this axis. */
void checkPlane(int axis, const Box& box);

}  // namespace PotMap
