#pragma once

#include "potmap/host/HostProbeKernel.h"

namespace PotMap {

/** HostProbeKernel::estimatePairs, with the table of waves and the padded charges in single precision. */
using ProbeLoop = bool (*)(const ProbeSample& sample, const LocatedProbe& probe, int first, const float* waves,
                           const float* charges, HostProbeKernel::Strip& terms);

/** For the same instruction set as chooseLoops(). */
ProbeLoop chooseProbeLoop();

}  // namespace PotMap
