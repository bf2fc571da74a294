#include "potmap/io/FormatValues.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace PotMap {
namespace {

constexpr int Decimals = 6;
constexpr double Smallest = 1e-30;
constexpr double LargestFast = 1e30;
constexpr int ExponentOffset = 32;

/** At `ExponentOffset + e`, the factor that turns a number of the order 10^e into a whole number of seven digits. */
const auto Factors = []() noexcept {
    std::array<double, 2 * ExponentOffset + 1> factors{};
    for (int exponent = -ExponentOffset; exponent <= ExponentOffset; exponent++) {
        factors[ExponentOffset + exponent] = std::pow(10.0, Decimals - exponent);
    }
    return factors;
}();

void writeTwoDigits(std::uint32_t number, char* text) {
    text[0] = static_cast<char>('0' + number / 10);
    text[1] = static_cast<char>('0' + number % 10);
}

/** The decimal exponent of a positive normal number, or one less. */
int estimateExponent(double magnitude) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &magnitude, sizeof bits);
    const int binaryExponent = static_cast<int>(bits >> 52) - 1023;
    return (binaryExponent * 1233 + ExponentOffset * 4096) / 4096 - ExponentOffset;  // 1233 / 4096 is log10(2).
}

/** As printf's "%.6e", except within 1e-16 of a tie, and several times faster than std::to_chars. */
char* writeValue(double value, char* text) {
    double magnitude = std::abs(value);
    if (!(magnitude < LargestFast)) {
        return std::to_chars(text, text + MaxFormattedWidth, value, std::chars_format::scientific, Decimals).ptr;
    }
    std::uint32_t digits = 0;
    int exponent = 0;
    if (magnitude >= Smallest) {
        *text = '-';
        text += static_cast<int>(value < 0);
        exponent = estimateExponent(magnitude);
        exponent += static_cast<int>(magnitude * Factors[ExponentOffset + exponent] >= 9999999.5);
        // NOLINTNEXTLINE(bugprone-incorrect-roundings): the number is positive and small.
        digits = static_cast<std::uint32_t>(magnitude * Factors[ExponentOffset + exponent] + 0.5);
    }
    text[0] = static_cast<char>('0' + digits / 1000000);
    text[1] = '.';
    writeTwoDigits(digits / 10000 % 100, text + 2);
    writeTwoDigits(digits / 100 % 100, text + 4);
    writeTwoDigits(digits % 100, text + 6);
    text[8] = 'e';
    text[9] = exponent < 0 ? '-' : '+';
    writeTwoDigits(std::abs(exponent), text + 10);
    return text + 12;
}

}  // namespace

std::size_t formatValues(const double* values, std::size_t count, double scale, std::size_t perLine,
                         std::size_t rowLength, char* text) {
    char* end = text;
    std::size_t inLine = 0;
    std::size_t inRow = 0;
    for (std::size_t i = 0; i < count; i++) {
        end = writeValue(values[i] * scale, end);
        const bool endsRow = ++inRow == rowLength || i + 1 == count;
        const bool endsLine = ++inLine == perLine || endsRow;
        *end++ = endsLine ? '\n' : ' ';
        inRow = endsRow ? 0 : inRow;
        inLine = endsLine ? 0 : inLine;
    }
    return static_cast<std::size_t>(end - text);
}

}  // namespace PotMap
