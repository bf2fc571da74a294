// The solver's steps on half rows: the nodes of one colour with equal x and y. PoissonLoops.cpp includes this once for
// each instruction set.

template <int Byte>
HWY_INLINE Vector byteOf(hn::Vec<Words> media) {
    const auto bits = hn::And(hn::ShiftRight<8 * Byte>(media), hn::Set(words, 255));
    return hn::ConvertTo(floats, hn::BitCast(hn::RebindToSigned<Floats>(), bits));
}

/** The Stencil of a vector of nodes. On the border and in the padding, all its terms are 0. */
struct Stencils {
    Vector diagonal, pull;

    HWY_INLINE Vector solve(Vector rightSide) const {
        return hn::IfThenElseZero(diagonal > all(0), rightSide / diagonal);
    }
};

struct HalfRow {
    HWY_INLINE HalfRow(const PlaneTask& task, int y, int color)
        : lattice(task.lattice),
          parity((task.x + y + color) & 1),
          place(Poisson::nodeAt(&task.levels.own, task.x, y, 0).place),
          index(Poisson::startOf(&task.levels.own, color) + place),
          otherStart(Poisson::startOf(&task.levels.own, 1 - color)),
          count((task.levels.own.size[2] + 1 - parity) / 2),
          rowLength(task.levels.own.rowLength),
          slabLength(task.levels.own.size[1] * rowLength),
          tickX(Poisson::tickAt(&lattice, &task.levels.own, 0, task.x)),
          tickY(Poisson::tickAt(&lattice, &task.levels.own, 1, y)),
          widths(task.ticks[parity].widths.data()),
          toPrevious(task.ticks[parity].toPrevious.data()),
          toNext(task.ticks[parity].toNext.data()) {}

    template <int Axis>
    HWY_INLINE Vector permittivity(const Poisson::Medium* media) const {
        const Vector root = hn::MulAdd(all(lattice.constants.rootStep), byteOf<Axis>(hn::LoadU(words, media)),
                                       all(lattice.constants.solventRoot));
        return root * root;
    }

    HWY_INLINE Vector openness(int k) const {
        return (all(255) - byteOf<ION_BYTE>(hn::LoadU(words, lattice.media + index + k))) * all(1.0F / 255);
    }

    /** From node `k` of the half row on. `neighbours` holds the other colour; without it, the pull is 0. */
    HWY_INLINE Stencils at(int k, const float* neighbours) const {
        const Poisson::Medium* own = lattice.media + index + k;
        const Poisson::Medium* other = lattice.media + otherStart + place + k;
        const Vector west = permittivity<0>(other - slabLength) * all(tickY.width * tickX.toPrevious);
        const Vector east = permittivity<0>(own) * all(tickY.width * tickX.toNext);
        const Vector south = permittivity<1>(other - rowLength) * all(tickX.width * tickY.toPrevious);
        const Vector north = permittivity<1>(own) * all(tickX.width * tickY.toNext);
        const Vector down = permittivity<2>(other + parity - 1) * load(toPrevious + k);
        const Vector up = permittivity<2>(own) * load(toNext + k);
        const Vector slope = lattice.constants.isLinear != 0 ? openness(k) : load(lattice.slopes + index + k);
        const Vector width = load(widths + k);
        const Vector area = all(tickX.width * tickY.width);
        const Vector ions = slope * area * all(lattice.constants.screening);
        const Vector diagonal = hn::MulAdd(width, (west + east) + (south + north) + ions, area * (down + up));
        if (neighbours == nullptr)
            return {diagonal, all(0)};
        const float* beside = neighbours + place + k;
        const Vector alongX = hn::MulAdd(west, load(beside - slabLength), east * load(beside + slabLength));
        const Vector alongY = hn::MulAdd(south, load(beside - rowLength), north * load(beside + rowLength));
        const Vector alongZ = hn::MulAdd(down, load(beside + parity - 1), up * load(beside + parity));
        return {diagonal, hn::MulAdd(width, alongX + alongY, area * alongZ)};
    }

    Poisson::Lattice lattice;
    /** Of the nodes' z. */
    int parity;
    /** Of the first node: among its colour, and in an array of all levels. */
    int place, index;
    int otherStart;
    int count;
    std::ptrdiff_t rowLength, slabLength;
    Poisson::Tick tickX, tickY;
    const float *widths, *toPrevious, *toNext;
};

/** Call action(row, k) for each vector of the plane's nodes of one colour, and add up what it returns. */
template <class Action>
HWY_INLINE double forEachVector(const PlaneTask& task, int color, const Action& action) {
    double total = 0;
    for (int y = 1; y + 1 < task.levels.own.size[1]; y++) {
        const HalfRow row(task, y, color);
        if constexpr (std::is_void_v<decltype(action(row, 0))>) {
            for (int k = 0; k < row.count; k += NumLanes)
                action(row, k);
        } else {
            Vector sum = all(0);
            for (int k = 0; k < row.count; k += NumLanes)
                sum += action(row, k);
            total += hn::ReduceSum(floats, sum);
        }
    }
    return total;
}

/** A weighted sum of rows of one level. */
class RowSum {
public:
    explicit RowSum(const Poisson::Level& level)
        : level(level), halves(2 * static_cast<std::size_t>(level.rowLength)), line(halves.size()) {}

    void add(const float* array, int x, int y, int color, float weight) {
        const float* half = array + Poisson::startOf(&level, color) + Poisson::nodeAt(&level, x, y, 0).place;
        float* sum = &halves[((x + y + color) & 1) * halves.size() / 2];
        for (int k = 0; weight > 0 && k < level.rowLength; k += NumLanes)
            store(hn::MulAdd(all(weight), load(half + k), load(sum + k)), sum + k);
    }

    /** The sum, indexed by z. The next starts at 0. */
    const float* take() {
        for (std::size_t k = 0; 2 * k < halves.size(); k += NumLanes) {
            float* even = &halves[k];
            float* odd = even + level.rowLength;
            hn::StoreInterleaved2(load(even), load(odd), floats, &line[2 * k]);
            store(all(0), even);
            store(all(0), odd);
        }
        return line.data();
    }

private:
    const Poisson::Level& level;
    std::vector<float> halves, line;
};

/** Set each node of the plane to its family's sum of the finer level, or to that sum's mean. */
void sumFamilies(const PlaneTask& task, const float* from, int color, bool takesMean, float* to) {
    const Poisson::Level& level = task.levels.own;
    const Poisson::Tick* ticksZ = task.lattice.ticks + level.firstTick[2];
    RowSum rows(task.levels.other);
    for (int y = 1; y + 1 < level.size[1]; y++) {
        const Poisson::Family family = Poisson::familyOf(&task.lattice, &level, Poisson::nodeAt(&level, task.x, y, 1));
        const float scale = takesMean ? 1 / (Poisson::familyWeight(&family, 0) * Poisson::familyWeight(&family, 1)) : 1;
        for (int i = 0; i < 3; i++)
            for (int j = 0; j < 3; j++)
                for (const int own : {RED, BLACK})
                    if (color == own || color == BOTH_COLORS)
                        rows.add(from, family.child[0] + i - 1, family.child[1] + j - 1, own,
                                 scale * family.weights[0][i] * family.weights[1][j]);
        const float* line = rows.take();
        const std::array halves{to + Poisson::indexAt(&level, task.x, y, 0),
                                to + Poisson::indexAt(&level, task.x, y, 1)};
        for (int z = 1; z + 1 < level.size[2]; z++) {
            const Poisson::Tick& tick = ticksZ[z];
            const float sum = tick.below * line[tick.child - 1] + line[tick.child] + tick.above * line[tick.child + 1];
            halves[z & 1][z / 2] = takesMean ? sum / (tick.below + 1 + tick.above) : sum;
        }
    }
}

void interpolateCoarser(const PlaneTask& task) {
    const Poisson::Level& level = task.levels.own;
    const Poisson::Tick* ticksZ = task.lattice.ticks + level.firstTick[2];
    const Poisson::Tick tickX = Poisson::tickAt(&task.lattice, &level, 0, task.x);
    RowSum rows(task.levels.other);
    for (int y = 1; y + 1 < level.size[1]; y++) {
        const Poisson::Tick tickY = Poisson::tickAt(&task.lattice, &level, 1, y);
        for (int i = 0; i < 2; i++)
            for (int j = 0; j < 2; j++)
                for (const int color : {RED, BLACK})
                    rows.add(task.lattice.values, tickX.parent + i, tickY.parent + j, color,
                             (i != 0 ? tickX.share : 1 - tickX.share) * (j != 0 ? tickY.share : 1 - tickY.share));
        const float* line = rows.take();
        const int first = 2 - ((task.x + y + task.step.color) & 1);
        float* value = task.lattice.values + Poisson::indexAt(&level, task.x, y, first);
        for (int z = first; z + 1 < level.size[2]; z += 2) {
            const float* parent = line + ticksZ[z].parent;
            *value++ = parent[0] + ticksZ[z].share * (parent[1] - parent[0]);
        }
    }
}

/** Vectors whose potentials are all small take the series of tangentAt(); the others take the portable code. */
void linearize(const PlaneTask& task, int color) {
    const Poisson::Lattice& lattice = task.lattice;
    const Poisson::Level& level = task.levels.own;
    const float* potentials = color == RED ? lattice.solution : lattice.values + level.halfLength;
    const auto intercept = [](Vector u) HWY_ATTR {
        const Vector u2 = u * u;
        return hn::Neg(u * u2) * hn::MulAdd(u2, hn::MulAdd(u2, all(1.0F / 840), all(1.0F / 30)), all(1.0F / 3));
    };
    forEachVector(task, color, [&](const HalfRow& row, int k) HWY_ATTR {
        const int i = row.index + k;
        const Vector volume = load(row.widths + k) * all(row.tickX.width * row.tickY.width);
        const Vector openness = hn::IfThenElseZero(volume > all(0), row.openness(k));
        const Vector u = hn::IfThenElseZero(openness > all(0), load(potentials + row.place + k));
        const Vector anchor = load(lattice.anchors + i);
        if (hn::AllTrue(floats, hn::Max(hn::Abs(u), hn::Abs(anchor)) < all(0.5F))) {
            const Vector u2 = u * u;
            const Vector series = hn::MulAdd(u2, hn::MulAdd(u2, all(1.0F / 720), all(1.0F / 24)), all(0.5F));
            const Vector ions = openness * volume * all(lattice.constants.screening);
            store(u, lattice.anchors + i);
            store(openness * hn::MulAdd(u2, series, all(1)), lattice.slopes + i);
            store(hn::MulAdd(ions, intercept(anchor) - intercept(u), load(lattice.sources + i)), lattice.sources + i);
            return;
        }
        const int y = row.place / level.rowLength % level.size[1];
        for (int lane = k; lane < k + NumLanes; lane++)
            if (row.widths[lane] > 0)
                Poisson::linearize(&lattice, &level, Poisson::nodeAt(&level, task.x, y, 2 * lane + row.parity),
                                   potentials[row.place + lane]);
    });
}

double cyclePlane(const PlaneTask& task) {
    float* values = task.lattice.values;
    float* residuals = task.lattice.residuals;
    const int color = task.step.color;
    switch (task.step.operation) {
        case RELAX:
            return forEachVector(task, color, [=](const HalfRow& row, int k) HWY_ATTR {
                const Stencils stencils = row.at(k, values + row.otherStart);
                const Vector residual = load(residuals + row.index + k);
                const Vector value = stencils.solve(residual + stencils.pull);
                store(value, values + row.index + k);
                return value * residual;
            });
        case FIND_RESIDUAL:
            return forEachVector(task, color, [=](const HalfRow& row, int k) HWY_ATTR {
                store(row.at(k, values + row.otherStart).pull, values + row.index + k);
            });
        case RESTRICT_RESIDUAL:
            sumFamilies(task, values, Poisson::correctedColor(&task.levels.other), false, residuals);
            return forEachVector(task, RED, [=](const HalfRow& row, int k) HWY_ATTR {
                store(row.at(k, nullptr).solve(load(residuals + row.index + k)), values + row.index + k);
            });
        default:
            interpolateCoarser(task);
            if (color == BLACK)
                return 0;
            return forEachVector(task, RED, [=](const HalfRow& row, int k) HWY_ATTR {
                float* value = values + row.index + k;
                store(load(value) + row.at(k, nullptr).solve(load(residuals + row.index + k)), value);
            });
    }
}

double iteratePlane(const PlaneTask& task) {
    const int half = task.levels.own.halfLength;
    const float* sources = task.lattice.sources;
    float* solution = task.lattice.solution;
    float* residual = task.lattice.residuals;
    float* direction = residual + half;
    float* red = task.lattice.values;
    float* black = red + half;
    const Vector factor = all(task.factor);
    switch (task.step.operation) {
        case SOLVE_BLACK:
            return forEachVector(task, BLACK, [=](const HalfRow& row, int k) HWY_ATTR {
                const Stencils stencils = row.at(k, solution);
                store(stencils.solve(load(sources + row.index + k) + stencils.pull), black + row.place + k);
            });
        case BEGIN:
            return forEachVector(task, RED, [=](const HalfRow& row, int k) HWY_ATTR {
                const int i = row.place + k;
                const Stencils stencils = row.at(k, black);
                const Vector rest = load(sources + i) + stencils.pull - stencils.diagonal * load(solution + i);
                store(rest, residual + i);
                store(stencils.solve(rest), red + i);
            });
        case TURN:
            return forEachVector(task, RED, [=](const HalfRow& row, int k) HWY_ATTR {
                const int i = row.place + k;
                store(hn::MulAdd(factor, load(direction + i), load(red + i)), direction + i);
            });
        case ELIMINATE:
            return forEachVector(task, BLACK, [=](const HalfRow& row, int k) HWY_ATTR {
                const Stencils stencils = row.at(k, direction);
                store(stencils.solve(stencils.pull), black + row.place + k);
            });
        case APPLY:
            return forEachVector(task, RED, [=](const HalfRow& row, int k) HWY_ATTR {
                const int i = row.place + k;
                const Stencils stencils = row.at(k, black);
                const Vector product = stencils.diagonal * load(direction + i) - stencils.pull;
                store(product, red + i);
                return product * load(direction + i);
            });
        default:
            return forEachVector(task, RED, [=](const HalfRow& row, int k) HWY_ATTR {
                const int i = row.place + k;
                const Vector rest = hn::NegMulAdd(factor, load(red + i), load(residual + i));
                store(hn::MulAdd(factor, load(direction + i), load(solution + i)), solution + i);
                store(rest, residual + i);
                store(row.at(k, nullptr).solve(rest), red + i);
            });
    }
}

double solvePlane(const PlaneTask& task) {
    if (task.step.operation >= SOLVE_BLACK)
        return iteratePlane(task);
    if (task.step.operation >= RELAX)
        return cyclePlane(task);
    if (task.step.operation == COARSEN_SLOPES) {
        sumFamilies(task, task.lattice.slopes, BOTH_COLORS, true, task.lattice.slopes);
    } else {
        linearize(task, RED);
        linearize(task, BLACK);
    }
    return 0;
}
