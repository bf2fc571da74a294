#include "AtomParser.h"

#include <algorithm>
#include <cmath>

namespace PotMap {
namespace {

// PDB's columns, counted from 0.
constexpr std::size_t CoordinatesBegin = 30;
constexpr std::size_t CoordinateWidth = 8;
constexpr std::size_t CoordinatesEnd = 54;

constexpr const char* Expected =
    "an atom needs a serial, name, residue name, residue number, x, y, z, charge and radius";

bool isInteger(std::string_view word) {
    word.remove_prefix(!word.empty() && word[0] == '-' ? 1 : 0);
    return !word.empty() && std::all_of(word.begin(), word.end(), isDigit);
}

/** "12", "72A", "B1000", hybrid-36, or the stars of an overflow. */
bool couldBeResidueNumber(std::string_view word) {
    return std::none_of(word.begin(), word.end(), isPoint) &&
           (std::any_of(word.begin(), word.end(), isDigit) || word.back() == '*');
}

/** An element such as "Na" or "O1-", or a segment. */
bool couldFollowRadius(std::string_view word) {
    const bool isNonFinite = word.size() == 3 && (startsWith(word, "NAN") || startsWith(word, "INF"));
    return isLetter(word[0]) && !isNonFinite && std::none_of(word.begin(), word.end(), isPoint);
}

struct Labels {
    std::string_view name, residueName, chain, residueNumber, insertionCode;
};

Labels labelsInColumns(std::string_view line) {
    Labels labels{trim(line.substr(12, 4)), trim(line.substr(17, 4)), trim(line.substr(21, 1)),
                  trim(line.substr(22, 4)), trim(line.substr(26, 1))};
    if (isDigit(line[26])) {  // A fifth digit takes the insertion code's place.
        labels.residueNumber = trim(line.substr(22, 5));
        labels.insertionCode = {};
    }
    return labels;
}

Labels labelsInWords(const std::vector<std::string_view>& words) {
    Labels labels;
    std::size_t count = words.size();
    if (!couldBeResidueNumber(words[count - 1])) {
        labels.insertionCode = words[--count];
    }
    std::string_view residue = words[--count];
    if (residue.size() > 1 && isLetter(residue.back())) {
        labels.insertionCode = residue.substr(residue.size() - 1);
        residue.remove_suffix(1);
    }
    const std::size_t digits = std::min(residue.find_first_of("-0123456789"), residue.size());
    labels.residueNumber = residue.substr(digits);
    labels.name = count > 1 ? words[1] : "";
    labels.residueName = count > 2 ? words[2] : residue.substr(0, digits);
    if (count > 2) {
        labels.chain = count > 3 ? words[3] : residue.substr(0, digits);
    }
    return labels;
}

}  // namespace

Atom AtomParser::parse(std::string_view line, std::string_view fields) {
    Atom atom;
    numbers.clear();
    labelColumns = {};
    atom.inPdbColumns = fields.data() <= line.data() + 6 && readPdbCoordinates(line);
    if (atom.inPdbColumns) {
        readAfterCoordinates(line.substr(CoordinatesEnd));
        const std::string_view head = line.substr(0, CoordinatesBegin);
        splitWords(fields.substr(0, CoordinatesBegin - (fields.data() - line.data())), words);
        // pdb2pqr --whitespace and others keep the coordinates' columns but move the labels.
        const bool hasPlainWords = words.size() >= 4 && couldBeResidueNumber(words.back());
        const bool labelsAreShifted = !isBlank(head[11]) || !isBlank(head[27]) || isBlank(head[25]) ||
                                      (!isBlank(head[16]) && isBlank(head[15]) && isBlank(head[19]));
        labelColumns = hasPlainWords && labelsAreShifted ? std::string_view() : head;
    } else {
        readFreeColumns(fields);
    }
    checkRunOnNumbers();
    atom.position = {numbers[0].value, numbers[1].value, numbers[2].value};
    atom.charge = numbers[3].value;
    atom.radius = numbers[4].value;
    atom.hasTwoDecimals = numbers[3].decimals == 2 && numbers[4].decimals == 2;
    if (std::any_of(numbers.begin(), numbers.end(), [](const Number& n) { return std::abs(n.value) > 1e9; })) {
        lines.fail("a number is larger than the limit of 1e9");
    }
    if (atom.radius < 0) {
        lines.fail(std::string("the radius is negative, so a column is missing or misplaced; ") + Expected);
    }
    return atom;
}

bool AtomParser::readPdbCoordinates(std::string_view line) {
    if (line.size() < CoordinatesEnd || !isBlank(line[CoordinatesBegin - 1]) ||
        (line.size() > CoordinatesEnd && !isBlank(line[CoordinatesEnd]) && line[CoordinatesEnd] != '-')) {
        return false;
    }
    for (std::size_t begin = CoordinatesBegin; begin < CoordinatesEnd; begin += CoordinateWidth) {
        const std::string_view field = line.substr(begin, CoordinateWidth);
        if (!isPoint(field[4]) || !appendNumbers(trim(field), numbers) || numbers.back().decimals != 3) {
            break;
        }
    }
    const auto hasThreeDecimals = [](const Number& number) { return number.decimals == 3; };
    // In free columns, y, z and the charge can fall where x, y and z belong. Then x is among the labels.
    const std::string_view head = line.substr(0, CoordinatesBegin);
    if (numbers.size() == 3 && std::all_of(numbers.begin(), numbers.end(), hasThreeDecimals) &&
        std::none_of(head.begin(), head.end(), isPoint)) {
        return true;
    }
    numbers.clear();
    return false;
}

void AtomParser::readAfterCoordinates(std::string_view rest) {
    splitWords(rest, words);
    dropTrailingWords();
    for (const std::string_view word : words) {
        if (!appendNumbers(word, numbers)) {
            failOnWord(word);
        }
    }
    if (numbers.size() == 3) {
        lines.fail("no charge or radius follows the coordinates; a PDB file needs a force field to give it charges");
    }
    if (numbers.size() != 5) {
        lines.fail(numbers.size() == 4 ? "only one number follows the coordinates; the charge or the radius is missing"
                                       : "more than two numbers follow the coordinates, so the charge is ambiguous");
    }
}

void AtomParser::readFreeColumns(std::string_view fields) {
    splitWords(fields, words);
    dropTrailingWords();
    for (; numbers.size() < 5; words.pop_back()) {
        if (words.empty()) {
            lines.fail(std::string("too few fields; ") + Expected);
        }
        const auto known = static_cast<std::ptrdiff_t>(numbers.size());
        if (!appendNumbers(words.back(), numbers)) {
            failOnWord(words.back());
        }
        std::rotate(numbers.begin(), numbers.begin() + known, numbers.end());
    }
    if (numbers.size() > 5) {  // x touches what comes before it.
        const char* begin = numbers.front().begin;
        numbers.erase(numbers.begin(), numbers.end() - 5);
        words.emplace_back(begin, numbers.front().begin - begin);
    }
    checkResidueNumber();
}

void AtomParser::dropTrailingWords() {
    const auto startsComment = [](std::string_view word) { return word[0] == '#' || word[0] == '!'; };
    const auto firstNumber = std::find_if(words.begin(), words.end(), [](std::string_view word) {
        return std::any_of(word.begin(), word.end(), isPoint);
    });
    words.erase(std::find_if(firstNumber, words.end(), startsComment), words.end());
    for (int i = 0; i < 2 && !words.empty() && couldFollowRadius(words.back()); i++) {
        words.pop_back();
    }
}

void AtomParser::checkResidueNumber() {
    const std::size_t count = words.size();
    const bool hasLooseInsertionCode =
        count >= 5 && words.back().size() == 1 && isLetter(words.back()[0]) && isInteger(words[count - 2]);
    if (count > 0 && appendNumbers(words.back(), numbers)) {
        if (numbers.back().decimals > 0) {
            lines.fail("more than five numbers follow the residue number, so the charge is ambiguous");
        }
        numbers.resize(5);
    }
    if (count > 7) {
        lines.fail(std::string("too many fields; ") + Expected);
    }
    // A whole x might be the residue number of a record that lacks a column. Then no label may be missing.
    const bool mayHaveSlipped =
        numbers[0].isWhole && (count < 4 || (count == 4 && previousNumLabels > 4 && lines.isUnterminated()));
    if (count < 2 || mayHaveSlipped || !(hasLooseInsertionCode || couldBeResidueNumber(words.back()))) {
        lines.fail(std::string("the residue number or one of the five numbers after it is missing; ") + Expected);
    }
    previousNumLabels = count;
}

void AtomParser::checkRunOnNumbers() const {
    const bool coordinatesAgree =
        numbers[0].decimals == numbers[1].decimals && numbers[1].decimals == numbers[2].decimals;
    // Only pdb2pqr's %8.4f%7.4f is known to let a radius, of 10 Å or more, touch the charge.
    const bool isLargeRadius = numbers[4].decimals == 4 && numbers[4].value >= 10 && numbers[4].value < 100;
    if (numbers[3].runsOn && numbers[4].decimals == 2) {
        lines.fail("the last two numbers look like the occupancy and B-factor of a PDB file, which has no charges");
    }
    if (((numbers[0].runsOn || numbers[1].runsOn) && !coordinatesAgree) || numbers[2].runsOn ||
        (numbers[3].runsOn && !isLargeRadius)) {
        lines.fail("two numbers touch, and where one ends is ambiguous; put a space between them");
    }
}

void AtomParser::failOnWord(std::string_view word) const {
    if (lines.isUnterminated()) {
        lines.fail(std::string("the file is truncated within an atom; ") + Expected);
    }
    lines.fail("found '" + std::string(word.substr(0, 40)) + "' where a finite number belongs; " + Expected);
}

void AtomParser::appendLabels(std::string& text) const {
    const Labels labels = labelColumns.empty() ? labelsInWords(words) : labelsInColumns(labelColumns);
    for (const std::string_view label :
         {labels.name, labels.residueName, labels.chain, labels.residueNumber, labels.insertionCode}) {
        for (const char c : label) {
            text += isBlank(c) ? ' ' : c;
        }
        text += '\t';
    }
    text.back() = '\n';
}

}  // namespace PotMap
