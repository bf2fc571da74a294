#pragma once

#include <cstddef>

namespace PotMap {

/** The most characters that one value and its separator take: "-1.234567e+100 ". */
inline constexpr std::size_t MaxFormattedWidth = 15;

/**
 * Write `values` times `scale` as text with seven significant digits, as DX and cube files hold them.
 *
 * Values are separated by single spaces. A line ends after `perLine` values, after each `rowLength` values, and at the
 * end; a `rowLength` of 0 means one row. Magnitudes under 1e-30 become 0, since readers that parse into single
 * precision fail on underflow.
 *
 * @param text  room for `count * MaxFormattedWidth` characters
 * @return the number of characters written
 */
std::size_t formatValues(const double* values, std::size_t count, double scale, std::size_t perLine,
                         std::size_t rowLength, char* text);

}  // namespace PotMap
