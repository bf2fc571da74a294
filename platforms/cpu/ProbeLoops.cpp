// The Ewald sum of portable/green.h on vectors. Highway compiles this file once for each instruction set.

#include "ProbeLoops.h"

#include <algorithm>
#include <array>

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

/** Nearer than this squared distance, in nm^2, the careful code decides whether a source coincides with a site. */
constexpr float NearSquared = 4 * COINCIDENT_DISTANCE_SQUARED;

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
    float inverseFactorial = 1.0F / 479001600;
    Lanes c = inverseFactorial;
    Lanes s = inverseFactorial / 13;
    for (int n = 12; n > 0; n -= 2) {
        s = inverseFactorial * static_cast<float>(n) - s * x2;
        inverseFactorial *= static_cast<float>(n * (n - 1));
        c = inverseFactorial - c * x2;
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

/** Per source of a strip: the displacement along each box vector; or the potential and field of a unit charge. */
using Columns = std::array<std::array<float, HostProbeKernel::StripLength>, 4>;

HWY_INLINE Vector markNear(Vector r2, Vector potential) {
    return hn::IfThenElse(hn::Lt(r2, hn::Set(Floats(), NearSquared)), hn::NaN(Floats()), potential);
}

/** `RowLength` is the number of waves along the third box vector, or 0 if the compiler is not to know it. */
template <int RowLength>
HWY_NOINLINE void addSite(const Cell& cell, Truncation cut, const float* waves, const Columns& apart, Columns& sums) {
    if constexpr (RowLength > 0)
        cut.waves[2] = RowLength;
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
        addTo(&sums[0][i], {markNear(r2.a, sum.potential.a), markNear(r2.b, sum.potential.b)});
        addTo(&sums[1][i], sum.x);
        addTo(&sums[2][i], sum.y);
        addTo(&sums[3][i], sum.z);
    }
}

/** Returns whether a potential is NaN. */
bool applyCharges(const Columns& sums, const float* charges, HostProbeKernel::Strip& terms) {
    const Floats floats;
    Vector all = hn::Zero(floats);
    for (int i = 0; i < HostProbeKernel::StripLength; i += Width) {
        const Vector charge = hn::LoadU(floats, charges + i);
        const Vector potential = hn::Load(floats, &sums[0][i]);
        all = hn::Add(all, potential);
        hn::StoreInterleaved4(hn::Mul(charge, potential), hn::Mul(charge, hn::Load(floats, &sums[1][i])),
                              hn::Mul(charge, hn::Load(floats, &sums[2][i])),
                              hn::Mul(charge, hn::Load(floats, &sums[3][i])), floats, terms[i].data());
    }
    return !hn::AllFalse(floats, hn::IsNaN(all));
}

bool estimatePairs(const ProbeSample& sample, const LocatedProbe& probe, int first, const float* waves,
                   const float* charges, HostProbeKernel::Strip& terms) {
    Cell cell{};
    std::copy_n(sample.cell.box, 9, cell.box);
    std::copy_n(sample.cell.reciprocal, 9, cell.reciprocal);
    cell.alpha = static_cast<float>(sample.cell.alpha);
    Truncation cut{};
    std::copy_n(sample.truncation.images, 3, cut.images);
    std::copy_n(sample.truncation.waves, 3, cut.waves);
    cut.isSkewed = sample.truncation.isSkewed;
    // Most boxes have one of these lengths at the usual tolerances.
    const auto add = cut.waves[2] == 4 ? addSite<4> : cut.waves[2] == 5 ? addSite<5> : addSite<0>;
    alignas(64) Columns apart;
    alignas(64) Columns sums{};
    for (int site = 0; site < probe.numSites; site++) {
        for (int k = 0; k < 3; k++)
            separateStrip(probe.sites[site].at[k], sample.coordinates[k].data() + first, cell.alpha > 0,
                          apart[k].data());
        add(cell, cut, waves, apart, sums);
    }
    return applyCharges(sums, charges + first, terms);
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
