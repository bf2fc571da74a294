#pragma once

// The host's view, in double precision, of the probes' mathematics that it shares with the GPU kernels.

#include <array>
#include <cmath>

#include "potmap/core/Portable.h"

#define GLOBAL
#define IN_LOCAL
#define UNROLLED

namespace PotMap::Exact {

using std::erfc, std::exp, std::fmax, std::rint;
using real = double;
using Lanes = double;

/** Coordinates along the box vectors, and a charge. */
using Packed = std::array<double, 4>;

inline double signOf(double x) {
    return x < 0 ? -1 : 1;
}

inline void turn(double periods, double* cosine, double* sine) {
    *cosine = std::cos(6.283185307179586 * periods);
    *sine = std::sin(6.283185307179586 * periods);
}

/** erfc(alpha r) / r, and its field over r. */
inline void screenedCoulomb(double r2, double alpha, double* potential, double* factor) {
    const double r = std::sqrt(r2);
    *potential = erfc(alpha * r) / r;
    *factor = (*potential + 1.1283791670955126 * alpha * exp(-alpha * alpha * r2)) / r2;
}

inline Packed pack(const double* at, double charge) {
    return {at[0], at[1], at[2], charge};
}

inline double chargeOf(const Packed& source) {
    return source[3];
}

/** Both lie in the cell. */
inline void separatePacked(const Packed& site, const Packed& source, double* u) {
    for (int k = 0; k < 3; k++) {
        const double apart = site[k] - source[k];
        u[k] = apart - static_cast<double>(apart > 0.5) + static_cast<double>(apart < -0.5);
    }
}

inline void addToNode(double* node, double value) {
    *node += value;
}

#include "potmap/core/portable/green.h"
#include "potmap/core/portable/probe.h"

// This one builds on both.
#include "potmap/core/portable/pme.h"

}  // namespace PotMap::Exact
