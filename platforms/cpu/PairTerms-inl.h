// A PairFunction for a vector of squared distances. Loops.cpp includes this once for each instruction set.

template <class Vector>
[[gnu::always_inline]] inline Vector estimateInverseRoot(Vector s) {
    const hn::DFromV<Vector> d;
    const Vector y = hn::ApproximateReciprocalSqrt(s);
    if constexpr (HasGoodRootEstimate)
        return y;
    return hn::Mul(y, hn::NegMulAdd(hn::Mul(s, y), hn::Mul(y, hn::Set(d, 0.5F)), hn::Set(d, 1.5F)));
}

/** The whole potential of a source that is far enough to be a plain point charge. Nearly all pairs are such. */
struct FarTerm {
    [[gnu::always_inline]] FloatVector operator()(FloatVector s, FloatVector charge, FloatVector sum) const {
        // Newton's 2/r is y (3 - s y^2). Its product s y also gives y (1 - s) by a subtraction, which many processors
        // do beside the multiplications.
        const FloatVector y = estimateInverseRoot(s);
        const FloatVector r = hn::Mul(s, y);
        const FloatVector tapered = hn::Mul(hn::Sub(y, r), hn::NegMulAdd(s, charge, charge));
        return hn::MulAdd(tapered, hn::NegMulAdd(r, y, hn::Set(Floats(), 3)), sum);
    }
};

template <int Degree, class Vector>
[[gnu::always_inline]] inline Vector evaluatePolynomial(const float* coefficients, Vector x) {
    const hn::DFromV<Vector> d;
    Vector sum = hn::Set(d, coefficients[0]);
#pragma GCC unroll 16
    for (int i = 1; i <= Degree; i++)
        sum = hn::MulAdd(sum, x, hn::Set(d, coefficients[i]));
    return sum;
}

/** A PairFunction in full. */
template <bool IsSmeared, int Degree>
struct NearTerm {
    const PairFunction& function;

    template <class Vector>
    [[gnu::always_inline]] Vector value(Vector s) const {
        const hn::DFromV<Vector> d;
        const Vector one = hn::Set(d, 1);
        Vector soft = s;
        if constexpr (IsSmeared) {
            const Vector t = hn::Min(hn::MulSub(s, hn::Set(d, function.softeningScale), one), one);
            soft = hn::Add(s, evaluatePolynomial<SofteningDegree>(function.softening.data(), t));
        }
        soft = hn::Max(soft, hn::Set(d, function.core2));
        const Vector y = estimateInverseRoot(soft);
        const Vector taper = hn::NegMulAdd(s, hn::Set(d, function.taper), one);
        const Vector tapered = hn::Mul(hn::Mul(taper, taper), y);
        const Vector newton = hn::NegMulAdd(hn::Mul(soft, y), y, hn::Set(d, 3));
        const Vector smooth = evaluatePolynomial<Degree>(function.polynomial.data(), hn::Sub(hn::Set(d, 0.5F), s));
        const Vector value = hn::MulSub(tapered, newton, smooth);
        if constexpr (IsSmeared)
            return value;
        return hn::IfThenElse(hn::Ge(s, hn::Set(d, function.coincident2)), value,
                              hn::Sub(hn::Set(d, function.atSource), smooth));
    }

    [[gnu::always_inline]] FloatVector operator()(FloatVector s, FloatVector charge, FloatVector sum) const {
        return hn::MulAdd(value(s), charge, sum);
    }
};

/** The PairFunction of a density. */
struct DensityTerm {
    const PairFunction& function;

    template <class Vector>
    [[gnu::always_inline]] Vector value(Vector s) const {
        Vector power = evaluatePolynomial<MAX_SPLINE_ORDER>(function.polynomial.data(), s);
        for (int i = 0; i < 3; i++)
            power = hn::Mul(power, power);
        return hn::IfThenElseZero(hn::Lt(s, hn::Set(hn::DFromV<Vector>(), 1)), power);
    }
};
