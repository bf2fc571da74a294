// The Python tests compare sound frames with another library. This is for the sanitizers.

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <vector>

#include "potmap/io/Xtc.h"

namespace {

constexpr std::uint32_t NumAtoms = 12;

/** A plausible header, then random data. */
std::vector<std::uint32_t> randomWords(std::mt19937& random) {
    constexpr std::uint32_t thousand = 0x447a0000;
    std::vector<std::uint32_t> words{1995, NumAtoms, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, NumAtoms, thousand, 0, 0, 0};
    const auto below = [&](std::uint32_t end) { return static_cast<std::uint32_t>(random() % end); };
    for (int k = 0; k < 3; k++) {
        words.push_back(static_cast<std::uint32_t>(random()) >> below(32));
    }
    const std::uint32_t numWords = below(50);
    words.insert(words.end(), {below(80), 4 * numWords + below(2)});
    for (std::uint32_t i = 0; i < numWords; i++) {
        const std::uint32_t mask = random();  // With fewer ones, more runs end within the frame.
        words.push_back(random() & mask);
    }
    return words;
}

TEST(Xtc, RandomDataIsDecodedOrRefused) {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
    int numRefused = 0;
    constexpr int numTrials = 20000;
    for (int trial = 0; trial < numTrials; trial++) {
        std::vector<char> bytes;
        for (const std::uint32_t word : randomWords(random)) {
            for (int shift = 24; shift >= 0; shift -= 8) {
                bytes.push_back(static_cast<char>(word >> shift));
            }
        }
        bytes.resize(trial % 10 == 0 ? random() % bytes.size() : bytes.size());
        bytes.shrink_to_fit();
        std::array<double, 9> box{};
        std::vector<double> positions(3 * NumAtoms);
        try {
            PotMap::decodeXtcFrame({bytes.data(), bytes.size()}, NumAtoms, box.data(), positions.data());
        } catch (const std::invalid_argument&) {
            numRefused++;
        }
    }
    EXPECT_GT(numRefused, numTrials / 2);
    EXPECT_LT(numRefused, numTrials - 100);
}

}  // namespace
