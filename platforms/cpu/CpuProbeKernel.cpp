#include "CpuProbeKernel.h"

#include <cmath>

#include "openmm/reference/ReferencePlatform.h"

namespace PotMap {
namespace {

/** Fewer pairs in a sample do not repay fitting a polynomial to each new box. */
constexpr double LeastPairsForPolynomial = 1e4;

}  // namespace

CpuProbeKernel::CpuProbeKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
    : HostProbeKernel(platform, context), loop(chooseProbeLoop()), workers(platform, context) {
    if (dynamic_cast<const OpenMM::ReferencePlatform*>(&context.getPlatform()) != nullptr)
        positions = static_cast<OpenMM::ReferencePlatform::PlatformData*>(context.getPlatformData())->positions;
}

int CpuProbeKernel::allocate(const ProbeLayout& layout, bool periodic, double newTolerance) {
    tolerance = newTolerance;
    wantsPolynomial = periodic && static_cast<double>(layout.numSites) * layout.numParticles >= LeastPairsForPolynomial;
    return HostProbeKernel::allocate(layout, periodic, tolerance);
}

void CpuProbeKernel::setCharges(const std::vector<double>& values) {
    HostProbeKernel::setCharges(values);
    charges.assign(values.begin(), values.end());
    charges.resize(values.size() + StripLength);
}

void CpuProbeKernel::prepareEstimates(const ProbeSample& sample) {
    std::vector<float> waves(sample.waves.begin(), sample.waves.end());
    const double* box = sample.cell.box;
    const Vector3 sides{box[0], box[4], box[8]};
    if (waves == tables.waves && sides == sidesOfTables)
        return;
    tables = {std::move(waves), std::nullopt};
    sidesOfTables = sides;
    if (wantsPolynomial && sample.truncation.isSkewed == 0)
        tables.polynomial = ImagePolynomial::fit(sumAtNodes(sample), sides, tolerance);
}

std::vector<double> CpuProbeKernel::sumAtNodes(const ProbeSample& sample) const {
    ProbeSample nodes{sample.cell, sample.truncation, {}, {}, {}};
    for (std::vector<double>& axis : nodes.coordinates)
        axis.resize(ImagePolynomial::NumNodes + StripLength, 0.5);
    for (int index = 0; index < ImagePolynomial::NumNodes; index++) {
        const Vector3 node = ImagePolynomial::node(index);
        for (int k = 0; k < 3; k++)
            nodes.coordinates[k][index] = node[k];
    }
    const LocatedProbe atOrigin{{}, 1, {}};
    const GreenTables farImages{tables.waves, std::nullopt, true};
    const std::vector<float> ones(StripLength, 1);
    std::vector<double> potentials;
    alignas(64) Strip terms;
    for (int first = 0; first < ImagePolynomial::NumNodes; first += StripLength) {
        loop(nodes, atOrigin, first, farImages, ones.data(), terms);
        for (const auto& term : terms)
            potentials.push_back(term[0]);
    }
    potentials.resize(ImagePolynomial::NumNodes);
    const double* box = sample.cell.box;
    for (int index = 0; index < ImagePolynomial::NumNodes; index++) {
        const Vector3 u = nodes.at(index);
        const double r = length({u[0] * box[0], u[1] * box[4], u[2] * box[8]});
        potentials[index] -= std::erf(sample.cell.alpha * r) / r;  // The nearest image's part in the waves.
    }
    return potentials;
}

}  // namespace PotMap
