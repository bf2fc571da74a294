#include "potmap/core/settings/Channels.h"

#include <algorithm>

#include "potmap/core/Text.h"

namespace PotMap {
namespace {

/** Take the particles out of those that are free, unless one is not among them. */
bool claim(std::vector<bool>& isFree, const std::vector<int>& particles) {
    if (!std::all_of(particles.begin(), particles.end(), [&](int i) { return isFree[i]; }))
        return false;
    for (const int i : particles)
        isFree[i] = false;
    return true;
}

std::vector<int> largestFirst(const std::vector<Channel>& channels) {
    std::vector<int> order = allIndices(channels.size());
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return channels[a].particles.size() > channels[b].particles.size(); });
    return order;
}

Channel solvedChannel(const Settings& settings, int group, std::vector<int> particles) {
    std::sort(particles.begin(), particles.end());
    return {group, Settings::Potential, settings.poisson->thermalUnit(), {}, {}, std::move(particles)};
}

void addChannels(const Settings& settings, int index, std::vector<Channel>& channels) {
    const Settings::Group& group = settings.groups[index];
    std::vector<int> particles = group.particles;
    std::sort(particles.begin(), particles.end());
    if ((group.quantities & Settings::Potential) != 0 && settings.poisson)
        channels.push_back(solvedChannel(settings, index, particles));
    else if ((group.quantities & (Settings::Potential | Settings::CoulombPotential)) != 0)
        channels.push_back({index, Settings::Potential, CoulombConstant / settings.dielectric, particles, {}});
    const double gaussianPeak = std::pow(2 * Pi * settings.smearing * settings.smearing, -1.5);
    for (const int quantity : {Settings::ChargeDensity, Settings::NumberDensity})
        if ((group.quantities & quantity) != 0)
            channels.push_back({index, quantity, gaussianPeak, particles, {}});
}

}  // namespace

std::vector<Channel> listChannels(const Settings& settings, int numParticles) {
    std::vector<Channel> channels{{-1, Settings::Potential, CoulombConstant / settings.dielectric, {}, {}}};
    for (std::size_t group = 0; group < settings.groups.size(); group++)
        addChannels(settings, static_cast<int>(group), channels);
    if (settings.poisson) {
        channels[0] =
            solvedChannel(settings, -1, settings.sources.empty() ? allIndices(numParticles) : settings.sources);
        return channels;
    }

    std::vector<bool> isLeft(numParticles, settings.sources.empty());
    for (const int i : settings.sources)
        isLeft[i] = true;
    // Exclusion is not linear: the total is 0 at points where a part is not.
    if (settings.exclusionRadius == 0)
        for (const int c : largestFirst(channels))
            if (c > 0 && channels[c].quantity == Settings::Potential && claim(isLeft, channels[c].particles))
                channels[0].parts.push_back(c);
    for (int i = 0; i < numParticles; i++)
        if (isLeft[i])
            channels[0].particles.push_back(i);
    return channels;
}

std::vector<std::vector<int>> packChannels(const std::vector<Channel>& channels, int numParticles,
                                           bool separatesPotentials, bool joinsDensities) {
    std::vector<std::vector<int>> passes;
    std::vector<std::vector<bool>> areFree;
    const auto kindOf = [&](int c) {
        const int quantity = channels[c].quantity;
        return joinsDensities && quantity == Settings::ChargeDensity ? Settings::NumberDensity : quantity;
    };
    const auto add = [&](int c) {
        const Channel& channel = channels[c];
        if (channel.particles.empty())
            return;
        const bool shares = !separatesPotentials || channel.quantity != Settings::Potential;
        for (std::size_t pass = 0; shares && pass < passes.size(); pass++)
            if (kindOf(passes[pass][0]) == kindOf(c) && claim(areFree[pass], channel.particles))
                return passes[pass].push_back(c);
        passes.push_back({c});
        claim(areFree.emplace_back(numParticles, true), channel.particles);
    };
    // The total and its parts come first, so that they share a pass.
    const std::vector<int>& parts = channels[0].parts;
    add(0);
    std::for_each(parts.begin(), parts.end(), add);
    for (const int c : largestFirst(channels))
        if (c > 0 && std::find(parts.begin(), parts.end(), c) == parts.end())
            add(c);
    return passes;
}

std::string channelPrefix(std::size_t channel) {
    return text("channels/", channel, "/");
}

}  // namespace PotMap
