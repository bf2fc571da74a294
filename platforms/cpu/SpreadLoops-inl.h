// Spreading, as Spreader describes it. Loops.cpp includes this once for each instruction set.

/** Sources among the nodes of a mesh, one array for each field. */
struct LocatedSources {
    static constexpr std::size_t Capacity = 64;
    /** The three fractions and the charge of each source. */
    std::array<float, 4 * Capacity> values;
    std::array<std::int32_t, Capacity> offsets;
    /** -1 outside the region. */
    std::array<std::int32_t, Capacity> bins;
};

/** Locate as many sources as `located` holds. */
inline void locateSources(const MeshLayout& layout, const MeshLevel::Window& window, const Source* sources,
                          LocatedSources& located) {
    const Doubles d;
    const hn::Rebind<float, Doubles> floats;
    const hn::Rebind<std::int32_t, Doubles> integers;
    Vector3 nodesPerUnit;
    for (int k = 0; k < 3; k++)
        nodesPerUnit[k] = layout.size[k] / window.period[k];
    for (std::size_t i = 0; i < LocatedSources::Capacity; i += hn::Lanes(d)) {
        DoubleTriple position;
        DoubleVector charge;
        hn::LoadInterleaved4(d, reinterpret_cast<const double*>(sources + i), position[0], position[1], position[2],
                             charge);
        DoubleTriple node;
        std::array<hn::Vec<decltype(floats)>, 3> fraction;
        for (int k = 0; k < 3; k++) {
            // The region is within one period of the origin.
            const DoubleVector size = hn::Set(d, layout.size[k]);
            const DoubleVector coordinate = hn::MulAdd(position[k], hn::Set(d, nodesPerUnit[k]), size);
            node[k] = hn::Floor(coordinate);
            fraction[k] = hn::DemoteTo(floats, hn::Sub(coordinate, node[k]));
            for (int turn = 0; turn < 2; turn++)
                node[k] = hn::MaskedSubOr(node[k], hn::Ge(node[k], size), node[k], size);
        }
        const DoubleVector strip = hn::Floor(hn::Mul(node[1], hn::Set(d, 1.0 / RowsPerStrip)));
        const DoubleVector row = hn::NegMulAdd(strip, hn::Set(d, RowsPerStrip), node[1]);
        const DoubleVector offset = hn::MulAdd(row, hn::Set(d, static_cast<double>(layout.rowLength)), node[0]);
        const DoubleVector bin = hn::MulAdd(strip, hn::Set(d, layout.size[2]), node[2]);
        hn::StoreInterleaved4(fraction[0], fraction[1], fraction[2], hn::DemoteTo(floats, charge), floats,
                              &located.values[4 * i]);
        hn::StoreU(hn::DemoteTo(integers, offset), integers, &located.offsets[i]);
        hn::StoreU(hn::DemoteTo(integers, hn::IfThenElse(areWithin(window.region, position), bin, hn::Set(d, -1))),
                   integers, &located.bins[i]);
    }
}

inline void binSources(const MeshLayout& layout, const MeshLevel::Window& window, const std::vector<Source>& sources,
                       std::vector<MeshSource>* bins) {
    std::array<Source, LocatedSources::Capacity> padded{};
    for (std::size_t first = 0; first < sources.size(); first += padded.size()) {
        const std::size_t count = std::min(padded.size(), sources.size() - first);
        if (count < padded.size())
            std::copy_n(&sources[first], count, padded.begin());
        LocatedSources located;
        locateSources(layout, window, count < padded.size() ? padded.data() : &sources[first], located);
        for (std::size_t i = 0; i < count; i++) {
            if (located.bins[i] < 0)
                continue;
            const float* values = &located.values[4 * i];
            MeshSource& source = bins[located.bins[i]].emplace_back();
            source = {{values[0], values[1], values[2]}, values[3], located.offsets[i]};
            hwy::Prefetch(&source + 4);  // A bin's turn comes too seldom for the processor to see the pattern.
        }
    }
}

/** Weighing this many sources ahead keeps that long chain of operations out of the loop that adds them. */
constexpr std::size_t WeighedAtOnce = 16;

inline void spread(const MeshLayout& layout, const MeshSource* sources, std::size_t count, const RingPlanes& ring,
                   int first, int end) {
    withOrder(layout.order, [&](auto order) {
        constexpr int Order = decltype(order)::value;
        using Weigher = Spline<Order>;
        using Weights = std::array<typename Weigher::Weights, 3>;
        const Weigher spline(layout);
        const typename Weigher::Tag d;
        // Copies, which the stores to the ring cannot change.
        const std::size_t rowLength = layout.rowLength;
        const RingPlanes planes = ring;
        const int firstZ = first;
        const int endZ = end;

        const auto add = [&](const MeshSource& source, const Weights& weights) __attribute__((always_inline)) {
            for (std::size_t x = 0; x < Order; x += hn::Lanes(d)) {
                const std::size_t offset = source.offset + x;
                const auto alongX = hn::Mul(hn::Load(d, &weights[0][x]), hn::Set(d, source.charge));
                std::array<hn::Vec<decltype(d)>, Order> rows;
                for (int y = 0; y < Order; y++)
                    rows[y] = hn::Mul(alongX, hn::Set(d, weights[1][y]));
                for (int z = firstZ; z < endZ; z++) {
                    const auto alongZ = hn::Set(d, weights[2][z]);
                    float* nodes = planes[z] + offset;
                    for (int y = 0; y < Order; y++, nodes += rowLength)
                        hn::StoreU(hn::MulAdd(rows[y], alongZ, hn::LoadU(d, nodes)), d, nodes);
                }
            }
        };
        for (std::size_t done = 0; done < count; done += WeighedAtOnce) {
            const std::size_t size = std::min(WeighedAtOnce, count - done);
            std::array<Weights, WeighedAtOnce> weights;
            for (std::size_t i = 0; i < size; i++)
                for (int axis = 0; axis < 3; axis++)
                    spline.weigh(sources[done + i].fraction[axis], weights[i][axis]);
            for (std::size_t i = 0; i < size; i++)
                add(sources[done + i], weights[i]);
        }
    });
}

inline void addToTargets(float* values, std::size_t count, const std::vector<SpreadTarget>& targets, std::size_t offset,
                         std::size_t ahead) {
    const Floats d;
    for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
        const FloatVector charge = hn::Load(d, values + i);
        // A few sources then fetch no more of the targets than they reach.
        if (hn::AllTrue(d, hn::Eq(charge, hn::Zero(d))))
            continue;
        hn::Store(hn::Zero(d), d, values + i);
        for (const SpreadTarget& target : targets) {
            float* const sums = target.values + offset + i;
            hwy::Prefetch(sums + ahead);
            hn::Store(hn::MulAdd(charge, hn::Set(d, target.factor), hn::Load(d, sums)), d, sums);
        }
    }
}
