#include "potmap/core/average/BlockMeans.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "potmap/core/Text.h"

namespace PotMap {
namespace {

void absorb(BlockMeans::Block& block, const BlockMeans::Block& next) {
    block.numSamples += next.numSamples;
    const Weight both = block.weight + next.weight;
    const double ownShare = block.weight.shareOf(both);
    const double nextShare = next.weight.shareOf(both);
    block.weight = both;
    for (std::size_t array = 0; array < block.means.size(); array++)
        for (std::size_t i = 0; i < block.means[array].size(); i++)
            block.means[array][i] =
                static_cast<float>(ownShare * block.means[array][i] + nextShare * next.means[array][i]);
}

// As in analysis/block_means.py and timeline.py, which give the reasons.
constexpr double CorrelationGain = 1.5;
constexpr std::size_t LeastPairs = 4;
constexpr double LeastTail = 1e-4;

/** How the mean of the blocks changes without one of them. */
double changeWithout(std::size_t block, const std::vector<double>& means, const std::vector<double>& shares,
                     double mean) {
    if (shares[block] <= 0.5)
        return (mean - means[block]) * shares[block] / (1 - shares[block]);
    double sum = 0;  // The usual form would cancel.
    double weight = 0;
    for (std::size_t other = 0; other < means.size(); other++)
        if (other != block) {
            sum += shares[other] * means[other];
            weight += shares[other];
        }
    return sum / weight - mean;
}

double jackknifeError(const std::vector<double>& means, const std::vector<double>& shares) {
    const double mean = std::inner_product(means.begin(), means.end(), shares.begin(), 0.0);
    double squares = 0;
    double products = 0;
    double previous = 0;
    for (std::size_t block = 0; block < means.size(); block++) {
        const double change = changeWithout(block, means, shares, mean);
        squares += change * change;
        products += change * previous;
        previous = change;
    }
    const auto count = static_cast<double>(means.size());
    const bool isKnown = means.size() > LeastPairs && squares > 0;
    const double correlation = isKnown ? (count * products / squares + 1) / (count - 1) : 0;
    return std::sqrt(squares * (count - 1) / count * (1 + CorrelationGain * std::clamp(correlation, 0.0, 1.0)));
}

}  // namespace

Weight operator+(const Weight& a, const Weight& b) {
    if (a.sum == 0 || b.sum == 0)
        return a.sum == 0 ? b : a;
    const double sum = a.sum + b.sum;
    return {sum, 1 / (std::pow(a.sum / sum, 2) / a.effectiveSamples + std::pow(b.sum / sum, 2) / b.effectiveSamples)};
}

void BlockMeans::add(Block block) {
    blocks.push_back(std::move(block));
    if (blocks.size() < static_cast<std::size_t>(maxBlocks))
        return;
    for (std::size_t i = 0; 2 * i < blocks.size(); i++) {
        absorb(blocks[2 * i], blocks[2 * i + 1]);
        std::swap(blocks[i], blocks[2 * i]);
    }
    blocks.resize(blocks.size() / 2);
}

void BlockMeans::addArrays(const BlockMeans& other, std::ptrdiff_t first) {
    for (std::size_t b = 0; b < blocks.size(); b++) {
        const auto& more = other.blocks.at(b).means;
        blocks[b].means.insert(blocks[b].means.end(), more.begin() + first, more.end());
    }
}

std::vector<double> BlockMeans::standardError(std::size_t array, const std::vector<double>& mean,
                                              double totalWeight) const {
    std::vector<const std::vector<float>*> counted;
    std::vector<double> shares;
    for (const Block& block : blocks)
        if (block.weight.sum > 0) {
            counted.push_back(&block.means[array]);
            shares.push_back(block.weight.sum / totalWeight);
        }
    const double tail = 1 - std::accumulate(shares.begin(), shares.end(), 0.0);
    if (tail > LeastTail)
        shares.push_back(tail);
    if (shares.size() < 2)
        return {};

    std::vector<double> errors(mean.size());
    std::vector<double> means(shares.size());
    for (std::size_t i = 0; i < mean.size(); i++) {
        double rest = mean[i];
        for (std::size_t block = 0; block < counted.size(); block++) {
            means[block] = (*counted[block])[i];
            rest -= shares[block] * means[block];
        }
        if (tail > LeastTail)
            means.back() = rest / tail;
        errors[i] = jackknifeError(means, shares);
    }
    return errors;
}

void BlockMeans::moveTo(Record& record, const std::vector<std::string>& prefixes) {
    std::vector<std::int64_t> samples;
    std::vector<double> weights;
    std::vector<double> effectiveSamples;
    for (Block& block : blocks) {
        for (std::size_t array = 0; array < prefixes.size(); array++)
            record.set(text(prefixes[array], "block_means/", samples.size()), std::move(block.means[array]));
        samples.push_back(block.numSamples);
        weights.push_back(block.weight.sum);
        effectiveSamples.push_back(block.weight.effectiveSamples);
    }
    record.set("block_samples", samples);
    record.set("block_weights", weights);
    record.set("block_effective_samples", effectiveSamples);
}

void BlockMeans::restore(Record& record, const std::vector<std::string>& prefixes,
                         const std::vector<std::size_t>& lengths) {
    const auto& samples = record.get<std::vector<std::int64_t>>("block_samples");
    const std::vector<double> weights = record.take<double>("block_weights", samples.size());
    const std::vector<double> effectiveSamples = record.take<double>("block_effective_samples", samples.size());
    Record::require(samples.size() < static_cast<std::size_t>(maxBlocks), "block_samples");
    std::vector<Block> restored;
    for (std::size_t b = 0; b < samples.size(); b++) {
        Record::require(samples[b] > 0, "block_samples");
        Block& block = restored.emplace_back(Block{samples[b], {weights[b], effectiveSamples[b]}, {}});
        for (std::size_t array = 0; array < prefixes.size(); array++)
            block.means.push_back(record.take<float>(text(prefixes[array], "block_means/", b), lengths[array]));
    }
    blocks = std::move(restored);
}

}  // namespace PotMap
