#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace PotMap {

inline bool isDigit(char c) {
    return c >= '0' && c <= '9';
}
inline bool isLetter(char c) {
    return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
}
inline bool isBlank(char c) {
    return static_cast<unsigned char>(c) <= ' ';
}
inline bool isPoint(char c) {
    return c == '.' || c == ',';
}

std::string_view trim(std::string_view text);

/** Whether `text` starts with `capitals`, in any letter case. */
bool startsWith(std::string_view text, std::string_view capitals);

/** Replace `words` by the blank-separated words of `text`. */
void splitWords(std::string_view text, std::vector<std::string_view>& words);

struct Number {
    double value = 0;
    const char* begin = nullptr;
    std::int32_t decimals = 0;
    /** Written without a point or an exponent, as a residue number is. */
    bool isWhole = false;
    /** No sign marks its end: it runs into the digits of the next number, and `decimals` is inferred from the last. */
    bool runsOn = false;
};

/**
 * Append the finite numbers that make up a word: several if their columns touch. The point may be a comma, and the
 * exponent Fortran's D.
 *
 * @return false, with nothing appended, if the word is anything else
 */
bool appendNumbers(std::string_view word, std::vector<Number>& numbers);

}  // namespace PotMap
