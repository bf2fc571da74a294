#pragma once

// The checkpoint format, which docs/file-formats.md describes.

#include <cstdint>
#include <iosfwd>

#include "potmap/core/Average.h"
#include "potmap/core/Settings.h"

namespace PotMap {

struct Checkpoint {
    Description settings;
    std::int64_t step = 0;
    Average average;
};

void writeCheckpoint(std::ostream& stream, const Description& settings, std::int64_t step, const Average& average);

/** Throws if the data is no checkpoint, or is truncated, corrupted or newer than this code. */
Checkpoint readCheckpoint(std::istream& stream);

}  // namespace PotMap
