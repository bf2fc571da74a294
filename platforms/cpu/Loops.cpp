// Highway compiles this file once for each instruction set. Its macros stay in here.

#include "Loops.h"

#include <algorithm>
#include <cmath>

#include "Targets.h"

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

#include "ListLoops-inl.h"
#include "MeshLoops-inl.h"
#include "PairLoops-inl.h"
#include "RemainderLoops-inl.h"
#include "SpreadLoops-inl.h"

void listLoops(Loops& loops) {
    loops = {addPairs,   storePatch, moveToGrid,   wrapIntoCell, selectSources,  addRemainders,
             binSources, spread,     addToTargets, scaleModes,   interpolateRow, interpolateSheet};
}

}  // namespace
}  // namespace PotMap::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace PotMap {
namespace {

HWY_EXPORT(listLoops);

}  // namespace

Loops chooseLoops() {
    Loops loops{};
    chooseTarget(HWY_DISPATCH_TABLE(listLoops))(loops);
    return loops;
}

}  // namespace PotMap
#endif
