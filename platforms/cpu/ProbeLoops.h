#pragma once

#include <optional>
#include <vector>

#include "ImagePolynomial.h"
#include "potmap/host/HostProbeKernel.h"

namespace PotMap {

/** The periodic Green's function of one box in single precision: the polynomial if there is one, else Ewald's sum. */
struct GreenTables {
    std::vector<float> waves;
    std::optional<ImagePolynomial> polynomial;
    /** For the fit, which needs no field: leave out the nearest image's real-space term, and the whole of the next
     * seven images. */
    bool omitsNearImages = false;
};

/** HostProbeKernel::estimatePairs. `charges` are those of the strip. */
using ProbeLoop = bool (*)(const ProbeSample& sample, const LocatedProbe& probe, int first, const GreenTables& tables,
                           const float* charges, HostProbeKernel::Strip& terms);

/** For the same instruction set as chooseLoops(). */
ProbeLoop chooseProbeLoop();

}  // namespace PotMap
