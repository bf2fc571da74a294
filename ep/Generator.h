#pragma once

#include <cstdint>

/**
 * NPB's generator, x' = 5^13 x mod 2^46, in the form that the fast back ends use.
 *
 * A state is x 2^18 + 2^63 mod 2^64. Multiplying by an odd number keeps that form and wraps by itself, and the state
 * read as a signed integer is exactly the coordinate 2 x / 2^46 - 1, times 2^63.
 *
 * Pair j (from 0) is step j / Streams of stream j % Streams. One step multiplies both states of a pair by
 * 1 + StepFactor. StepFactor^2 is a multiple of 2^46, so n steps multiply them by 1 + n StepFactor: along a stream the
 * generator is one addition.
 */
namespace PotMap::EP::Generator {

constexpr std::uint64_t Seed = 271828183;
constexpr std::uint64_t Multiplier = 1220703125;
constexpr int Bits = 46;

constexpr std::uint64_t power(std::uint64_t base, std::uint64_t exponent) {
    std::uint64_t result = 1;
    for (; exponent != 0; exponent /= 2, base *= base) {
        result *= exponent % 2 == 1 ? base : 1;
    }
    return result;
}

constexpr std::uint64_t Streams = 1 << 20;
constexpr std::uint64_t StepFactor = power(Multiplier, 2 * Streams) - 1;
static_assert(StepFactor % (1 << Bits / 2) == 0);

constexpr std::uint64_t stepsFor(int log2Pairs) {
    return (1ULL << log2Pairs) / Streams;
}

/** The state of x at a stream's step 0. That of y is Multiplier times it. */
constexpr std::uint64_t firstState(std::uint64_t stream) {
    return ((Seed << (64 - Bits)) + (1ULL << 63)) * power(Multiplier, 2 * stream + 1);
}

}  // namespace PotMap::EP::Generator
