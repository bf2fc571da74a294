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

/**
 * Horner's rule for a polynomial in the t of axis `Axis` and those after it. Sets its value, and its derivatives by
 * those t, and advances `coefficient`. Loops this short are mispredicted, so the compiler writes them out.
 */
template <int Axis, int Degree>
HWY_INLINE void evaluate(const float*& coefficient, const Lanes* t, Lanes* value, Lanes* slopes) {
    if constexpr (Axis == 3 || Degree == 0) {
        *value = *coefficient++;
    } else {
        evaluate<Axis, Degree - 1>(coefficient, t, value, slopes);
        Lanes last;
        Lanes lastSlopes[3];
        evaluate<Axis + 1, Degree>(coefficient, t, &last, lastSlopes);
        slopes[Axis] = Degree == 1 ? *value : slopes[Axis] * t[Axis] + *value;
        for (int k = Axis + 1; k < 3; k++)
            slopes[k] = Degree == 1 ? lastSlopes[k] : slopes[k] * t[Axis] + lastSlopes[k];
        *value = *value * t[Axis] + last;
    }
}

template <int Degree>
HWY_INLINE void addPolynomial(const Cell& cell, const float* coefficients, const Lanes* u, Reading* sum) {
    const Lanes scales[3] = {signOf(u[0]) * 4.0F, signOf(u[1]) * 4.0F, signOf(u[2]) * 4.0F};
    const Lanes t[3] = {u[0] * scales[0] - 1.0F, u[1] * scales[1] - 1.0F, u[2] * scales[2] - 1.0F};
    Lanes value;
    Lanes slopes[3];
    evaluate<0, Degree>(coefficients, t, &value, slopes);
    sum->potential += value;
    sum->x -= slopes[0] * scales[0] * cell.reciprocal[0];
    sum->y -= slopes[1] * scales[1] * cell.reciprocal[4];
    sum->z -= slopes[2] * scales[2] * cell.reciprocal[8];
}

/** The eight images around the site in a rectangular box, from corner `First` on. Corner 0 is the nearest. */
template <int First>
HWY_INLINE void addCorners(const Cell& cell, const Lanes* d, Reading* sum) {
    // Four corners share each displacement along an axis, so their factors add up first.
    Lanes along[3][2];
    Lanes factors[3][2] = {{0.0F, 0.0F}, {0.0F, 0.0F}, {0.0F, 0.0F}};
    for (int k = 0, diagonal = 0; k < 3; k++, diagonal += 4) {
        along[k][0] = d[k];
        along[k][1] = d[k] - signOf(d[k]) * cell.box[diagonal];
    }
    HWY_UNROLL(8) for (int corner = First; corner < 8; corner++) {
        const int i = corner / 4, j = corner / 2 % 2, k = corner % 2;
        const Lanes image[3] = {along[0][i], along[1][j], along[2][k]};
        const Lanes inverse = inverseRoot(squaredLength(image));
        const Lanes factor = inverse * inverse * inverse;
        sum->potential += inverse;
        factors[0][i] += factor;
        factors[1][j] += factor;
        factors[2][k] += factor;
    }
    for (int side = 0; side < 2; side++) {
        sum->x += factors[0][side] * along[0][side];
        sum->y += factors[1][side] * along[1][side];
        sum->z += factors[2][side] * along[2][side];
    }
}

/** `addTerms(u, d, sum)` adds a unit charge whose displacement is `u` in box vectors and `d` in nm. */
template <class AddTerms>
HWY_INLINE void addSite(const Cell& cell, const Columns& apart, Columns& sums, AddTerms addTerms) {
    for (int i = 0; i < HostProbeKernel::StripLength; i += 2 * Width) {
        const Lanes u[3] = {load(&apart[0][i]), load(&apart[1][i]), load(&apart[2][i])};
        Lanes d[3];
        toCartesian(&cell, u, d);
        const Lanes r2 = squaredLength(d);
        Reading sum{0.0F, 0.0F, 0.0F, 0.0F};
        addTerms(u, d, &sum);
        addTo(&sums[0][i], {markNear(r2.a, sum.potential.a), markNear(r2.b, sum.potential.b)});
        addTo(&sums[1][i], sum.x);
        addTo(&sums[2][i], sum.y);
        addTo(&sums[3][i], sum.z);
    }
}

/** The nearest image, and the others unless `Degree` is 0. */
template <int Degree>
HWY_NOINLINE void addBareSite(const Cell& cell, const float* coefficients, const Columns& apart, Columns& sums) {
    addSite(cell, apart, sums, [&]([[maybe_unused]] const Lanes* u, const Lanes* d, Reading* sum) HWY_ATTR {
        if constexpr (Degree > 0) {
            addPolynomial<Degree>(cell, coefficients, u, sum);
            addCorners<0>(cell, d, sum);
        } else {
            const Lanes inverse = inverseRoot(squaredLength(d));
            addCentral(inverse, inverse * inverse * inverse, d, sum);
        }
    });
}

HWY_NOINLINE void addEwaldSite(const Cell& cell, Truncation cut, const GreenTables& tables, const Columns& apart,
                               Columns& sums) {
    addSite(cell, apart, sums, [&](const Lanes* u, const Lanes* d, Reading* sum) HWY_ATTR {
        if (tables.omitsNearImages) {
            addCorners<1>(cell, d, sum);
            *sum = {0.0F - sum->potential, 0.0F, 0.0F, 0.0F};
        } else {
            addScreened(cell.alpha, d, sum);
        }
        addOuterImages(&cell, cut.images, u, sum);
        addWaves(&cell, &cut, tables.waves.data(), u, sum);
    });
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

bool estimatePairs(const ProbeSample& sample, const LocatedProbe& probe, int first, const GreenTables& tables,
                   const float* charges, HostProbeKernel::Strip& terms) {
    Cell cell{};
    std::copy_n(sample.cell.box, 9, cell.box);
    std::copy_n(sample.cell.reciprocal, 9, cell.reciprocal);
    cell.alpha = static_cast<float>(sample.cell.alpha);
    Truncation cut{};
    std::copy_n(sample.truncation.images, 3, cut.images);
    std::copy_n(sample.truncation.waves, 3, cut.waves);
    cut.isSkewed = sample.truncation.isSkewed;
    constexpr std::array byDegree{addBareSite<4>, addBareSite<5>, addBareSite<6>, addBareSite<7>, addBareSite<8>};
    alignas(64) Columns apart;
    alignas(64) Columns sums{};
    for (int site = 0; site < probe.numSites; site++) {
        for (int k = 0; k < 3; k++)
            separateStrip(probe.sites[site].at[k], sample.coordinates[k].data() + first, cell.alpha > 0,
                          apart[k].data());
        if (const auto& polynomial = tables.polynomial)
            byDegree.at(polynomial->degree - ImagePolynomial::LeastDegree)(cell, polynomial->coefficients.data(), apart,
                                                                           sums);
        else if (cut.images[0] == 0)
            addBareSite<0>(cell, nullptr, apart, sums);
        else
            addEwaldSite(cell, cut, tables, apart, sums);
    }
    return applyCharges(sums, charges, terms);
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
