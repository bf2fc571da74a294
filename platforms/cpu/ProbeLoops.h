#pragma once

#include "potmap/host/HostProbeKernel.h"

namespace PotMap {

/** HostProbeKernel::estimatePairs, with the sample's table of waves in single precision. */
using ProbeLoop = void (*)(const ProbeSample& sample, const float* waves, const double* site, int first,
                           HostProbeKernel::Strip& terms);

/** For the same instruction set as chooseLoops(). */
ProbeLoop chooseProbeLoop();

}  // namespace PotMap
