#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace PotMap {

inline constexpr std::size_t MaxPqrLineLength = 65536;
inline constexpr std::size_t MaxPqrAtoms = 20'000'000;  ///< in one model

/** Fills a buffer and returns the number of bytes, which is 0 only at the end. */
using ByteSource = std::function<std::size_t(char* buffer, std::size_t capacity)>;

/** The bytes of a file, decompressed if it is gzipped. Throws std::invalid_argument if it cannot be read. */
ByteSource openFile(const std::string& path);

/** The lengths a, b and c in Å, then the angles alpha, beta and gamma in degrees. */
using Cell = std::array<double, 6>;

/** What all models of a file share. */
struct PqrAtoms {
    std::vector<double> charges;  ///< in e
    std::vector<double> radii;    ///< in Å
    /** A line per atom, with tabs between its name, residue name, chain, residue number and insertion code. */
    std::string labels;
};

/**
 * Reads the models of a PQR file one at a time, in constant memory.
 *
 * A file that is truncated or ambiguous throws std::invalid_argument with the line and the cause. The caller, who
 * knows how the user spelt it, adds the file's name.
 */
class PqrReader {
public:
    explicit PqrReader(ByteSource source, std::size_t maxAtoms = MaxPqrAtoms);
    ~PqrReader();

    /** Throw if the first model has too many atoms. Counting them is many times quicker than reading to the limit. */
    static void checkSize(ByteSource source, std::size_t maxAtoms = MaxPqrAtoms);

    /** Read the next model; false after the last. The first call never returns false. */
    bool readModel();

    /** x, y and z of each atom of the model just read, in Å. */
    const std::vector<double>& positions() const;
    /** The latest CRYST1 record, unless it is a placeholder. */
    const std::optional<Cell>& cell() const;
    /** What follows that record's angles: the space group, and the number of molecules in the cell. */
    const std::string& symmetry() const;
    const PqrAtoms& atoms() const;
    /** Whether a later model had no MODEL record, so that it might be a second molecule instead. */
    bool hasUnmarkedModels() const;

private:
    class Parser;
    std::unique_ptr<Parser> parser;
};

}  // namespace PotMap
