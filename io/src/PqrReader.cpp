#include "potmap/io/PqrReader.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <set>
#include <stdexcept>
#include <utility>

#include "AtomParser.h"
#include "Fields.h"
#include "LineReader.h"

namespace PotMap {
namespace {

enum class Record : std::uint8_t { Atom, Cell, Model, End, Comment, Unknown };

/** Records that may hold many numbers, or quote an atom, without being one. */
constexpr std::array<std::string_view, 20> CommentRecords{
    "REMARK", "HEADER", "TITLE", "COMPND", "CONECT", "ANISOU", "SIGATM", "SIGUIJ", "MASTER", "SCALE",
    "ORIGX",  "MTRIX",  "HELIX", "SHEET",  "SSBOND", "LINK",   "CISPEP", "#",      "!",      "*"};

/** Identify a trimmed line, and remove the record's name from it. */
Record takeRecordName(std::string_view& text) {
    const auto take = [&text](std::string_view name, bool mayTouchLetter = false) {
        const bool found =
            startsWith(text, name) && (mayTouchLetter || text.size() == name.size() || !isLetter(text[name.size()]));
        text.remove_prefix(found ? name.size() : 0);
        return found;
    };
    if (take("ATOM") || take("HETATM", true)) {
        return Record::Atom;
    }
    if (take("CRYST1")) {
        return Record::Cell;
    }
    // Only as the whole line: "Model of the dimer" and "End of chain A" are prose.
    const std::string_view whole = text;
    const auto isRestNumeric = [&text] { return std::none_of(text.begin(), text.end(), isLetter); };
    if (take("MODEL") && isRestNumeric()) {
        return Record::Model;
    }
    if ((take("ENDMDL") || take("END")) && isRestNumeric()) {
        return Record::End;
    }
    text = whole;
    const auto begins = [text](std::string_view name) { return startsWith(text, name); };
    return text.empty() || std::any_of(CommentRecords.begin(), CommentRecords.end(), begins) ? Record::Comment
                                                                                             : Record::Unknown;
}

/** The numbers in a text, wherever they are. */
std::vector<Number> findNumbers(std::string_view text) {
    std::vector<std::string_view> words;
    splitWords(text, words);
    std::vector<Number> numbers;
    for (const std::string_view word : words) {
        appendNumbers(word, numbers);
    }
    return numbers;
}

bool hasVolume(const Cell& cell) {
    const double alpha = cell[3];
    const double beta = cell[4];
    const double gamma = cell[5];
    const double sum = alpha + beta + gamma;
    return *std::min_element(cell.begin(), cell.end()) > 0 && sum < 360 && 2 * std::max({alpha, beta, gamma}) < sum;
}

/** Whether the first of each line's tab-separated labels takes more than `count` values. */
bool hasMoreNamesThan(std::string_view labels, std::size_t count) {
    std::set<std::string_view> names;
    while (!labels.empty() && names.size() <= count) {
        names.insert(labels.substr(0, labels.find('\t')));
        labels.remove_prefix(labels.find('\n') + 1);
    }
    return names.size() > count;
}

}  // namespace

class PqrReader::Parser {
public:
    Parser(ByteSource source, std::size_t maxAtoms) : lines(std::move(source)), atomParser(lines), maxAtoms(maxAtoms) {}

    bool readModel() {
        positions.clear();
        const bool hasEnd = readRecords();
        if (positions.empty()) {
            if (numModels == 0) {
                throw std::invalid_argument("no atoms: there is no ATOM or HETATM record");
            }
            return false;
        }
        if (numModels == 0) {
            checkFirstModel(hasEnd);
        } else if (positions.size() != 3 * atoms.charges.size()) {
            failOnModel("has " + std::to_string(positions.size() / 3) + " atoms, but model 1 has " +
                        std::to_string(atoms.charges.size()));
        } else if (numModels == 1 && !isMarked && std::exchange(secondLabels, {}) != atoms.labels) {
            failOnModel("has other names, residues or chains than model 1");
        }
        hasUnmarkedModels = hasUnmarkedModels || (numModels > 0 && !isMarked);
        numModels++;
        return true;
    }

    void countFirstModel() {
        std::size_t count = 0;
        while (const std::optional<std::string_view> line = lines.next()) {
            std::string_view fields = trim(*line);
            const Record record = takeRecordName(fields);
            if (record == Record::Atom && (count > 0 || !isTitle(fields))) {
                checkRoomAfter(count++);
            } else if (count > 0 && record != Record::Cell && record != Record::Unknown && record != Record::Comment) {
                return;
            }
        }
    }

    std::vector<double> positions;
    std::optional<Cell> cell;
    std::string symmetry;
    PqrAtoms atoms;
    bool hasUnmarkedModels = false;

private:
    /** Read up to the end of a model that has atoms. Return false if the file ended first. */
    bool readRecords() {
        isMarked = std::exchange(nextIsMarked, false);
        adoptLateCell();
        while (const std::optional<std::string_view> line = lines.next()) {
            std::string_view fields = trim(*line);
            const Record record = takeRecordName(fields);
            if (record == Record::Atom) {
                addAtom(*line, fields);
            } else if (record == Record::Cell) {
                readCell(fields);
            } else if (record == Record::Unknown) {
                checkUnknownRecord(fields);
            } else if (record != Record::Comment && !positions.empty()) {
                nextIsMarked = record == Record::Model;
                if (!nextIsMarked) {
                    adoptLateCell();
                }
                return true;
            } else if (record == Record::Model) {
                isMarked = true;
            }
        }
        adoptLateCell();
        return false;
    }

    /** A CRYST1 record after the atoms belongs to them, unless a MODEL record follows it. */
    void adoptLateCell() {
        if (nextCell) {
            cell = *std::exchange(nextCell, std::nullopt);
        }
    }

    void checkRoomAfter(std::size_t numAtoms) const {
        if (numAtoms == maxAtoms) {
            lines.fail("more than the limit of " + std::to_string(maxAtoms) + " atoms in one model");
        }
    }

    void addAtom(std::string_view line, std::string_view fields) {
        const std::size_t index = positions.size() / 3;
        if (index == 0 && isTitle(fields)) {
            return;
        }
        const Atom atom = atomParser.parse(line, fields);
        checkRoomAfter(index);
        positions.insert(positions.end(), atom.position.begin(), atom.position.end());
        if (numModels == 0) {
            atoms.charges.push_back(atom.charge);
            atoms.radii.push_back(atom.radius);
            atomParser.appendLabels(atoms.labels);
            allInPdbColumns = allInPdbColumns && atom.inPdbColumns;
            allLikeOccupancies = allLikeOccupancies && atom.hasTwoDecimals && atom.charge >= 0 && atom.charge <= 1;
        } else if (index < atoms.charges.size() && atom.charge != atoms.charges[index]) {
            failOnModel("gives atom " + std::to_string(index + 1) + " another charge than model 1 does");
        } else if (numModels == 1 && !isMarked) {
            atomParser.appendLabels(secondLabels);
        }
    }

    /** "Atom charges of the dimer", or a row of column names. */
    static bool isTitle(std::string_view fields) {
        fields = trim(fields);
        return !fields.empty() && isLetter(fields[0]) && findNumbers(fields).size() < 3;
    }

    void readCell(std::string_view fields) {
        std::vector<std::string_view> words;
        splitWords(fields, words);
        std::vector<Number> numbers;
        std::size_t next = 0;
        for (; numbers.size() < 6; next++) {
            if (next == words.size() || !appendNumbers(words[next], numbers)) {
                lines.fail("CRYST1 needs three lengths and three angles");
            }
        }
        symmetry = next == words.size() ? "" : fields.substr(words[next].data() - fields.data());
        Cell read{};
        std::transform(numbers.begin(), numbers.begin() + 6, read.begin(), [](const Number& n) { return n.value; });
        const bool isPlaceholder = read[0] == read[1] && read[1] == read[2] && (read[0] == 0 || read[0] == 1);
        if (!isPlaceholder && !hasVolume(read)) {
            lines.fail("no cell has the lengths and angles of this CRYST1 record");
        }
        const std::optional<Cell> found = isPlaceholder ? std::nullopt : std::optional(read);
        if (positions.empty()) {
            cell = found;
        } else {
            nextCell.emplace(found);
        }
    }

    /** Titles and other records are skipped, but never something that may have been an atom. */
    void checkUnknownRecord(std::string_view text) const {
        if (lines.isUnterminated() && !positions.empty() && (startsWith("ATOM", text) || startsWith("HETATM", text))) {
            lines.fail("the file is truncated within an atom");
        }
        const std::vector<Number> numbers = findNumbers(text);
        const auto numDecimal = std::count_if(numbers.begin(), numbers.end(), [](auto& n) { return !n.isWhole; });
        if (numbers.size() >= 7 || numDecimal >= (positions.empty() ? 5 : 3)) {
            lines.fail("looks like an atom, but starts with neither ATOM nor HETATM; start a comment with REMARK");
        }
    }

    void checkFirstModel(bool hasEnd) const {
        if (isMarked && !hasEnd) {
            lines.fail("the file is truncated: model 1 has no ENDMDL");
        }
        // A few cations also have "charges" of 1.00, but they have plausible radii and few names.
        const auto count = static_cast<double>(atoms.charges.size());
        const double largestRadius = *std::max_element(atoms.radii.begin(), atoms.radii.end());
        if (allLikeOccupancies && count > 1 &&
            std::accumulate(atoms.charges.begin(), atoms.charges.end(), 0.0) > count / 2 &&
            (largestRadius > 5 || (largestRadius == 0 && allInPdbColumns) || hasMoreNamesThan(atoms.labels, 3))) {
            throw std::invalid_argument(
                "this is a PDB file: its last columns are occupancies and B-factors, not charges and radii (if they "
                "are charges, write them with more than two decimals)");
        }
    }

    [[noreturn]] void failOnModel(const std::string& cause) const {
        lines.fail("model " + std::to_string(numModels + 1) + " " + cause +
                   (isMarked ? "" : "; if the parts are one structure, remove the END record between them"));
    }

    LineReader lines;
    AtomParser atomParser;
    std::size_t maxAtoms;
    std::size_t numModels = 0;
    /** Whether a MODEL record opened this model, and the next. */
    bool isMarked = false;
    bool nextIsMarked = false;
    std::optional<std::optional<Cell>> nextCell;
    /** Of a second part that may be another chain, and not another frame. */
    std::string secondLabels;
    bool allInPdbColumns = true;
    bool allLikeOccupancies = true;
};

PqrReader::PqrReader(ByteSource source, std::size_t maxAtoms)
    : parser(std::make_unique<Parser>(std::move(source), maxAtoms)) {}

PqrReader::~PqrReader() = default;

void PqrReader::checkSize(ByteSource source, std::size_t maxAtoms) {
    Parser(std::move(source), maxAtoms).countFirstModel();
}

bool PqrReader::readModel() {
    return parser->readModel();
}

const std::vector<double>& PqrReader::positions() const {
    return parser->positions;
}

const std::optional<Cell>& PqrReader::cell() const {
    return parser->cell;
}

const std::string& PqrReader::symmetry() const {
    return parser->symmetry;
}

const PqrAtoms& PqrReader::atoms() const {
    return parser->atoms;
}

bool PqrReader::hasUnmarkedModels() const {
    return parser->hasUnmarkedModels;
}

}  // namespace PotMap
