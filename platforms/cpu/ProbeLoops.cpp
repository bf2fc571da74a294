// The Ewald sum of portable/green.h on vectors. Highway compiles this file once for each instruction set.

#include "ProbeLoops.h"

#include <algorithm>
#include <limits>

#include "Targets.h"
#include "potmap/core/portable/erfc.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ProbeLoops.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace PotMap::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/** Nearer than this squared distance, in nm^2, the careful code takes over: rounding would spoil an exclusion. */
constexpr float NearSquared = 0.0025F;

using real = float;
using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;
constexpr int Width = static_cast<int>(hn::MaxLanes(Floats()));

/** Two vectors, so that the processor has two independent chains of work. */
struct Lanes {
    Vector a, b;

    Lanes() = default;
    HWY_INLINE Lanes(Vector a, Vector b) : a(a), b(b) {}
    // NOLINTNEXTLINE(google-explicit-constructor): the portable code mixes reals and Lanes.
    HWY_INLINE Lanes(float value) : a(hn::Set(Floats(), value)), b(a) {}
};

HWY_INLINE Lanes operator+(Lanes x, Lanes y) {
    return {hn::Add(x.a, y.a), hn::Add(x.b, y.b)};
}

HWY_INLINE Lanes operator-(Lanes x, Lanes y) {
    return {hn::Sub(x.a, y.a), hn::Sub(x.b, y.b)};
}

HWY_INLINE Lanes operator*(Lanes x, Lanes y) {
    return {hn::Mul(x.a, y.a), hn::Mul(x.b, y.b)};
}

HWY_INLINE void operator+=(Lanes& x, Lanes y) {
    x = x + y;
}

HWY_INLINE void operator-=(Lanes& x, Lanes y) {
    x = x - y;
}

HWY_INLINE Lanes load(const float* values) {
    return {hn::Load(Floats(), values), hn::Load(Floats(), values + Width)};
}

HWY_INLINE void addTo(float* values, Lanes x) {
    x += load(values);
    hn::Store(x.a, Floats(), values);
    hn::Store(x.b, Floats(), values + Width);
}

HWY_INLINE Lanes signOf(Lanes x) {
    const Vector one = hn::Set(Floats(), 1);
    return {hn::CopySignToAbs(one, x.a), hn::CopySignToAbs(one, x.b)};
}

/** Each of these steps of Newton's method doubles the bits of an estimate, which has at least 8, and 11 on x86. */
constexpr int NewtonSteps = HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128 && HWY_TARGET != HWY_SCALAR ? 1 : 3;

HWY_INLINE Lanes inverseRoot(Lanes x) {
    Lanes y(hn::ApproximateReciprocalSqrt(x.a), hn::ApproximateReciprocalSqrt(x.b));
    for (int step = 0; step < NewtonSteps; step++)
        y += y * 0.5F * (1.0F - x * y * y);
    return y;
}

HWY_INLINE Lanes reciprocal(Lanes x) {
    Lanes y(hn::ApproximateReciprocal(x.a), hn::ApproximateReciprocal(x.b));
    for (int step = 0; step < NewtonSteps; step++)
        y += y * (1.0F - x * y);
    return y;
}

HWY_INLINE Vector timesPowerOfTwo(Vector x, Vector power) {
    const hn::RebindToSigned<Floats> integers;
    return hn::BitCast(Floats(), hn::Add(hn::BitCast(integers, x), hn::ShiftLeft<23>(hn::ConvertTo(integers, power))));
}

/** 2^x for x <= 0. It levels off at 2^-60, well before any product becomes subnormal. */
HWY_INLINE Lanes powerOfTwo(Lanes x) {
    const Vector least = hn::Set(Floats(), -60);
    x = {hn::Max(x.a, least), hn::Max(x.b, least)};
    const Lanes whole(hn::Round(x.a), hn::Round(x.b));
    const Lanes f = x - whole;
    // Taylor's series, (ln 2)^n / n!.
    const Lanes high = ((f * 1.540353e-4F + 1.3333558e-3F) * f + 9.618129e-3F) * f + 5.5504109e-2F;
    const Lanes series = ((high * f + 0.24022651F) * f + 0.69314718F) * f + 1.0F;
    return {timesPowerOfTwo(series.a, whole.a), timesPowerOfTwo(series.b, whole.b)};
}

/** For periods in [-1/2, 1/2]: Taylor's series at half the angle. */
HWY_INLINE void turn(Lanes periods, Lanes* cosine, Lanes* sine) {
    const Lanes x = periods * 3.14159265F;
    const Lanes x2 = x * x;
    Lanes c = 1.0F;
    Lanes s = 1.0F;
    for (int n = 12; n > 0; n -= 2) {
        c = 1.0F - c * (x2 * (1.0F / static_cast<float>(n * (n - 1))));
        s = 1.0F - s * (x2 * (1.0F / static_cast<float>(n * (n + 1))));
    }
    s = s * x;
    *cosine = c * c - s * s;
    *sine = (s + s) * c;
}

HWY_INLINE void screenedCoulomb(Lanes r2, float alpha, Lanes* potential, Lanes* factor) {
    const Lanes inverse = inverseRoot(r2);
    const Lanes gaussian = powerOfTwo(r2 * (-1.44269504F * alpha * alpha));
    const Lanes t = reciprocal(r2 * inverse * (ERFC_SCALE * alpha) + 1.0F);
    *potential = ERFC_SERIES(t) * (gaussian * inverse);
    *factor = (*potential + gaussian * (1.12837917F * alpha)) * (inverse * inverse);
}

#undef PORTABLE
#define PORTABLE HWY_INLINE
#include "potmap/core/portable/green.h"

/** The displacements of a strip along one box vector. Double precision keeps those of near sources exact. */
void separateStrip(double site, const double* sources, bool wraps, float* u) {
    const hn::CappedTag<double, 8> doubles;
    const hn::Rebind<float, decltype(doubles)> floats;
    for (std::size_t i = 0; i < HostProbeKernel::StripLength; i += hn::Lanes(doubles)) {
        const auto apart = hn::Sub(hn::Set(doubles, site), hn::LoadU(doubles, sources + i));
        hn::Store(hn::DemoteTo(floats, wraps ? hn::Sub(apart, hn::Round(apart)) : apart), floats, u + i);
    }
}

HWY_INLINE Vector markNear(Vector r2, Vector potential) {
    return hn::IfThenElse(hn::Lt(r2, hn::Set(Floats(), NearSquared)),
                          hn::Set(Floats(), std::numeric_limits<float>::quiet_NaN()), potential);
}

HWY_INLINE void addStrip(const Cell& cell, const Truncation& cut, const float* waves,
                         const HostProbeKernel::Strip& apart, HostProbeKernel::Strip& terms) {
    for (int i = 0; i < HostProbeKernel::StripLength; i += 2 * Width) {
        const Lanes u[3] = {load(&apart[0][i]), load(&apart[1][i]), load(&apart[2][i])};
        Lanes d[3];
        toCartesian(&cell, u, d);
        const Lanes r2 = squaredLength(d);
        Reading sum{0.0F, 0.0F, 0.0F, 0.0F};
        if (cut.images[0] == 0) {
            const Lanes inverse = inverseRoot(r2);
            addCentral(inverse, inverse * inverse * inverse, d, &sum);
        } else {
            addScreened(cell.alpha, d, &sum);
            addOuterImages(&cell, cut.images, u, &sum);
            addWaves(&cell, &cut, waves, u, &sum);
        }
        addTo(&terms[0][i], {markNear(r2.a, sum.potential.a), markNear(r2.b, sum.potential.b)});
        addTo(&terms[1][i], sum.x);
        addTo(&terms[2][i], sum.y);
        addTo(&terms[3][i], sum.z);
    }
}

void estimatePairs(const ProbeSample& sample, const float* waves, const double* site, int first,
                   HostProbeKernel::Strip& terms) {
    Cell cell{};
    std::copy_n(sample.cell.box, 9, cell.box);
    std::copy_n(sample.cell.reciprocal, 9, cell.reciprocal);
    cell.alpha = static_cast<float>(sample.cell.alpha);
    Truncation cut{};
    std::copy_n(sample.truncation.images, 3, cut.images);
    std::copy_n(sample.truncation.waves, 3, cut.waves);
    cut.isSkewed = sample.truncation.isSkewed;
    alignas(64) HostProbeKernel::Strip apart;
    for (int k = 0; k < 3; k++)
        separateStrip(site[k], sample.coordinates[k].data() + first, cell.alpha > 0, apart[k].data());
    addStrip(cell, cut, waves, apart, terms);
}

}  // namespace
}  // namespace PotMap::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace PotMap {

HWY_EXPORT(estimatePairs);

ProbeLoop chooseProbeLoop() {
    return chooseTarget(HWY_DISPATCH_TABLE(estimatePairs));
}

}  // namespace PotMap
#endif
