// A libFuzzer target for the PQR reader; scripts/fuzz builds and runs it.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "TextSource.h"
#include "potmap/io/PqrReader.h"

namespace {

bool isFinite(const std::vector<double>& values) {
    return std::all_of(values.begin(), values.end(), [](double value) { return std::isfinite(value); });
}

bool isConsistent(const PotMap::PqrReader& reader) {
    const PotMap::PqrAtoms& atoms = reader.atoms();
    const std::size_t count = atoms.charges.size();
    const auto numberOf = [&atoms](char c) -> std::size_t {
        return std::count(atoms.labels.begin(), atoms.labels.end(), c);
    };
    return count > 0 && reader.positions().size() == 3 * count && atoms.radii.size() == count &&
           numberOf('\n') == count && numberOf('\t') == 4 * count && isFinite(reader.positions()) &&
           isFinite(atoms.charges) && isFinite(atoms.radii);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try {
        PotMap::PqrReader reader(textSource({reinterpret_cast<const char*>(data), size}));
        while (reader.readModel()) {
            if (!isConsistent(reader)) {
                std::abort();
            }
        }
    } catch (const std::invalid_argument&) {
        return 0;  // A refusal is a right answer; any other exception is a fault.
    }
    return 0;
}
