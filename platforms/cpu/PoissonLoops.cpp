// Highway compiles this file once for each instruction set. Its macros stay in here.

#include "PoissonLoops.h"

#include <algorithm>

#include "Targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "PoissonLoops.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace PotMap::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;
using Words = hn::RebindToUnsigned<Floats>;
constexpr Floats floats;
constexpr Words words;
constexpr int NumLanes = static_cast<int>(hn::MaxLanes(floats));

HWY_INLINE Vector all(float value) {
    return hn::Set(floats, value);
}

HWY_INLINE Vector load(const float* values) {
    return hn::LoadU(floats, values);
}

HWY_INLINE void store(Vector value, float* values) {
    hn::StoreU(value, floats, values);
}

#include "StencilLoops-inl.h"
#include "SurfaceLoops-inl.h"

double stepPlane(const PlaneTask& task, const Poisson::Core& core) {
    if (task.step.operation != MAKE_MEDIA)
        return solvePlane(task);
    makeMedia(task, core);
    return 0;
}

void listPoissonLoops(PoissonLoops& loops) {
    loops = {stepPlane, findExposed, markCube};
}

}  // namespace
}  // namespace PotMap::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace PotMap {
namespace {

HWY_EXPORT(listPoissonLoops);

}  // namespace

PoissonLoops choosePoissonLoops() {
    PoissonLoops loops{};
    chooseTarget(HWY_DISPATCH_TABLE(listPoissonLoops))(loops);
    return loops;
}

}  // namespace PotMap
#endif
