#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "Fields.h"
#include "LineReader.h"

namespace PotMap {

struct Atom {
    std::array<double, 3> position{};
    double charge = 0;
    double radius = 0;
    /** Whether x, y and z are in PDB's columns 31 to 54. */
    bool inPdbColumns = false;
    /** Whether the last two numbers have two decimals, as PDB's occupancy and B-factor do. */
    bool hasTwoDecimals = false;
};

/**
 * Parses ATOM and HETATM records.
 *
 * Dialects differ most before the coordinates, so a record is read from its end: an optional element or segment, five
 * numbers, then the labels. The labels must end in a residue number, which exposes a missing or an extra number.
 */
class AtomParser {
public:
    explicit AtomParser(const LineReader& lines) : lines(lines) {}

    /** `fields` is the part of `line` after the record's name. */
    Atom parse(std::string_view line, std::string_view fields);

    /** Append the labels of the record just parsed, in the form of PqrAtoms::labels. */
    void appendLabels(std::string& text) const;

private:
    bool readPdbCoordinates(std::string_view line);
    void readAfterCoordinates(std::string_view rest);
    void readFreeColumns(std::string_view fields);
    void dropTrailingWords();
    void checkResidueNumber();
    void checkRunOnNumbers() const;
    [[noreturn]] void failOnWord(std::string_view word) const;

    const LineReader& lines;
    std::vector<std::string_view> words;
    std::vector<Number> numbers;
    /** The record up to its coordinates, if its labels keep to PDB's columns. Else `words` holds them. */
    std::string_view labelColumns;
    std::size_t previousNumLabels = 0;
};

}  // namespace PotMap
