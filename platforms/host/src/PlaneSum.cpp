#include "potmap/host/PlaneSum.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>

namespace PotMap {
namespace {

/** The weights of a cubic spline's four nodes are polynomials in t, so they follow from the moments. */
void addSpline(const double* m, std::size_t node, std::vector<double>& nodes) {
    static_assert(LINE_ORDER == 4);
    const std::size_t mask = nodes.size() - 1;
    nodes[node] += (m[0] - 3 * m[1] + 3 * m[2] - m[3]) * (1.0 / 6);
    nodes[(node + 1) & mask] += (4 * m[0] - 6 * m[2] + 3 * m[3]) * (1.0 / 6);
    nodes[(node + 2) & mask] += (m[0] + 3 * m[1] + 3 * m[2] - 3 * m[3]) * (1.0 / 6);
    nodes[(node + 3) & mask] += m[3] * (1.0 / 6);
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

void Crowds::spread(const HostFrame& frame) {
    const double shift = frame.frame.shift[axis];
    const double nodesPerLength = static_cast<double>(moments.size()) / frame.geometry.box[axis][axis];
    const std::size_t mask = moments.size() - 1;  // The number of nodes is a power of two.
    for (Crowd& crowd : crowds) {
        for (const int i : crowd.particles) {
            // Further out, the integer would overflow, and no digit is left for the place in the box anyway.
            const double place = std::clamp((frame.positions[i][axis] + shift) * nodesPerLength, -1e18, 1e18);
            auto node = static_cast<std::int64_t>(place);
            node -= static_cast<std::int64_t>(place < static_cast<double>(node));
            const double t = place - static_cast<double>(node);
            const double charge = frame.charges[i];
            const std::array<double, 4> powers{1, t, t * t, t * t * t};
            std::array<double, 8>& sums = moments[static_cast<std::size_t>(node) & mask];
            for (std::size_t k = 0; k < 4; k++) {
                sums[k] += charge * powers[k];
                sums[4 + k] += powers[k];
            }
        }
        std::fill(crowd.charges.begin(), crowd.charges.end(), 0);
        std::fill(crowd.counts.begin(), crowd.counts.end(), 0);
        for (std::size_t node = 0; node < moments.size(); node++) {
            addSpline(moments[node].data(), node, crowd.charges);
            addSpline(&moments[node][4], node, crowd.counts);
            moments[node] = {};
        }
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

PlaneSum::PlaneSum(const SumPlan& plan, const SumPlan::Layer& layer, const Crowds& all)
    : HostSum(plan, layer),
      solver(*plan.line),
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
        const std::vector<double>& nodes = plan.countsParticles ? crowd->counts : crowd->charges;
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
    solver.solve(geometry, row.data(), values);
    std::fill(row.begin(), row.end(), 0);
}

}  // namespace PotMap
