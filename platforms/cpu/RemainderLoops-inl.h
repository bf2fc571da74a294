// The remainder of Mesh, source by source. Loops.cpp includes this once for each instruction set.

/** A piece of a row along z. The usual remainder is no wider than this. */
using RowFloats = hn::CappedTag<float, 8>;
using RowVector = hn::Vec<RowFloats>;

/** The widest vectors hold pieces of two rows. */
constexpr std::size_t RowsPerVector = HWY_HAVE_SCALABLE ? 1 : hn::MaxLanes(Floats()) / hn::MaxLanes(RowFloats());
using RowsFloats = hn::CappedTag<float, RowsPerVector * hn::MaxLanes(RowFloats())>;
using RowsVector = hn::Vec<RowsFloats>;

/** A source among the points of a grid, in the units of a PairFunction. */
struct RemainderSource {
    /** The points to add to. */
    Index3 first, end;
    /** Distances are measured by way of the nearest point, so that a float keeps the digits of a short one. */
    Index3 nearest;
    std::array<float, 3> toNearest;
    float charge;
};

struct RemainderTarget {
    double* sums;
    Index3 size;
    std::array<float, 3> spacing;
};

/** The rows that a source reaches. Listing them first leaves the costly loop only one branch to mispredict. */
struct RowList {
    static constexpr std::size_t Capacity = 128;
    /** The squared distance from the source. */
    std::array<float, Capacity + MaxLanes> distances;
    /** Where the row begins in the grid. */
    std::array<std::int32_t, Capacity + MaxLanes> starts;
};

/** A charge times the function, for a point charge that touches no grid point. Nearly all sources are such. */
template <int Degree>
class PlainTerm {
public:
    PlainTerm(const PairFunction& function, float charge)
        : taper{charge * function.taper * function.taper, -2 * charge * function.taper, charge} {
        for (int i = 0; i <= Degree; i++)
            polynomial[i] = charge * function.polynomial[i];
    }

    [[gnu::always_inline]] RowsVector operator()(RowsVector s) const {
        const RowsFloats d;
        const RowsVector y = estimateInverseRoot(s);
        const RowsVector tapered = hn::Mul(evaluatePolynomial<2>(taper.data(), s), y);
        const RowsVector smooth = evaluatePolynomial<Degree>(polynomial.data(), hn::Sub(hn::Set(d, 0.5F), s));
        return hn::MulSub(tapered, hn::NegMulAdd(hn::Mul(s, y), y, hn::Set(d, 3)), smooth);
    }

private:
    /** The charge times (1 - taper s)^2, multiplied out. */
    std::array<float, 3> taper;
    std::array<float, Degree + 1> polynomial;
};

/** The second piece is dropped if a vector holds only one. */
template <class Piece>
[[gnu::always_inline]] inline RowsVector joinRows(Piece first, Piece second) {
    if constexpr (RowsPerVector == 2)
        return hn::Combine(RowsFloats(), second, first);
    else
        return first;
}

/** Add the term to the listed rows. `sums` is at the pieces' first z, and each row has `numPoints` from there on. */
template <class Term>
[[gnu::always_inline]] inline void addToList(const Term& term, RowList& rows, std::size_t numRows, RowVector alongZ,
                                             std::size_t numPoints, double* sums) {
    const RowsFloats d;
    const RowFloats piece;
    const hn::Repartition<double, RowsFloats> wide;
    const auto add = [&](auto half, double* to) { hn::StoreU(hn::Add(hn::LoadU(wide, to), half), wide, to); };
    const auto valuesFrom = [&](std::size_t i) {
        const RowsVector inPlane = joinRows(hn::Set(piece, rows.distances[i]), hn::Set(piece, rows.distances[i + 1]));
        return term(hn::Min(hn::Add(joinRows(alongZ, alongZ), inPlane), hn::Set(d, 1)));
    };
    rows.distances[numRows] = 1;
    if (numPoints < hn::Lanes(piece)) {
        for (std::size_t i = 0; i < numRows; i++) {
            std::array<float, MaxLanes> values;
            hn::StoreU(valuesFrom(i), d, values.data());
            for (std::size_t z = 0; z < numPoints; z++)
                sums[rows.starts[i] + z] += values[z];
        }
        return;
    }
    for (std::size_t i = 0; i < numRows; i += RowsPerVector) {
        const RowsVector values = valuesFrom(i);
        double* const row = sums + rows.starts[i];
        add(hn::PromoteLowerTo(wide, values), row);
        if (RowsPerVector == 1)
            add(hn::PromoteUpperTo(wide, values), row + hn::Lanes(wide));
        else if (i + 1 < numRows)
            add(hn::PromoteUpperTo(wide, values), sums + rows.starts[i + 1]);
    }
}

/** Add one source at one vector of points, from `z` on, in every row that it reaches there. */
template <class Term>
[[gnu::always_inline]] inline void addToRows(const Term term, const RemainderSource& source, int z,
                                             const RemainderTarget& target) {
    const RowFloats d;
    const hn::RebindToSigned<RowFloats> integers;
    const auto lanes = static_cast<int>(hn::Lanes(d));
    const RowVector one = hn::Set(d, 1);
    const auto squaredDistance = [&](int axis, RowVector fromNearest) {
        const RowVector distance =
            hn::MulAdd(fromNearest, hn::Set(d, target.spacing[axis]), hn::Set(d, source.toNearest[axis]));
        return hn::Mul(distance, distance);
    };
    const auto ofPoints = [&](int axis, int first) {
        return squaredDistance(axis, hn::Iota(d, first - source.nearest[axis]));
    };
    const auto ofPoint = [&](int axis, int point) {
        return squaredDistance(axis, hn::Set(d, static_cast<float>(point - source.nearest[axis])));
    };

    RowList rows;
    std::size_t numRows = 0;
    const auto flush = [&] {
        addToList(term, rows, numRows, ofPoints(2, z), target.size[2] - z, target.sums + z);
        numRows = 0;
    };

    const RowVector limit = hn::Sub(one, ofPoint(2, std::clamp(source.nearest[2], z, z + lanes - 1)));
    const int strideX = target.size[1] * target.size[2];
    for (int y = source.first[1]; y < source.end[1]; y += lanes) {
        const RowVector alongY = hn::IfThenElse(hn::FirstN(d, source.end[1] - y), ofPoints(1, y), one);
        const auto inPlane = hn::Mul(hn::Iota(integers, y), hn::Set(integers, target.size[2]));
        for (int x = source.first[0]; x < source.end[0]; x++) {
            const RowVector s = hn::Add(alongY, ofPoint(0, x));
            const auto isReached = hn::Lt(s, limit);
            const auto starts = hn::Add(inPlane, hn::Set(integers, x * strideX));
            hn::StoreU(hn::Compress(s, isReached), d, &rows.distances[numRows]);
            hn::StoreU(hn::Compress(starts, hn::RebindMask(integers, isReached)), integers, &rows.starts[numRows]);
            numRows += hn::CountTrue(d, isReached);
            if (numRows >= RowList::Capacity)
                flush();
        }
    }
    flush();
}

template <int Degree>
void addRemainder(const PairFunction& function, const RemainderSource& source, const RemainderTarget& target) {
    const auto add = [&](const auto& term) {
        for (int z = source.first[2]; z < source.end[2]; z += static_cast<int>(hn::Lanes(RowFloats())))
            addToRows(term, source, z, target);
    };
    const auto charged = [&](auto term) {
        return [term, &source](RowsVector s) { return hn::Mul(term.value(s), hn::Set(RowsFloats(), source.charge)); };
    };
    const auto [x, y, z] = source.toNearest;
    if (Degree == MAX_SPLINE_ORDER && function.isDensity)
        add(charged(DensityTerm{function}));
    else if (function.isSmeared)
        add(charged(NearTerm<true, Degree>{function}));
    else if (x * x + y * y + z * z < 2 * function.coincident2)
        add(charged(NearTerm<false, Degree>{function}));
    else
        add(PlainTerm<Degree>(function, source.charge));
}

inline void addRemainders(const PairFunction& function, double radius, const Source* sources, std::size_t count,
                          const Slab& slab) {
    const Grid& grid = slab.grid;
    const double scale = 1 / radius;
    RemainderTarget target{slab.sums, grid.size, {}};
    // One array for each field, so that the compiler vectorises the loop that fills them.
    std::array<std::array<int, MaxRemainderSources>, 3> first, end, nearest;
    std::array<std::array<float, MaxRemainderSources>, 3> toNearest;
    for (int k = 0; k < 3; k++) {
        const double spacing = grid.spacing[k];
        const double pointsPerNm = 1 / spacing;
        const double low = k == 0 ? slab.first : 0;
        const double high = k == 0 ? slab.end : grid.size[k];
        const double last = grid.size[k] - 1;
        target.spacing[k] = static_cast<float>(spacing * scale);
        for (std::size_t i = 0; i < count; i++) {
            const double position = sources[i].position[k];
            first[k][i] = static_cast<int>(std::min(std::max((position - radius) * pointsPerNm + 1, low), high));
            end[k][i] = static_cast<int>(std::min(std::max((position + radius) * pointsPerNm + 1, low), high));
            nearest[k][i] = static_cast<int>(std::min(std::max(position * pointsPerNm + 0.5, 0.0), last));
            toNearest[k][i] = static_cast<float>((nearest[k][i] * spacing - position) * scale);
        }
    }
    withOrder(function.degree, [&](auto degree) {
        for (std::size_t i = 0; i < count; i++) {
            const auto at = [i](const auto& field) { return std::array{field[0][i], field[1][i], field[2][i]}; };
            const auto charge = static_cast<float>(sources[i].charge * scale / 2);
            addRemainder<decltype(degree)::value>(function, {at(first), at(end), at(nearest), at(toNearest), charge},
                                                  target);
        }
    });
}
