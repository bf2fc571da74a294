#include "potmap/core/poisson/PoissonPlan.h"

#include <numeric>
#include <stdexcept>
#include <utility>

#include "potmap/core/Text.h"
#include "potmap/core/settings/Settings.h"

namespace PotMap {
namespace {

using Poisson::Level;
using Poisson::Tick;

/** A core that must reach beyond the grid leaves the molecule this much more room to move, in nm. */
constexpr double Slack = 0.3;

// Around the core, each step is at most twice the one before, and at most this share of the distance from the centre.
constexpr double NearShare = 0.3, FarShare = 1;
/** The first holds out to this many of the molecule's radii. */
constexpr double NearRadii = 8;
// The border lies this many Debye lengths beyond the core, or else at this many radii.
constexpr double BorderInDebyeLengths = 3, BorderInRadii = 1000;

/** Rows are padded to whole vectors of any CPU. */
constexpr int RowMultiple = 16;

/** The nodes along one axis, in nm from the molecule's centre. */
struct Axis {
    std::vector<double> nodes;
    double coreLow, coreHigh;

    /**
     * Where the cells of a node and of the next meet. Beyond the core that is the geometric mean, with which the flux
     * of a potential that falls as 1/r is exact.
     */
    double faceAfter(std::size_t i) const {
        const double middle = (nodes[i] + nodes[i + 1]) / 2;
        const bool isBeyond = (middle < coreLow || middle > coreHigh) && nodes[i] * nodes[i + 1] > 0;
        return isBeyond ? std::copysign(std::sqrt(nodes[i] * nodes[i + 1]), middle) : middle;
    }
};

/** The distances from the molecule's centre of the nodes beyond one end of the core, which is at `start`. */
std::vector<double> stretch(double spacing, double start, double radius, double debyeLength) {
    const double end = start + std::min(BorderInDebyeLengths * debyeLength, BorderInRadii * radius);
    std::vector<double> distances;
    double step = spacing;
    double distance = start;
    while (distance < end) {
        const double widest = (distance < NearRadii * radius ? NearShare : FarShare) * distance;
        step = std::max(step, std::min(2 * step, widest));
        distance += step;
        distances.push_back(distance);
    }
    return distances;
}

std::vector<Tick> makeTicks(const Axis& axis) {
    const std::vector<double>& nodes = axis.nodes;
    std::vector<Tick> ticks(nodes.size());
    for (std::size_t i = 1; i + 1 < nodes.size(); i++) {
        ticks[i].width = static_cast<float>(axis.faceAfter(i) - axis.faceAfter(i - 1));
        ticks[i].toPrevious = static_cast<float>(1 / (nodes[i] - nodes[i - 1]));
        ticks[i].toNext = static_cast<float>(1 / (nodes[i + 1] - nodes[i]));
    }
    return ticks;
}

/**
 * The nodes that remain when every other is dropped, wherever that leaves no step above `widest`. A wide cell is tied
 * to its neighbours along the other axes, so relaxation does not smooth along this one, and the cell must stay.
 */
std::vector<int> thinAxis(const Axis& axis, double widest) {
    const int count = static_cast<int>(axis.nodes.size());
    std::vector<int> kept{0};
    for (int i = 1; i < count; i++) {
        const bool mayGo = count > 3 && i + 1 < count && kept.back() == i - 1;
        if (!mayGo || axis.nodes[i + 1] - axis.nodes[i - 1] > widest)
            kept.push_back(i);
    }
    return kept;
}

/** Leave an axis only its kept nodes, enter those in the ticks that it had, and return their own. */
std::vector<Tick> coarsen(Axis& axis, const std::vector<int>& kept, Tick* fine) {
    const std::vector<double> nodes = std::exchange(axis.nodes, {});
    for (const int i : kept)
        axis.nodes.push_back(nodes[i]);
    std::vector<Tick> ticks = makeTicks(axis);
    for (std::size_t j = 0; j + 1 < kept.size(); j++) {
        const int i = kept[j];
        ticks[j].child = i;
        fine[i].parent = static_cast<int>(j);
        if (kept[j + 1] == i + 1)
            continue;
        const auto share = static_cast<float>((nodes[i + 1] - nodes[i]) / (nodes[i + 2] - nodes[i]));
        fine[i + 1].parent = static_cast<int>(j);
        fine[i + 1].share = share;
        ticks[j].above = 1 - share;
        ticks[j + 1].below = share;
    }
    return ticks;
}

void addLevel(PoissonPlan& plan, const std::array<std::vector<Tick>, 3>& ticks) {
    Level level{};
    for (int k = 0; k < 3; k++) {
        level.size[k] = static_cast<int>(ticks[k].size());
        level.firstTick[k] = static_cast<int>(plan.ticks.size());
        plan.ticks.insert(plan.ticks.end(), ticks[k].begin(), ticks[k].end());
    }
    level.rowLength = ((level.size[2] + 1) / 2 + RowMultiple - 1) / RowMultiple * RowMultiple;
    const double half = 1.0 * level.size[0] * level.size[1] * level.rowLength;
    const double start = plan.levels.empty() ? 0 : static_cast<double>(plan.totalLength());
    if (start + 2 * half > 2 * MaxGridPoints)
        throw std::invalid_argument("the Poisson-Boltzmann solver's lattice is too large; use a larger spacing");
    level.halfLength = static_cast<int>(half);
    level.start = static_cast<int>(start);
    plan.levels.push_back(level);
}

void addLevels(PoissonPlan& plan, std::array<Axis, 3> axes, double spacing) {
    addLevel(plan, {makeTicks(axes[0]), makeTicks(axes[1]), makeTicks(axes[2])});
    const auto countNodes = [&] { return axes[0].nodes.size() * axes[1].nodes.size() * axes[2].nodes.size(); };
    for (double widest = 3 * spacing; countNodes() > 27; widest *= 2) {
        const std::array kept{thinAxis(axes[0], widest), thinAxis(axes[1], widest), thinAxis(axes[2], widest)};
        if (kept[0].size() * kept[1].size() * kept[2].size() == countNodes())
            continue;
        std::array<std::vector<Tick>, 3> ticks;
        for (int k = 0; k < 3; k++)
            ticks[k] = coarsen(axes[k], kept[k], &plan.ticks[plan.levels.back().firstTick[k]]);
        addLevel(plan, ticks);
    }
}

/** The marks of the atoms must end inside the core. */
double marginOf(const Poisson::Core& core) {
    return Poisson::clearanceReach(&core) + core.band;
}

}  // namespace

PoissonPlan::PoissonPlan(const PoissonSettings& settings, const Grid& grid, const Region& molecule,
                         double widestSpacing) {
    const double solventRoot = std::sqrt(settings.solventDielectric);
    constants = {static_cast<float>(solventRoot),
                 static_cast<float>((std::sqrt(settings.soluteDielectric) - solventRoot) / 255),
                 static_cast<float>(settings.screening()), settings.linear || settings.salt == 0};

    const double finest = std::min({widestSpacing, grid.spacing[0], grid.spacing[1], grid.spacing[2]});
    Vector3 spacing, strides;
    for (int k = 0; k < 3; k++) {
        strides[k] = std::ceil(grid.spacing[k] / finest - 1e-3);
        spacing[k] = grid.spacing[k] / strides[k];
        core.spacing[k] = static_cast<float>(spacing[k]);
        core.band = std::max(core.band, core.spacing[k]);
    }
    core.probeRadius = static_cast<float>(settings.probeRadius);
    core.ionRadius = static_cast<float>(settings.ionRadius);
    core.pointDensity = static_cast<float>(std::pow(std::clamp(0.7 * core.band, 0.025, 0.06), -2));

    // In steps from the grid's origin.
    Vector3 low, count;
    const Region needed = molecule.padded(marginOf(core));
    for (int k = 0; k < 3; k++) {
        low[k] = needed.low[k] < 0 ? std::floor((needed.low[k] - Slack) / spacing[k]) : 0;
        const double high = needed.high[k] > grid.extent()[k] ? std::ceil((needed.high[k] + Slack) / spacing[k])
                                                              : (grid.size[k] - 1) * strides[k];
        count[k] = high - low[k] + 1;
    }
    if (const double numNodes = count[0] * count[1] * count[2]; !(numNodes <= MaxGridPoints))
        throw std::invalid_argument(text("the Poisson-Boltzmann solver would need ", count[0], " x ", count[1], " x ",
                                         count[2], " nodes, or ", memoryText(20 * numNodes),
                                         " of memory, to hold the grid and the molecule, and the limit is ",
                                         MaxGridPoints, " nodes; use a larger spacing, or fewer source particles"));

    const Vector3 sides = molecule.extent();
    const double radius = std::max({sides[0], sides[1], sides[2], 4.0 * core.band}) / 2;
    const double debyeLength = settings.debyeLength();
    std::array<Axis, 3> axes;
    for (int k = 0; k < 3; k++) {
        coreOrigin[k] = low[k] * spacing[k];
        Axis& axis = axes[k];
        axis.coreLow = coreOrigin[k] - (molecule.low[k] + molecule.high[k]) / 2;
        axis.coreHigh = axis.coreLow + (count[k] - 1) * spacing[k];
        for (const double distance : stretch(spacing[k], -axis.coreLow, radius, debyeLength))
            axis.nodes.insert(axis.nodes.begin(), -distance);
        core.first[k] = static_cast<int>(axis.nodes.size());
        core.size[k] = static_cast<int>(count[k]);
        for (int i = 0; i < core.size[k]; i++)
            axis.nodes.push_back(axis.coreLow + i * spacing[k]);
        for (const double distance : stretch(spacing[k], axis.coreHigh, radius, debyeLength))
            axis.nodes.push_back(distance);
        placement.first[k] = core.first[k] - static_cast<int>(low[k]);
        placement.stride[k] = grid.size[k] > 1 ? static_cast<int>(strides[k]) : 1;
        placement.size[k] = grid.size[k];
    }
    addLevels(*this, std::move(axes), finest);

    const double goldenAngle = Pi * (3 - std::sqrt(5.0));
    const auto largest = static_cast<float>(*std::max_element(settings.radii.begin(), settings.radii.end()));
    for (int i = 0; i < Poisson::countPoints(&core, largest) + RowMultiple; i++)
        for (const double part : {std::cos(i * goldenAngle), std::sin(i * goldenAngle)})
            turns.push_back(static_cast<float>(part));
}

bool PoissonPlan::holds(const Region& molecule) const {
    Region inner{coreOrigin, coreOrigin};
    for (int k = 0; k < 3; k++)
        inner.high[k] += (core.size[k] - 1) * static_cast<double>(core.spacing[k]);
    inner = inner.padded(core.band / 2 - marginOf(core));
    return inner.contains(molecule.low) && inner.contains(molecule.high);
}

double PoissonPlan::memory() const {
    const auto total = static_cast<double>(totalLength());
    const auto finest = static_cast<double>(finestLength());
    return sizeof(float) * (constants.isLinear ? 3 * total + 1.5 * finest : 4 * total + 2.5 * finest);
}

PlacedAtoms::PlacedAtoms(const PoissonPlan& plan, const std::vector<Vector3>& positions,
                         const std::vector<double>& radii, const std::vector<double>& unsortedSources)
    : atoms(positions.size()), sources(positions.size()) {
    const Poisson::Core& core = plan.core;
    const auto largest = static_cast<float>(*std::max_element(radii.begin(), radii.end()));
    bins.width = std::max(2 * (largest + core.probeRadius), 4 * core.band);
    for (int k = 0; k < 3; k++)
        bins.size[k] = static_cast<int>(static_cast<float>(core.size[k]) * core.spacing[k] / bins.width) + 3;
    binStarts.resize(static_cast<std::size_t>(bins.size[0]) * bins.size[1] * bins.size[2] + 1);

    std::vector<Poisson::Atom> unsorted(positions.size());
    for (std::size_t i = 0; i < unsorted.size(); i++) {
        for (int k = 0; k < 3; k++)
            unsorted[i].position[k] = static_cast<float>(positions[i][k] - plan.coreOrigin[k]);
        unsorted[i].radius = static_cast<float>(radii[i]);
        binStarts[Poisson::binOf(&bins, &unsorted[i])]++;
    }
    std::partial_sum(binStarts.begin(), binStarts.end(), binStarts.begin());
    for (std::size_t i = 0; i < unsorted.size(); i++) {
        const int slot = --binStarts[Poisson::binOf(&bins, &unsorted[i])];
        atoms[slot] = unsorted[i];
        sources[slot] = static_cast<float>(unsortedSources[i]);
    }
}

}  // namespace PotMap
