// The direct sum, tile by tile. Loops.cpp includes this once for each instruction set.

constexpr int PlanePoints = TileEdge * TileEdge;

/** The first and last coordinate of some of a patch's points along one axis. */
struct Interval {
    float first;
    float last;
};

inline FloatVector distanceFrom(const Interval& interval, FloatVector x) {
    const Floats d;
    return hn::Sub(x, hn::Min(hn::Max(x, hn::Set(d, interval.first)), hn::Set(d, interval.last)));
}

/** Store each source's squared distance from a box. Lanes past the end of the list are out of range. */
inline void measure(const SourceList& from, const std::array<Interval, 3> box, SourceList::Column& distances) {
    const Floats d;
    const std::size_t count = from.size;
    for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
        const FloatVector dx = distanceFrom(box[0], hn::Load(d, &from.x[i]));
        const FloatVector dy = distanceFrom(box[1], hn::Load(d, &from.y[i]));
        const FloatVector dz = distanceFrom(box[2], hn::Load(d, &from.z[i]));
        const FloatVector s = hn::MulAdd(dx, dx, hn::MulAdd(dy, dy, hn::Mul(dz, dz)));
        hn::Store(hn::IfThenElse(hn::FirstN(d, count - i), s, hn::Set(d, 1)), d, &distances[i]);
    }
}

/** Copy the sources whose squared distance is from `least` up to `end`. `IsRare` says that few are. */
template <bool IsRare = false>
void select(const SourceList& from, const SourceList::Column& distances, float least, float end, SourceList& to) {
    const Floats d;
    const std::size_t count = from.size;
    std::size_t size = 0;
    for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
        const FloatVector s = hn::Load(d, &distances[i]);
        const auto chosen = hn::And(hn::Ge(s, hn::Set(d, least)), hn::Lt(s, hn::Set(d, end)));
        if (IsRare && hn::AllFalse(d, chosen))
            continue;
        const FloatVector x = hn::Compress(hn::Load(d, &from.x[i]), chosen);
        const FloatVector y = hn::Compress(hn::Load(d, &from.y[i]), chosen);
        const FloatVector z = hn::Compress(hn::Load(d, &from.z[i]), chosen);
        const FloatVector charge = hn::Compress(hn::Load(d, &from.charge[i]), chosen);
        hn::StoreU(x, d, &to.x[size]);
        hn::StoreU(y, d, &to.y[size]);
        hn::StoreU(z, d, &to.z[size]);
        hn::StoreU(charge, d, &to.charge[size]);
        size += hn::CountTrue(d, chosen);
    }
    to.size = size;
}

/** Add the sources at the tile whose first point is `corner`. A vector holds points of one plane of constant x. */
template <class Term>
void addTile(const Term& term, const SourceList& sources, const Index3& corner, Patch& patch) {
    static_assert(TileEdge == 4 && PlanePoints == MaxLanes);
    const Floats d;
    const std::size_t count = sources.size;
    if (count == 0)
        return;
    for (std::size_t i = 0; i < count; i += hn::Lanes(d))
        for (int plane = 0; plane < TileEdge; plane++) {
            const FloatVector dx =
                hn::Sub(hn::Load(d, &sources.x[i]), hn::Set(d, patch.coordinates[0][corner[0] + plane]));
            hn::Store(hn::Mul(dx, dx), d, &patch.fromPlanes[plane][i]);
        }
    for (std::size_t lane = 0; lane < PlanePoints; lane += hn::Lanes(d)) {
        const FloatVector pointY = hn::Load(d, &patch.planeY[corner[1] * TileEdge + lane]);
        const FloatVector pointZ = hn::Load(d, &patch.planeZ[corner[2] * TileEdge + lane]);
        float* sums = &patch.sums[Patch::index(corner[0], corner[1], corner[2]) + lane];
        constexpr std::size_t stride = Patch::index(1, 0, 0);
        FloatVector sum0 = hn::Load(d, sums);
        FloatVector sum1 = hn::Load(d, sums + stride);
        FloatVector sum2 = hn::Load(d, sums + 2 * stride);
        FloatVector sum3 = hn::Load(d, sums + 3 * stride);
        for (std::size_t i = 0; i < count; i++) {
            const FloatVector dy = hn::Sub(pointY, hn::Set(d, sources.y[i]));
            const FloatVector dz = hn::Sub(pointZ, hn::Set(d, sources.z[i]));
            const FloatVector inPlane = hn::MulAdd(dy, dy, hn::Mul(dz, dz));
            const FloatVector charge = hn::Set(d, sources.charge[i]);
            // Every term is 0 at s = 1, so that limiting s is all the cutoff needs.
            const auto s = [&](int plane) {
                return hn::Min(hn::Add(inPlane, hn::Set(d, patch.fromPlanes[plane][i])), hn::Set(d, 1));
            };
            sum0 = term(s(0), charge, sum0);
            sum1 = term(s(1), charge, sum1);
            sum2 = term(s(2), charge, sum2);
            sum3 = term(s(3), charge, sum3);
        }
        hn::Store(sum0, d, sums);
        hn::Store(sum1, d, sums + stride);
        hn::Store(sum2, d, sums + 2 * stride);
        hn::Store(sum3, d, sums + 3 * stride);
    }
}

/** Have the target of a row of tiles in the cache by the time the patch is stored. */
inline void prefetchTarget(const Patch& patch, const Index3& corner) {
    const int x = std::min(corner[0] + corner[2] / TileEdge, patch.size[0] - 1);
    for (int y = corner[1]; y < std::min(corner[1] + TileEdge, patch.size[1]); y++) {
        const double* row = patch.target + x * patch.strideX + y * patch.strideY;
        hwy::Prefetch(row);
        hwy::Prefetch(row + patch.size[2] / 2);
        hwy::Prefetch(row + patch.size[2] - 1);
    }
}

inline std::int64_t addPairs(const PairFunction& function, Patch& patch) {
    const auto along = [&](int axis, int first, int count) {
        return Interval{patch.coordinates[axis][first], patch.coordinates[axis][first + count - 1]};
    };
    const auto cull = [&](const SourceList& from, const std::array<Interval, 3>& box, SourceList& to) {
        measure(from, box, patch.fromBox);
        select(from, patch.fromBox, 0, 1, to);
    };
    const float near2 = std::min(function.near2, 1.0F);
    std::size_t numEvaluated = 0;
    for (int x = 0; x < patch.size[0]; x += TileEdge) {
        std::array<Interval, 3> box{along(0, x, TileEdge), along(1, 0, PatchEdge), along(2, 0, PatchEdge)};
        cull(patch.sources, box, patch.inSlab);
        for (int y = 0; y < patch.size[1]; y += TileEdge) {
            box = {box[0], along(1, y, TileEdge), along(2, 0, PatchEdge)};
            cull(patch.inSlab, box, patch.inColumn);
            for (int z = 0; z < patch.size[2] && patch.inColumn.size > 0; z += TileEdge) {
                const Index3 corner{x, y, z};
                prefetchTarget(patch, corner);
                box[2] = along(2, z, TileEdge);
                measure(patch.inColumn, box, patch.fromBox);
                select<true>(patch.inColumn, patch.fromBox, 0, near2, patch.near);
                select(patch.inColumn, patch.fromBox, near2, 1, patch.far);
                addTile(FarTerm(), patch.far, corner, patch);
                if (function.isSmeared)
                    addTile(NearTerm<true, 0>{function}, patch.near, corner, patch);
                else
                    addTile(NearTerm<false, 0>{function}, patch.near, corner, patch);
                numEvaluated += patch.far.size + patch.near.size;
            }
        }
    }
    return static_cast<std::int64_t>(numEvaluated) * TileEdge * PlanePoints;
}

inline void storePatch(const Patch& patch) {
    const hn::CappedTag<double, TileEdge> d;
    const hn::Rebind<float, decltype(d)> narrow;
    const Index3 size = patch.size;
    const auto lanes = static_cast<int>(hn::Lanes(d));
    for (int x = 0; x < size[0]; x++)
        for (int y = 0; y < size[1]; y++) {
            double* row = patch.target + x * patch.strideX + y * patch.strideY;
            const float* sums = &patch.sums[Patch::index(x, y, 0)];
            int z = 0;
            for (; z + lanes <= size[2]; z += lanes) {
                const auto sum = hn::PromoteTo(d, hn::Load(narrow, sums + Patch::index(0, 0, z)));
                hn::StoreU(hn::Add(hn::LoadU(d, row + z), sum), d, row + z);
            }
            for (; z < size[2]; z++)
                row[z] += sums[Patch::index(0, 0, z)];
        }
}
