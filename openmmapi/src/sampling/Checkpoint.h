#pragma once

// The checkpoint format of every sampling Force, which docs/storage.md describes.

#include <cstdint>
#include <iosfwd>

#include "potmap/core/Record.h"
#include "potmap/core/settings/SamplingSettings.h"

namespace PotMap {

struct Checkpoint {
    Description settings;
    std::int64_t step = 0;
    Record state;
};

void writeCheckpoint(std::ostream& stream, const Checkpoint& checkpoint);

/** Throws std::invalid_argument if the data is no checkpoint, or is truncated, corrupted or newer than this code. */
Checkpoint readCheckpoint(std::istream& stream);

}  // namespace PotMap
