#include "Fields.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

namespace PotMap {
namespace {

/** Up to this many digits, and their power of ten, are exact in a double: one division then rounds correctly. */
constexpr std::size_t ExactDigits = 15;
constexpr std::array<double, ExactDigits + 1> PowersOfTen{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                          1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

bool isSign(char c) {
    return c == '-' || c == '+';
}

bool isExponentLetter(char c) {
    return c == 'e' || c == 'E' || c == 'd' || c == 'D';
}

bool convertWithLibrary(std::string_view text, double& value) {
    std::string plain(text.substr(text[0] == '+' ? 1 : 0));
    std::replace(plain.begin(), plain.end(), ',', '.');
    std::replace_if(plain.begin(), plain.end(), isExponentLetter, 'e');
    const char* end = plain.data() + plain.size();
    const auto result = std::from_chars(plain.data(), end, value);
    return result.ec == std::errc() && result.ptr == end;
}

/** Read the number at the start of `text` and return its length, or 0 if there is none. */
std::size_t readNumber(std::string_view text, Number& number) {
    const auto at = [text](std::size_t i) { return i < text.size() ? text[i] : ' '; };
    std::size_t end = isSign(at(0)) ? 1 : 0;
    std::uint64_t mantissa = 0;
    const auto readDigits = [&] {
        const std::size_t first = end;
        for (; isDigit(at(end)); end++) {
            mantissa = mantissa * 10 + static_cast<unsigned>(text[end] - '0');
        }
        return end - first;
    };
    const std::size_t wholeDigits = readDigits();
    const bool hasPoint = isPoint(at(end));
    end += hasPoint ? 1 : 0;
    const std::size_t decimals = readDigits();
    if (wholeDigits + decimals == 0) {
        return 0;
    }
    const bool hasExponent = isExponentLetter(at(end));
    number = {0, &text.front(), static_cast<std::int32_t>(decimals), !hasPoint && !hasExponent, false};
    if (hasExponent) {
        end += isSign(at(end + 1)) ? 2 : 1;
        readDigits();
    }
    if (hasExponent || wholeDigits + decimals > ExactDigits) {
        return convertWithLibrary(text.substr(0, end), number.value) ? end : 0;
    }
    const double magnitude = static_cast<double>(mantissa) / PowersOfTen[decimals];
    number.value = text[0] == '-' ? -magnitude : magnitude;
    return end;
}

/** Read the first of the numbers in "1012.5001003.250", taking it to have as many decimals as the last. */
std::size_t readRunOnNumber(std::string_view text, Number& number) {
    const std::string_view run = text.substr(0, text.find_first_not_of("0123456789.,", 1));
    const std::size_t firstPoint = run.find_first_of(".,");
    const std::size_t lastPoint = run.find_last_of(".,");
    if (firstPoint == lastPoint || run[firstPoint] != run[lastPoint]) {
        return 0;
    }
    const std::size_t length = firstPoint + run.size() - lastPoint;
    // A number touches its neighbour only by filling its columns, so it has no leading zero or point.
    if (length >= run.size() || !isDigit(run[length]) || run[length] == '0' ||
        readNumber(run.substr(0, length), number) != length) {
        return 0;
    }
    number.runsOn = true;
    return length;
}

}  // namespace

std::string_view trim(std::string_view text) {
    while (!text.empty() && isBlank(text.front())) {
        text.remove_prefix(1);
    }
    while (!text.empty() && isBlank(text.back())) {
        text.remove_suffix(1);
    }
    return text;
}

bool startsWith(std::string_view text, std::string_view capitals) {
    const auto matches = [](char capital, char c) { return capital == (isLetter(c) ? (c & ~0x20) : c); };
    return text.size() >= capitals.size() && std::equal(capitals.begin(), capitals.end(), text.begin(), matches);
}

void splitWords(std::string_view text, std::vector<std::string_view>& words) {
    words.clear();
    for (std::size_t end = 0; end < text.size(); end++) {
        const std::size_t begin = end;
        while (end < text.size() && !isBlank(text[end])) {
            end++;
        }
        if (end > begin) {
            words.emplace_back(&text[begin], end - begin);
        }
    }
}

bool appendNumbers(std::string_view word, std::vector<Number>& numbers) {
    constexpr std::size_t MostInOneWord = 8;
    const std::size_t before = numbers.size();
    do {
        Number number;
        std::size_t length = readNumber(word, number);
        if (length < word.size() && !isSign(word[length])) {
            length = isPoint(word[length]) ? readRunOnNumber(word, number) : 0;
        }
        if (length == 0 || numbers.size() - before == MostInOneWord) {
            numbers.resize(before);
            return false;
        }
        numbers.push_back(number);
        word.remove_prefix(length);
    } while (!word.empty());
    return true;
}

}  // namespace PotMap
