// From positions to lists of sources. Loops.cpp includes this once for each instruction set.

using Doubles = hn::CappedTag<double, MaxLanes / 2>;
using DoubleVector = hn::Vec<Doubles>;
using DoubleTriple = std::array<DoubleVector, 3>;

static_assert(sizeof(Source) == 4 * sizeof(double), "The loops take a list of sources for rows of four doubles");

[[gnu::always_inline]] inline DoubleTriple loadPositions(const SourceBlock& block, std::size_t i) {
    const Doubles d;
    return {hn::Load(d, &block.position[0][i]), hn::Load(d, &block.position[1][i]), hn::Load(d, &block.position[2][i])};
}

/** The scalar product with three numbers that lie `stride` apart. */
[[gnu::always_inline]] inline DoubleVector project(const DoubleTriple& vector, const double* onto, std::size_t stride) {
    DoubleVector sum = hn::Mul(vector[0], hn::Set(Doubles(), onto[0]));
    for (std::size_t k = 1; k < 3; k++)
        sum = hn::MulAdd(vector[k], hn::Set(Doubles(), onto[k * stride]), sum);
    return sum;
}

[[gnu::always_inline]] inline hn::Mask<Doubles> areWithin(const Region& region, const DoubleTriple& position) {
    const auto along = [&](int k) {
        return hn::And(hn::Ge(position[k], hn::Set(Doubles(), region.low[k])),
                       hn::Le(position[k], hn::Set(Doubles(), region.high[k])));
    };
    return hn::And(along(0), hn::And(along(1), along(2)));
}

inline void moveToGrid(const Frame& frame, SourceBlock& block) {
    const Doubles d;
    for (std::size_t i = 0; i < block.size; i += hn::Lanes(d)) {
        const DoubleTriple position = loadPositions(block, i);
        for (std::size_t k = 0; k < 3; k++)
            hn::Store(hn::Add(project(position, frame.rotation + 3 * k, 1), hn::Set(d, frame.shift[k])), d,
                      &block.position[k][i]);
    }
}

inline void wrapIntoCell(const Frame& frame, SourceBlock& block, Source* inCell) {
    const Doubles d;
    for (std::size_t i = 0; i < block.size; i += hn::Lanes(d)) {
        const DoubleTriple position = loadPositions(block, i);
        DoubleTriple periods;
        for (std::size_t k = 0; k < 3; k++) {
            const DoubleVector unwrapped = project(position, frame.reciprocal + 3 * k, 1);
            const DoubleVector wrapped = hn::Sub(unwrapped, hn::Floor(unwrapped));
            periods[k] = hn::IfThenElseZero(hn::Ge(wrapped, hn::Zero(d)), wrapped);  // The product may overflow.
        }
        hn::StoreInterleaved4(periods[0], periods[1], periods[2], hn::Load(d, &block.charge[i]), d,
                              reinterpret_cast<double*>(inCell + i));
        for (std::size_t k = 0; k < 3; k++)
            hn::Store(project(periods, frame.cell + k, 3), d, &block.position[k][i]);
    }
}

inline std::size_t selectSources(const SourceBlock& block, const Vector3& shift, const Region& region, Source* found) {
    const Doubles d;
    const hn::RebindToSigned<Doubles> integers;
    const Region unshifted{difference(region.low, shift), difference(region.high, shift)};
    std::array<std::int64_t, SourceBlock::Capacity> indices;
    std::size_t count = 0;
    for (std::size_t i = 0; i < block.size; i += hn::Lanes(d)) {
        const auto isInside = hn::RebindMask(integers, areWithin(unshifted, loadPositions(block, i)));
        hn::StoreU(hn::Compress(hn::Iota(integers, i), isInside), integers, &indices[count]);
        count += hn::CountTrue(integers, isInside);
    }
    while (count > 0 && indices[count - 1] >= static_cast<std::int64_t>(block.size))
        count--;
    for (std::size_t i = 0; i < count; i++) {
        for (std::size_t k = 0; k < 3; k++)
            found[i].position[k] = block.position[k][indices[i]] + shift[k];
        found[i].charge = block.charge[indices[i]];
    }
    return count;
}
