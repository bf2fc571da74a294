#pragma once

// The instruction sets that the loops are compiled for, and the choice among them. Include this before Highway.

// The first five add nothing that the loops use to the sets below them. Scalable vectors cannot be members of a class.
#define HWY_DISABLED_TARGETS \
    (HWY_SSSE3 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE | HWY_RVV)

#include <hwy/targets.h>

#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <string>

#include "openmm/OpenMMException.h"

namespace PotMap {

inline std::int64_t allowedTargets() {
    const char* wanted = std::getenv("POTMAP_CPU_INSTRUCTIONS");
    if (wanted == nullptr || *wanted == '\0')
        return hwy::SupportedTargets();
    std::string names;
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
        const std::string name = hwy::TargetName(target);
        if (name == wanted)
            return target;
        names += (names.empty() ? "" : ", ") + name;
    }
    throw OpenMM::OpenMMException("POTMAP_CPU_INSTRUCTIONS is " + std::string(wanted) + ", but this processor runs " +
                                  names + "; name one of those, or unset it");
}

/** The entry of a dispatch table for the best allowed instruction set. */
template <class Table>
auto chooseTarget(const Table& table) {
    // Highway's own choice is left alone, since other libraries in the process share it.
    hwy::ChosenTarget chosen;
    chosen.Update(allowedTargets());
    return table[std::size(table) > 1 ? chosen.GetIndex() : 0];
}

}  // namespace PotMap
