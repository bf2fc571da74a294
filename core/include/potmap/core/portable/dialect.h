#pragma once

// The headers in this folder hold the mathematics that the host and the GPU kernels share. They keep to what C++, CUDA,
// HIP and OpenCL C have in common, and include nothing, because they are also compiled as text at run time.
// This file supplies their vocabulary on the host; platforms/common/kernels/dialect.cc does so on a device.

#include <cmath>

#define PORTABLE inline
/** A function of the floating-point type `real`, which a device fixes and the host deduces. */
#define PORTABLE_REAL     \
    template <class real> \
    inline

namespace PotMap {

using std::ceil, std::erf, std::fabs, std::floor, std::sqrt;

template <class real>
real inverseRoot(real x) {
    return 1 / std::sqrt(x);
}

}  // namespace PotMap
