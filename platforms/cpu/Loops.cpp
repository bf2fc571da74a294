// Highway compiles this file once for each instruction set. Its macros stay in here.

#include "Loops.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>

#include "openmm/OpenMMException.h"

// These add nothing that the loops use to the sets below them.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Loops.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace PotMap::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, MaxLanes>;
using FloatVector = hn::Vec<Floats>;

/** Whether the estimate of a reciprocal square root has the 11 bits that one step of Newton's method needs. */
constexpr bool HasGoodRootEstimate = HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128 && HWY_TARGET != HWY_SCALAR;

/** Call a generic function with a spline order as a constant. */
template <class Function>
void withOrder(int order, const Function& function) {
    if (order == 4)
        function(std::integral_constant<int, 4>());
    else if (order == 6)
        function(std::integral_constant<int, 6>());
    else
        function(std::integral_constant<int, MAX_SPLINE_ORDER>());
}

#include "PairTerms-inl.h"

#include "MeshLoops-inl.h"
#include "PairLoops-inl.h"
#include "RemainderLoops-inl.h"

void listLoops(Loops& loops) {
    loops = {addPairs, storePatch, addRemainders, spread, drain, scaleModes, interpolateRow, interpolateSheet};
}

}  // namespace
}  // namespace PotMap::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace PotMap {
namespace {

HWY_EXPORT(listLoops);

std::int64_t allowedTargets() {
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

}  // namespace

Loops chooseLoops() {
    // Highway's own choice is left alone, since other libraries in the process share it.
    hwy::ChosenTarget chosen;
    chosen.Update(allowedTargets());
    const auto& table = HWY_DISPATCH_TABLE(listLoops);
    Loops loops{};
    table[std::size(table) > 1 ? chosen.GetIndex() : 0](loops);
    return loops;
}

}  // namespace PotMap
#endif
