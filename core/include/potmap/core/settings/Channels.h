#pragma once

#include <vector>

#include "potmap/core/settings/Settings.h"

namespace PotMap {

/** 1/(4 pi epsilon_0) in kJ nm/mol/e^2: OpenMM's ONE_4PI_EPS0. */
inline constexpr double CoulombConstant = 138.93545764438198;
/** In kJ/mol/K. */
inline constexpr double GasConstant = 0.00831446261815324;

/** One array of a map: the sum of a strength times a kernel over some particles. */
struct Channel {
    /** -1 for the potential of all sources, which is channel 0. */
    int group = -1;
    /** It decides the kernel and the strength: 1 for a number density, and else the charge. */
    int quantity = Settings::Potential;
    /** Turns the sum into kJ/mol/e, e/nm^3 or 1/nm^3. */
    double scale = CoulombConstant;
    /** The particles that are summed for this channel alone. */
    std::vector<int> particles;
    /** The channels whose sums complete it. So a particle is summed once, not for its group and for the total. */
    std::vector<int> parts;
    /** In the place of both: the particles for which the Poisson-Boltzmann equation is solved, in kT/e. */
    std::vector<int> solute = {};
};

/** The total, then each group's quantities in the order of their flags. */
std::vector<Channel> listChannels(const Settings& settings, int numParticles);

/**
 * Sort the channels that have particles into as few passes as is easy. Those of one pass have one quantity and no
 * particle in common. If `separatesPotentials`, each potential has a pass of its own. If `joinsDensities`, the two
 * kinds of density count as one quantity.
 */
std::vector<std::vector<int>> packChannels(const std::vector<Channel>& channels, int numParticles,
                                           bool separatesPotentials, bool joinsDensities);

/** The start of the names of a channel's arrays in a record. */
std::string channelPrefix(std::size_t channel);

}  // namespace PotMap
