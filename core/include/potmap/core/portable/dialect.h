#pragma once

// The headers in this folder hold the mathematics that the host and the GPU kernels share. They keep to what C++, CUDA,
// HIP and OpenCL C have in common, and include nothing, because they are also compiled as text at run time.
// This file supplies their vocabulary on the host; platforms/common/kernels/dialect.cc does so on a device.

#include <cmath>
#include <cstdint>

#define PORTABLE inline
/** A function of the floating-point type `real`, which a device fixes and the host deduces. */
#define PORTABLE_REAL     \
    template <class real> \
    inline

/** A pointer into the memory that all threads share, and into that of one work-group. */
#define IN_GLOBAL
#define IN_LOCAL
/** The threads of a work-group share out a loop, and then add up their sums. The host is a group of one. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is a name to declare.
#define FOR_EACH_IN_GROUP(i, count) for (int i = 0; (i) < (count); (i)++)
#define SUM_OVER_GROUP(sums, scratch) (void)(scratch)

namespace PotMap {

using std::ceil, std::cos, std::sin, std::erf, std::erfc, std::exp, std::fabs, std::floor, std::fmax, std::fmin,
    std::sqrt;

using Word = std::uint64_t;

/** Add to a value that other threads of a device may be adding to. */
inline void addShared(double* address, double value) {
    *address += value;
}

template <class real>
real inverseRoot(real x) {
    return 1 / std::sqrt(x);
}

}  // namespace PotMap
