#include "potmap/host/PlaneSum.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <utility>

namespace PotMap {
namespace {

/** Locating this many particles first keeps that long chain of operations out of the loop that adds them. */
constexpr std::size_t LocatedAtOnce = 128;

/**
 * The weights of a cubic spline's four nodes are polynomials in t, so a node's value follows from the moments of its
 * own step and of the three before.
 */
double fromMoments(const std::array<double, 4>& own, const std::array<double, 4>& one, const std::array<double, 4>& two,
                   const std::array<double, 4>& three) {
    static_assert(LINE_ORDER == 4);
    const double sum = (own[0] - 3 * own[1] + 3 * own[2] - own[3]) + (4 * one[0] - 6 * one[2] + 3 * one[3]) +
                       (two[0] + 3 * two[1] + 3 * two[2] - 3 * two[3]) + three[3];
    return sum * (1.0 / 6);
}

}  // namespace

Crowds::Crowds(const SamplePlan& plan) {
    using Layers = std::vector<const SumPlan::Layer*>;
    std::vector<Layers> layersOf;
    int numNodes = 0;
    for (const SumPlan& sum : plan.sums) {
        // A remainder needs each particle's own place.
        if (!sum.line || sum.line->meshSmearing != sum.kernel.smearing)
            continue;
        if (numNodes > 0 && sum.line->numNodes != numNodes)
            continue;
        axis = sum.line->axis;
        numNodes = sum.line->numNodes;
        for (const SumPlan::Layer& layer : sum.layers)
            for (const std::size_t i : layer.particles) {
                layersOf.resize(std::max(layersOf.size(), i + 1));
                layersOf[i].push_back(&layer);
            }
    }
    std::map<Layers, std::vector<int>> members;
    for (std::size_t i = 0; i < layersOf.size(); i++)
        members[layersOf[i]].push_back(static_cast<int>(i));
    for (const auto& [layers, particles] : members)
        if (!layers.empty() && static_cast<int>(particles.size()) >= numNodes)
            crowds.push_back({layers, particles, std::vector<double>(numNodes), std::vector<double>(numNodes)});
    // The order of addresses varies from run to run, and with it the rounding would.
    std::sort(crowds.begin(), crowds.end(), [](auto& a, auto& b) { return a.particles[0] < b.particles[0]; });
    moments.resize(crowds.empty() ? 0 : numNodes);
}

void Crowds::sumMoments(const std::vector<int>& particles, const HostFrame& frame) {
    const double shift = frame.frame.shift[axis];
    const double nodesPerLength = static_cast<double>(moments.size()) / frame.geometry.box[axis][axis];
    const std::size_t mask = moments.size() - 1;  // The number of nodes is a power of two.
    std::array<Moments*, LocatedAtOnce> targets;
    std::array<double, LocatedAtOnce> shares;
    for (std::size_t first = 0; first < particles.size(); first += LocatedAtOnce) {
        const std::size_t count = std::min(LocatedAtOnce, particles.size() - first);
        for (std::size_t i = 0; i < count; i++) {
            double place = (frame.positions[particles[first + i]][axis] + shift) * nodesPerLength;
            // Further out, the integer would overflow, and no digit is left for the place in the box anyway.
            if (!(std::abs(place) < 1e18))
                place = 0;
            auto node = static_cast<std::int64_t>(place);
            node -= static_cast<std::int64_t>(place < static_cast<double>(node));
            targets[i] = &moments[static_cast<std::size_t>(node) & mask];
            shares[i] = place - static_cast<double>(node);
        }
        for (std::size_t i = 0; i < count; i++) {
            const double t = shares[i];
            const double charge = frame.charges[particles[first + i]];
            const std::array<double, 4> powers{1, t, t * t, t * t * t};
            Moments& sums = *targets[i];
            for (std::size_t k = 0; k < 4; k++) {
                sums.charges[k] += charge * powers[k];
                sums.counts[k] += powers[k];
            }
        }
    }
}

void Crowds::spread(const HostFrame& frame) {
    const std::size_t mask = moments.size() - 1;
    for (Crowd& crowd : crowds) {
        sumMoments(crowd.particles, frame);
        for (std::size_t node = 0; node < moments.size(); node++) {
            const auto back = [&](std::size_t steps) -> const Moments& { return moments[(node - steps) & mask]; };
            crowd.charges[node] = fromMoments(back(0).charges, back(1).charges, back(2).charges, back(3).charges);
            crowd.counts[node] = fromMoments(back(0).counts, back(1).counts, back(2).counts, back(3).counts);
        }
        std::fill(moments.begin(), moments.end(), Moments());
    }
}

std::vector<const Crowds::Crowd*> Crowds::in(const SumPlan::Layer& layer) const {
    std::vector<const Crowd*> found;
    for (const Crowd& crowd : crowds)
        if (std::find(crowd.layers.begin(), crowd.layers.end(), &layer) != crowd.layers.end())
            found.push_back(&crowd);
    return found;
}

std::size_t Crowds::memory() const {
    std::size_t bytes = memoryOf(moments);
    for (const Crowd& crowd : crowds)
        bytes += memoryOf(crowd.particles) + memoryOf(crowd.charges) + memoryOf(crowd.counts);
    return bytes;
}

PlaneSum::PlaneSum(const SumPlan& plan, const SumPlan::Layer& layer, const Crowds& all,
                   std::shared_ptr<LineSolver> solver)
    : HostSum(plan, layer),
      solver(std::move(solver)),
      row(plan.line->numNodes + plan.geometry.grid.numPoints()),
      crowds(all.in(layer)) {
    std::copy_if(layer.particles.begin(), layer.particles.end(), std::back_inserter(others), [&](int i) {
        return std::none_of(crowds.begin(), crowds.end(), [i](const Crowds::Crowd* crowd) {
            return std::binary_search(crowd->particles.begin(), crowd->particles.end(), i);
        });
    });
}

double PlaneSum::accumulate(const HostFrame& frame, double* /*values*/) {
    const double weight = plan.scale * frame.weight;
    for (const Crowds::Crowd* crowd : crowds) {
        const std::vector<double>& nodes = layer.countsParticles ? crowd->counts : crowd->charges;
        for (std::size_t node = 0; node < nodes.size(); node++)
            row[node] += weight * nodes[node];
    }
    const int axis = plan.line->axis;
    const Line line = plan.line->in(frame.geometry);
    const double inversePeriod = 1 / line.period;
    for (const int i : others)
        addToLine(&line, (frame.positions[i][axis] + frame.frame.shift[axis]) * inversePeriod, strengthOf(frame, i),
                  row.data());
    if (plan.hasMoments)
        addMoments(frame, line);
    return 0;
}

void PlaneSum::addMoments(const HostFrame& frame, const Line& line) {
    // In a plane's mean, a dipole and a quadrupole are three sheets of charge, far closer than the nodes are.
    const int axis = plan.line->axis;
    const double gap = line.period / line.numNodes / 8;
    for (const int i : layer.particles) {
        const Poles& moments = frame.moments[i];
        const double odd = frame.weight * moments.dipole[axis] / (2 * gap);
        const double even = frame.weight * moments.quadrupole[4 * axis] / (gap * gap);
        const double place = frame.positions[i][axis] + frame.frame.shift[axis];
        for (const auto& [offset, charge] : {std::pair(-gap, even - odd), {0, -2 * even}, {gap, even + odd}})
            addToLine(&line, (place + offset) / line.period, charge, row.data());
    }
}

void PlaneSum::convolve(const SampleGeometry& geometry, double* values) {
    solver->solve(geometry, row.data(), values);
    std::fill(row.begin(), row.end(), 0);
}

}  // namespace PotMap
