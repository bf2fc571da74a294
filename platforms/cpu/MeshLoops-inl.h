// Splines, the influence function and interpolation. Loops.cpp includes this once for each instruction set.

using Integers = hn::RebindToSigned<Floats>;

/** The nodes along x that a loop covers: the order, rounded up to whole vectors. The extra ones weigh nothing. */
constexpr int widthOf(int order) {
    return order <= 4 ? 4 : MAX_SPLINE_ORDER;
}

/** The spline weights of all nodes for one point. */
template <int Order>
class Spline {
public:
    static constexpr int Width = widthOf(Order);
    using Tag = hn::CappedTag<float, Width>;
    struct alignas(Width * sizeof(float)) Weights : std::array<float, Width> {};

    explicit Spline(const MeshLayout& layout) {
        for (int power = 0; power < Order; power++)
            std::copy_n(layout.spline[power].begin(), Width, coefficients[power].begin());
    }

    [[gnu::always_inline]] void weigh(float fraction, Weights& weights) const {
        const Tag d;
        for (std::size_t i = 0; i < Width; i += hn::Lanes(d)) {
            auto sum = hn::Load(d, &coefficients[Order - 1][i]);
            for (int power = Order - 2; power >= 0; power--)
                sum = hn::MulAdd(sum, hn::Set(d, fraction), hn::Load(d, &coefficients[power][i]));
            hn::Store(sum, d, &weights[i]);
        }
    }

    /** The first node and the weights for a position in periods. */
    [[gnu::always_inline]] int locate(int size, double periods, Weights& weights) const {
        const double coordinate = (periods - std::floor(periods)) * size;
        const int node = static_cast<int>(coordinate);
        weigh(static_cast<float>(coordinate - node), weights);
        return node < size ? node : 0;
    }

    /** The weight of one node for many points. */
    [[gnu::always_inline]] FloatVector weightOf(int node, FloatVector fraction) const {
        FloatVector sum = hn::Set(Floats(), coefficients[Order - 1][node]);
        for (int power = Order - 2; power >= 0; power--)
            sum = hn::MulAdd(sum, fraction, hn::Set(Floats(), coefficients[power][node]));
        return sum;
    }

private:
    std::array<Weights, Order> coefficients;
};

/** The offsets of `Order` successive rows or planes, of which there are `size` in a period. */
template <int Order>
[[gnu::always_inline]] inline std::array<std::size_t, Order> wrappedOffsets(int first, int size, std::size_t stride) {
    std::array<std::size_t, Order> offsets;
    for (int i = 0; i < Order; i++)
        offsets[i] = stride * (first + i < size ? first + i : first + i - size);
    return offsets;
}

inline void scaleModes(const ModeRow& row, float* modes) {
    const Floats d;
    const FloatVector one = hn::Set(d, 1);
    for (int i = 0; i < row.count; i += static_cast<int>(hn::Lanes(d))) {
        FloatVector k2 = hn::Zero(d);
        for (int axis = 0; axis < 3; axis++) {
            const FloatVector k = hn::MulAdd(hn::Iota(d, i), hn::Set(d, row.step[axis]), hn::Set(d, row.first[axis]));
            k2 = hn::MulAdd(k, k, k2);
        }
        // As RadialSpectrum does it.
        const FloatVector position = hn::Sqrt(k2);
        const auto inTable = hn::Lt(position, hn::Set(d, static_cast<float>(row.numSteps)));
        FloatVector factor = hn::Zero(d);
        if (!hn::AllFalse(d, inTable)) {
            const auto entry = hn::ConvertTo(Integers(), hn::IfThenElseZero(inTable, position));
            const FloatVector t = hn::Sub(position, hn::ConvertTo(d, entry));
            factor = hn::GatherIndex(d, row.table + 3, hn::ShiftLeft<2>(entry));
            for (int power = 2; power >= 0; power--)
                factor = hn::MulAdd(factor, t, hn::GatherIndex(d, row.table + power, hn::ShiftLeft<2>(entry)));
            if (row.isCoulombic)
                factor = hn::Div(factor,
                                 hn::IfThenElse(hn::Gt(k2, hn::Zero(d)), hn::Add(k2, hn::Set(d, row.screening2)), one));
            factor = hn::Mul(factor, hn::Mul(hn::LoadU(d, row.sharpening + i), hn::Set(d, row.scale)));
            factor = hn::IfThenElseZero(inTable, factor);
        }
        FloatVector real;
        FloatVector imaginary;
        hn::LoadInterleaved2(d, modes + 2 * i, real, imaginary);
        hn::StoreInterleaved2(hn::Mul(real, factor), hn::Mul(imaginary, factor), d, modes + 2 * i);
    }
}

/** The sum over z and y of the weighted vectors at `nodes`. Successive weights lie `Stride` apart. */
template <std::size_t Stride = 1, class Tag, std::size_t Order>
[[gnu::always_inline]] inline hn::Vec<Tag> sumRows(Tag d, const float* nodes,
                                                   const std::array<std::size_t, Order>& planes,
                                                   const std::array<std::size_t, Order>& rows, const float* weightsZ,
                                                   const float* weightsY) {
    auto sum = hn::Zero(d);
    for (std::size_t z = 0; z < Order; z++) {
        auto inPlane = hn::Mul(hn::LoadU(d, nodes + planes[z] + rows[0]), hn::Set(d, weightsY[0]));
        for (std::size_t y = 1; y < Order; y++)
            inPlane = hn::MulAdd(hn::LoadU(d, nodes + planes[z] + rows[y]), hn::Set(d, weightsY[y * Stride]), inPlane);
        sum = hn::MulAdd(inPlane, hn::Set(d, weightsZ[z * Stride]), sum);
    }
    return sum;
}

/** The first nodes and the fractions of evenly spaced positions, which are in periods. It fills whole vectors. */
inline void locateRow(int size, double first, double step, int count, std::int32_t* nodes, float* fractions) {
    const hn::ScalableTag<double> d;
    const hn::Rebind<std::int32_t, decltype(d)> integers;
    const hn::Rebind<float, decltype(d)> floats;
    for (int i = 0; i < count; i += static_cast<int>(hn::Lanes(d))) {
        const auto periods = hn::MulAdd(hn::Iota(d, i), hn::Set(d, step), hn::Set(d, first));
        const auto coordinate = hn::Mul(hn::Sub(periods, hn::Floor(periods)), hn::Set(d, size));
        const auto node = hn::Min(hn::Floor(coordinate), hn::Set(d, size - 1));
        hn::StoreU(hn::DemoteTo(integers, node), integers, nodes + i);
        hn::StoreU(hn::DemoteTo(floats, hn::Sub(coordinate, node)), floats, fractions + i);
    }
}

inline void interpolateRow(const MeshLayout& layout, const float* mesh, const PointRow& row) {
    withOrder(layout.order, [&](auto order) {
        constexpr int Order = decltype(order)::value;
        using Weigher = Spline<Order>;
        const Weigher spline(layout);
        const typename Weigher::Tag d;
        const Floats points;
        const int count = row.count;
        // What comes before and after the sums over z and y is done for a vector of points at a time.
        alignas(64) std::array<std::array<std::int32_t, PointRow::MaxCount>, 3> nodes;
        alignas(64) std::array<float, PointRow::MaxCount> fractions{};
        alignas(64) std::array<std::array<std::array<float, PointRow::MaxCount>, Order>, 3> weights;
        for (int axis = 0; axis < 3; axis++) {
            locateRow(layout.size[axis], row.first[axis], row.step[axis], count, nodes[axis].data(), fractions.data());
            for (int i = 0; i < count; i += static_cast<int>(hn::Lanes(points)))
                for (int k = 0; k < Order; k++)
                    hn::Store(spline.weightOf(k, hn::Load(points, &fractions[i])), points, &weights[axis][k][i]);
        }

        const Index3 size = layout.size;
        const std::size_t planeLength = layout.planeLength();
        const std::size_t rowLength = layout.rowLength;
        const auto evenPlanes = wrappedOffsets<Order>(0, Order, planeLength);
        const auto evenRows = wrappedOffsets<Order>(0, Order, rowLength);
        std::array<typename Weigher::Weights, PointRow::MaxCount> alongX;
        for (int i = 0; i < count; i++) {
            const auto sum = [&](const float* first, const auto& planes,
                                 const auto& rows) __attribute__((always_inline)) {
                for (std::size_t x = 0; x < Order; x += hn::Lanes(d))
                    hn::Store(
                        sumRows<PointRow::MaxCount>(d, first + x, planes, rows, &weights[2][0][i], &weights[1][0][i]),
                        d, &alongX[i][x]);
            };
            const int y = nodes[1][i];
            const int z = nodes[2][i];
            if (y + Order <= size[1] && z + Order <= size[2])
                sum(mesh + z * planeLength + y * rowLength + nodes[0][i], evenPlanes, evenRows);
            else
                sum(mesh + nodes[0][i], wrappedOffsets<Order>(z, size[2], planeLength),
                    wrappedOffsets<Order>(y, size[1], rowLength));
        }

        for (int i = 0; i < count; i++) {
            float value = 0;
            for (int k = 0; k < Order; k++)
                value += weights[0][k][i] * alongX[i][k];
            row.target[i] += value;
        }
    });
}

inline void interpolateSheet(const MeshLayout& layout, const float* mesh, const PointRow& row, int numRows,
                             double shift, std::size_t stride, float* scratch) {
    withOrder(layout.order, [&](auto order) {
        constexpr int Order = decltype(order)::value;
        using Weigher = Spline<Order>;
        const Weigher spline(layout);
        const Floats d;
        const Integers integers;
        const int count = row.count;
        const int size = layout.size[0];
        const std::size_t rowLength = layout.rowLength;

        // Points with the same z share their weights along y and z, which reduce the mesh to one row for them all.
        alignas(64) std::array<std::int32_t, PointRow::MaxCount> starts{};
        alignas(64) std::array<std::int32_t, PointRow::MaxCount> firstNodes{};
        alignas(64) std::array<float, PointRow::MaxCount> firstFractions{};
        const auto locateX = [&](double periods, std::int32_t& node) {
            const double coordinate = (periods - std::floor(periods)) * size;
            node = std::min(static_cast<int>(coordinate), size - 1);
            return static_cast<float>(coordinate - node);
        };
        for (int i = 0; i < count; i++) {
            typename Weigher::Weights weightsY;
            typename Weigher::Weights weightsZ;
            const int y = spline.locate(layout.size[1], row.first[1] + i * row.step[1], weightsY);
            const int z = spline.locate(layout.size[2], row.first[2] + i * row.step[2], weightsZ);
            const auto planes = wrappedOffsets<Order>(z, layout.size[2], layout.planeLength());
            const auto rows = wrappedOffsets<Order>(y, layout.size[1], rowLength);
            for (std::size_t x = 0; x < rowLength; x += hn::Lanes(d))
                hn::StoreU(sumRows(d, mesh + x, planes, rows, weightsZ.data(), weightsY.data()), d,
                           scratch + i * rowLength + x);
            starts[i] = static_cast<std::int32_t>(i * rowLength);
            firstFractions[i] = locateX(row.first[0] + i * row.step[0], firstNodes[i]);
        }

        for (int x = 0; x < numRows; x++) {
            double* target = row.target + x * stride;
            std::int32_t shiftNodes = 0;
            const float shiftFraction = locateX(x * shift, shiftNodes);
            alignas(64) std::array<float, PointRow::MaxCount> values;
            for (int i = 0; i < count; i += static_cast<int>(hn::Lanes(d))) {
                FloatVector fraction = hn::Add(hn::Load(d, &firstFractions[i]), hn::Set(d, shiftFraction));
                const auto carry = hn::Min(hn::ConvertTo(integers, fraction), hn::Set(integers, 1));
                fraction = hn::Sub(fraction, hn::ConvertTo(d, carry));
                auto node = hn::Add(hn::Add(hn::Load(integers, &firstNodes[i]), hn::Set(integers, shiftNodes)), carry);
                node =
                    hn::Sub(node, hn::IfThenElseZero(hn::Ge(node, hn::Set(integers, size)), hn::Set(integers, size)));
                node = hn::Add(node, hn::Load(integers, &starts[i]));
                FloatVector sum = hn::Zero(d);
                for (int k = 0; k < Order; k++)
                    sum = hn::MulAdd(spline.weightOf(k, fraction), hn::GatherIndex(d, scratch + k, node), sum);
                hn::Store(sum, d, &values[i]);
            }
            for (int i = 0; i < count; i++)
                target[i] += values[i];
        }
    });
}
