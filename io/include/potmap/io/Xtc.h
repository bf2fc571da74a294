#pragma once

#include <cstddef>
#include <string_view>

namespace PotMap {

/**
 * Decode the frame of an XTC file with which `bytes` starts, to the same numbers as GROMACS does. `box` takes three
 * vectors and `positions` x, y and z of each atom, in nm. Throws std::invalid_argument if the frame is damaged or has
 * another number of atoms.
 */
void decodeXtcFrame(std::string_view bytes, std::size_t numAtoms, double* box, double* positions);

}  // namespace PotMap
