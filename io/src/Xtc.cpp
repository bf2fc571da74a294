// An XTC frame stores positions as whole multiples of a step. An atom is either stored in full, or in a run of up to
// ten that follows such an atom, each as a small step from the one before. Three coordinates are packed as the digits
// of one number.

#include "potmap/io/Xtc.h"

#include <array>
#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace PotMap {
namespace {

__extension__ using Wide = unsigned __int128;
/** Unsigned, so that sums of damaged data wrap around. */
using Triple = std::array<std::uint32_t, 3>;

constexpr std::uint32_t Magic = 1995;
/** A frame with no more atoms is not compressed. */
constexpr std::size_t MostPlainAtoms = 9;
/** With a larger range than this along an axis, the coordinates of a full atom are stored one by one. */
constexpr std::uint32_t LargestPackedRange = 0xffffff;

/** The range of each coordinate of a step, if the three take FewestStepBits, or one bit more, and so on. */
constexpr std::array<std::uint32_t, 64> StepRanges{
    8,       10,      12,      16,      20,      25,      32,       40,       50,      64,      80,
    101,     128,     161,     203,     256,     322,     406,      512,      645,     812,     1024,
    1290,    1625,    2048,    2580,    3250,    4096,    5060,     6501,     8192,    10321,   13003,
    16384,   20642,   26007,   32768,   41285,   52015,   65536,    82570,    104031,  131072,  165140,
    208063,  262144,  330280,  416127,  524287,  660561,  832255,   1048576,  1321122, 1664510, 2097152,
    2642245, 3329021, 4194304, 5284491, 6658042, 8388607, 10568983, 13316085, 16777216};
constexpr unsigned FewestStepBits = 9;

void requireIntact(bool isIntact) {
    if (!isIntact)
        throw std::invalid_argument("the data is damaged");
}

unsigned bitWidth(Wide value) {
    unsigned count = 0;
    for (; value > 0; value >>= 1)
        count++;
    return count;
}

/** Reads bits, the most significant first. */
class BitReader {
public:
    explicit BitReader(std::string_view bytes) : bytes(bytes) {}

    /** From 0 to 56 bits. */
    std::uint64_t take(unsigned count) {
        const std::size_t first = position / 8;
        std::uint64_t word = 0;
        if (first + sizeof word <= bytes.size()) {
            std::memcpy(&word, &bytes[first], sizeof word);
        } else {
            requireIntact(position + count <= 8 * bytes.size());
            std::memcpy(&word, bytes.data() + first, bytes.size() - first);
        }
        static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
        word = __builtin_bswap64(word) << (position % 8);
        position += count;
        return word >> 1 >> (63 - count);
    }

    /** From 0 to 56 bits of a number whose bytes come in the other order: the least significant first. */
    std::uint64_t takeReversed(unsigned count) {
        const std::uint64_t bits = take(count);
        const unsigned numLoose = count % 8;
        const unsigned numWhole = count - numLoose;
        const std::uint64_t loose = bits & ((1U << numLoose) - 1);
        return __builtin_bswap64(bits >> numLoose << 1 << (63 - numWhole)) | loose << numWhole;
    }

    std::uint32_t takeInteger() { return static_cast<std::uint32_t>(take(32)); }

    float takeFloat() {
        const std::uint32_t bits = takeInteger();
        float value = 0;
        std::memcpy(&value, &bits, sizeof value);
        return value;
    }

    /** Let the data end after this many more bytes. */
    void limit(std::size_t count) {
        requireIntact(position / 8 + count <= bytes.size());
        bytes = bytes.substr(0, position / 8 + count);
    }

private:
    std::string_view bytes;
    std::size_t position = 0;
};

/** Three integers, each below its range, as the digits of one number. */
class Packing {
public:
    Packing() = default;
    Packing(const Triple& ranges, unsigned numBits)
        : ranges(ranges), numBits(numBits), perY(1.0 / ranges[2]), perX(perY / ranges[1]) {}

    [[gnu::always_inline]] Triple take(BitReader& bits) const {
        if (numBits > MostQuickBits) {
            const Wide low = bits.takeReversed(40);
            const Wide number = low | Wide{bits.takeReversed(numBits - 40)} << 40;
            return digitsOf(number, number / ranges[2], number / ranges[2] / ranges[1]);
        }
        const auto number = static_cast<std::int64_t>(bits.takeReversed(numBits));
        const double middle = static_cast<double>(number) + 0.5;
        return digitsOf(number, static_cast<std::int64_t>(middle * perY), static_cast<std::int64_t>(middle * perX));
    }

private:
    /** Up to here, a product with a rounded reciprocal is off by less than half a unit of the number. */
    static constexpr unsigned MostQuickBits = 49;

    /** From the number, the same without its last digit, and its first digit. */
    template <class Integer>
    Triple digitsOf(Integer xyz, Integer xy, Integer x) const {
        return {static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(xy - x * ranges[1]),
                static_cast<std::uint32_t>(xyz - xy * ranges[2])};
    }

    Triple ranges{};
    unsigned numBits = 0;
    double perY = 0, perX = 0;
};

/** How a frame stores an atom in full. */
class FullAtoms {
public:
    /** From the frame's header. */
    explicit FullAtoms(BitReader& bits) {
        for (std::uint32_t& value : least)
            value = bits.takeInteger();
        Triple ranges;
        for (int k = 0; k < 3; k++) {
            ranges[k] = bits.takeInteger() - least[k] + 1;
            requireIntact(ranges[k] > 0);
            numBits[k] = bitWidth(ranges[k]);
            isPacked = isPacked && ranges[k] <= LargestPackedRange;
        }
        packing = Packing(ranges, bitWidth(Wide{ranges[0]} * ranges[1] * ranges[2]));
    }

    [[gnu::always_inline]] Triple take(BitReader& bits) const {
        Triple atom{};
        if (isPacked)
            atom = packing.take(bits);
        else
            for (int k = 0; k < 3; k++)
                atom[k] = static_cast<std::uint32_t>(bits.take(numBits[k]));
        return {atom[0] + least[0], atom[1] + least[1], atom[2] + least[2]};
    }

private:
    Triple least{}, numBits{};
    bool isPacked = true;
    Packing packing;
};

const std::array<Packing, StepRanges.size()> StepPackings = [] {
    std::array<Packing, StepRanges.size()> packings;
    for (unsigned i = 0; i < packings.size(); i++)
        packings[i] = Packing({StepRanges[i], StepRanges[i], StepRanges[i]}, FewestStepBits + i);
    return packings;
}();

void decompress(BitReader bits, std::size_t numAtoms, double* positions) {
    const float unit = 1 / bits.takeFloat();
    const FullAtoms fullAtoms(bits);
    std::uint32_t stepSize = bits.takeInteger() - FewestStepBits;
    bits.limit(bits.takeInteger());
    const auto store = [&](std::size_t i, const Triple& atom) {
        for (int k = 0; k < 3; k++)
            positions[3 * i + k] = static_cast<float>(static_cast<std::int32_t>(atom[k])) * unit;
    };

    std::size_t runLength = 0;
    for (std::size_t first = 0; first < numAtoms; first += 1 + runLength) {
        Triple atom = fullAtoms.take(bits);
        std::uint32_t nextStepSize = stepSize;
        if (bits.take(1) != 0) {
            const std::uint64_t change = bits.take(5);
            runLength = change / 3;
            nextStepSize += change % 3 - 1;
        }
        requireIntact(first + runLength < numAtoms && (runLength == 0 || stepSize < StepRanges.size()));
        // The first two atoms of a run have changed places, so that a water's steps both start at its oxygen.
        store(runLength > 0 ? first + 1 : first, atom);
        for (std::size_t i = 1; i <= runLength; i++) {
            const Triple step = StepPackings[stepSize].take(bits);
            for (int k = 0; k < 3; k++)
                atom[k] += step[k] - StepRanges[stepSize] / 2;
            store(i == 1 ? first : first + i, atom);
        }
        stepSize = nextStepSize;
    }
}

}  // namespace

void decodeXtcFrame(std::string_view bytes, std::size_t numAtoms, double* box, double* positions) {
    BitReader bits(bytes);
    requireIntact(bits.takeInteger() == Magic && bits.takeInteger() == numAtoms);
    bits.takeInteger();  // The step.
    bits.takeFloat();    // The time.
    for (int i = 0; i < 9; i++)
        box[i] = bits.takeFloat();
    requireIntact(bits.takeInteger() == numAtoms);
    if (numAtoms > MostPlainAtoms)
        return decompress(bits, numAtoms, positions);
    for (std::size_t i = 0; i < 3 * numAtoms; i++)
        positions[i] = bits.takeFloat();
}

}  // namespace PotMap
