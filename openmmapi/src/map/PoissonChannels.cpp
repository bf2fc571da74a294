#include "map/PoissonChannels.h"

#include <algorithm>

#include "potmap/internal/ContextState.h"

namespace PotMap {

PoissonChannels::PoissonChannels(OpenMM::ContextImpl& context, const Settings& settings,
                                 const std::vector<Channel>& channels)
    : context(context), settings(settings), channels(channels) {
    for (std::size_t c = 0; c < channels.size(); c++)
        if (!channels[c].solute.empty())
            parts.push_back({c, createSamplingKernel(PoissonKernel::Name(), context, false)});
}

void PoissonChannels::beginSample(const Sums& sums) {
    if (!coveredWeight)
        coveredWeight = sums.tally.weight;
}

bool PoissonChannels::covers(std::int64_t step, const Charges& charges) const {
    return heldUntil >= step && heldCharges == charges.getVersion();
}

bool PoissonChannels::begin(const FitPlan& fit, const Box& box) {
    if (!readPositions(context, positions))
        return false;
    const bool periodic = settings.boundary == Settings::Periodic;
    const std::vector<Edge> bonds = periodic ? readBonds(context) : std::vector<Edge>();
    const FirstSample sample{positions, context.getMolecules(), bonds, box, periodic};
    std::vector<int> needed = fit.particles;
    const int numParticles = static_cast<int>(positions.size());
    for (int i = 0; i < numParticles; i += hashMask(numParticles) + 1)
        needed.push_back(i);
    for (const Part& part : parts)
        needed.insert(needed.end(), channels[part.channel].solute.begin(), channels[part.channel].solute.end());
    std::sort(needed.begin(), needed.end());
    needed.erase(std::unique(needed.begin(), needed.end()), needed.end());
    parts[0].kernel().choose(needed, periodic);
    for (Part& part : parts)
        part.solute.emplace(channels[part.channel].solute, sample, fit);
    return true;
}

bool PoissonChannels::solve(Average& average, const SampleGeometry& geometry, const Charges& charges) {
    addHeld(average.sums);
    expire();
    if (!parts.back().solute && !begin(*average.fit, geometry.box))
        return false;
    if (!parts[0].kernel().readPositions(geometry.box, positions))
        return false;

    const Grid& grid = geometry.grid;
    PotMap::Frame fitted = fixedFrame(geometry.box, grid.origin);
    frame = {average.fit->fit(fitted, positions, geometry.target), hashFrame(positions)};
    Vector3 home = geometry.target;
    for (int k = 0; k < 3; k++)
        if (!settings.aligns() && !settings.centeredAxes[k])
            home[k] = grid.origin[k] + grid.extent()[k] / 2;
    for (Part& part : parts)
        solvePart(part, part.solute->place(positions, geometry.box, fitted, grid.origin, home), grid, charges);

    // A checkpoint holds no solution. If it is made at a multiple of the interval, the run still resumes exactly.
    const std::int64_t step = context.getStepCount();
    const std::int64_t interval = std::max(settings.solveInterval, 1);
    heldUntil = (step + interval - 1) / interval * interval;
    heldCharges = charges.getVersion();
    return true;
}

void PoissonChannels::solvePart(Part& part, const std::vector<Vector3>& own, const Grid& grid,
                                const Charges& charges) const {
    const PoissonSettings& poisson = *settings.poisson;
    const std::vector<double> radii = part.solute->select(poisson.radii);
    if (const Region molecule = boundSpheres(own, radii); !part.plan || !part.plan->holds(molecule)) {
        part.plan.reset();
        auto plan = std::make_unique<PoissonPlan>(poisson, grid, molecule, settings.solverSpacing);
        plan->placement.fillsInterior = settings.fillsInterior;
        part.kernel().configure(*plan);
        part.plan = std::move(plan);
    }
    std::vector<double> sources = part.solute->select(charges.values());
    const double unit = poisson.sourceUnit();
    for (double& source : sources)
        source *= unit;
    solvePoisson(part.kernel(), *part.plan, PlacedAtoms(*part.plan, own, radii, sources), settings.errorTolerance);
}

void PoissonChannels::addHeld(Sums& sums) {
    const double weight = sums.tally.weight - coveredWeight.value_or(sums.tally.weight);
    if (weight <= 0)
        return;
    for (Part& part : parts)
        part.kernel().addSolution(weight, sums.values[part.channel]);
    coveredWeight = sums.tally.weight;
}

void PoissonChannels::collect(Sums& sums) {
    if (!coveredWeight)
        return;
    addHeld(sums);
    for (Part& part : parts)
        part.kernel().collect(sums.values[part.channel]);
    coveredWeight.reset();
}

double PoissonChannels::memory() const {
    double bytes = 0;
    for (const Part& part : parts)
        bytes += part.plan ? part.plan->memory() : 0;
    return bytes;
}

}  // namespace PotMap
