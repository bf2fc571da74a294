#pragma once

#include "Backend.h"

namespace PotMap::EP {

constexpr std::uint64_t StreamsPerBatch = 256;

/** Tallies every step of StreamsPerBatch streams, with the best vector instructions that the processor has. */
Tally tallyBatch(const Job& job, std::uint64_t firstStream);

}  // namespace PotMap::EP
