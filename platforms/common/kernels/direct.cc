// The direct sum. A team takes a tile of 4 x 8 x 4 points, each lane a column of four along z. It tests 32 sources at
// a time against the tile's box, queues those within the cutoff, and evaluates them whenever 32 are waiting.
// Lengths are in units of the cutoff, relative to the tile's centre.

#define TILE_X 4
#define TILE_Y 8
#define TILE_Z 4

#ifdef WARP_TEAMS
// Three groups on a multiprocessor leave each thread 80 registers for the unrolled loop.
#define TILE_BOUNDS __launch_bounds__(TEAMS_PER_GROUP* TEAM_SIZE, 3)
#else
#define TILE_BOUNDS
#endif

/**
 * A source well away from the tile, prepared so that a pair costs four multiply-adds and a reciprocal root: a point's
 * r^2 is its own x^2 + y^2, plus x and y times `linear`, plus its level's entry in `levels`.
 */
struct FarSource {
    real4 linear;  ///< -2 x, -2 y, q, -2 q
    real4 levels;
};

struct TeamMemory {
    struct FarSource farQueue[2 * TEAM_SIZE];
    /** Sources that may coincide with a point, exclude it, or show their smearing. */
    real4 nearQueue[2 * TEAM_SIZE];
    int2 runs[TEAM_SIZE];
    int scratch;
};

struct Lengths {
    real cutoff;      ///< in nm
    real beta;        ///< in 1/nm
    real exclusion2;  ///< the square of the exclusion radius
    real near;        ///< a source within this of a tile is near
};

/** The bins that binning.cc has filled. */
struct Bins {
    int4 count;
    real4 low;
    real4 width;
};

/** A box of points. */
struct Tile {
    real x, y, z;  ///< its centre
    real halfX, halfY, halfZ;
};

/** One lane's points. */
struct Column {
    real x;
    real y;
    real z[TILE_Z];
    real sum[TILE_Z];
    int excluded;  ///< one bit a point
};

/** a + b, limited to [0, 1]. */
DEVICE inline real addSaturated(real a, real b) {
#if defined(WARP_TEAMS) && !defined(USE_DOUBLE_PRECISION)
    // One instruction; the compiler makes two of __saturatef(a + b).
    float sum;
    asm("add.ftz.sat.f32 %0, %1, %2;" : "=f"(sum) : "f"(a), "f"(b));
    return sum;
#else
    return min(max(a + b, (real)0), (real)1);
#endif
}

DEVICE inline void addFarSources(struct Column* column, IN_LOCAL const struct FarSource* queue, int count) {
    const real own = column->x * column->x + column->y * column->y;
#pragma unroll 16
    for (int i = 0; i < count; i++) {
        const real4 linear = queue[i].linear;
        const real4 packed = queue[i].levels;
        const real constants[TILE_Z] = {packed.x, packed.y, packed.z, packed.w};
        const real planar = own + column->x * linear.x + column->y * linear.y;
        for (int k = 0; k < TILE_Z; k++) {
            // q (1 - r^2)^2 in Horner's form is exactly zero at r^2 = 1.
            const real r2 = addSaturated(planar, constants[k]);
            column->sum[k] += ((linear.z * r2 + linear.w) * r2 + linear.z) * RSQRT(r2);
        }
    }
}

DEVICE inline void addNearSources(struct Column* column, IN_LOCAL const real4* queue, int count,
                                  struct Lengths lengths) {
    const real cutoff2 = lengths.cutoff * lengths.cutoff;
    const real inverseCutoff2 = 1 / cutoff2;
    for (int i = 0; i < count; i++) {
        const real4 source = queue[i];
        const real dx = source.x - column->x;
        const real dy = source.y - column->y;
        for (int k = 0; k < TILE_Z; k++) {
            const real dz = source.z - column->z[k];
            const real r2 = dx * dx + dy * dy + dz * dz;
            column->sum[k] +=
                source.w * lengths.cutoff * pairKernel(r2 * cutoff2, inverseCutoff2, SMEARED ? lengths.beta : 0);
            if (r2 < lengths.exclusion2)
                column->excluded |= 1 << k;
        }
    }
}

DEVICE inline int findBin(real coordinate, real low, real width, int count) {
    return (int)min(max((coordinate - low) / width, (real)0), (real)(count - 1));
}

/** The distance between two intervals, given that of their centres and the sum of their half widths; at most 1. */
DEVICE inline real gapBetween(real offset, real halfWidths) {
    return addSaturated(fabs(offset), -halfWidths);
}

/** The sources in a row of bins that can lie within `radius` of the tile: from `x` up to `y`. */
DEVICE inline int2 findRun(struct Bins bins, GLOBAL const int* RESTRICT binStarts, int binX, int binY, struct Tile tile,
                           real radius) {
    const real gapX = gapBetween(bins.low.x + (binX + 0.5f) * bins.width.x - tile.x, tile.halfX + 0.5f * bins.width.x);
    const real gapY = gapBetween(bins.low.y + (binY + 0.5f) * bins.width.y - tile.y, tile.halfY + 0.5f * bins.width.y);
    const real chord2 = radius * radius - gapX * gapX - gapY * gapY;
    if (!(chord2 > 0))
        return make_int2(0, 0);
    GLOBAL const int* starts = binStarts + (binX * bins.count.y + binY) * (bins.count.z + 1);
    const real reach = tile.halfZ + SQRT(chord2);
    return make_int2(starts[findBin(tile.z - reach, bins.low.z, bins.width.z, bins.count.z)],
                     starts[findBin(tile.z + reach, bins.low.z, bins.width.z, bins.count.z) + 1]);
}

DEVICE inline void prepareFarSource(const struct Column* column, real4 source, IN_LOCAL struct FarSource* far) {
    const real planar = source.x * source.x + source.y * source.y;
    real constants[TILE_Z];
    for (int k = 0; k < TILE_Z; k++)
        constants[k] = planar + (source.z - column->z[k]) * (source.z - column->z[k]);
    far->linear = make_real4(-2 * source.x, -2 * source.y, source.w, -2 * source.w);
    far->levels = make_real4(constants[0], constants[1], constants[2], constants[3]);
}

/** How many sources wait in a team's two queues, and how many it has evaluated. */
struct Counts {
    int far;
    int near;
    int done;
};

/** Each lane offers one source, unless `isOffered` is false. A queue that has filled is evaluated. */
DEVICE inline void offerSources(IN_LOCAL struct TeamMemory* team, struct Counts* counts, struct Column* column,
                                struct Tile tile, struct Lengths lengths, real4 source, bool isOffered) {
    source.x -= tile.x;
    source.y -= tile.y;
    source.z -= tile.z;
    const real dx = gapBetween(source.x, tile.halfX);
    const real dy = gapBetween(source.y, tile.halfY);
    const real dz = gapBetween(source.z, tile.halfZ);
    const real gap2 = isOffered ? dx * dx + dy * dy + dz * dz : (real)1e30f;
    const bool isNear = gap2 < lengths.near * lengths.near;
    const bool isFar = !isNear && gap2 < 1;
    const int farSlot = claimSlot(isFar, &counts->far, &team->scratch);
    if (isFar)
        prepareFarSource(column, source, &team->farQueue[farSlot]);
    if (mayBeWanted(isNear)) {
        const int nearSlot = claimSlot(isNear, &counts->near, &team->scratch);
        if (isNear)
            team->nearQueue[nearSlot] = source;
        SYNC_TEAM
        if (counts->near >= TEAM_SIZE) {
            counts->near -= TEAM_SIZE;
            counts->done += TEAM_SIZE;
            addNearSources(column, team->nearQueue + counts->near, TEAM_SIZE, lengths);
        }
    }
    SYNC_TEAM
    if (counts->far >= TEAM_SIZE) {
        counts->far -= TEAM_SIZE;
        counts->done += TEAM_SIZE;
        addFarSources(column, team->farQueue + counts->far, TEAM_SIZE);
    }
    SYNC_TEAM
}

/** Fill the column with the sum over the sources within `radius` of the tile, and return how many those are. */
DEVICE inline int sumTile(IN_LOCAL struct TeamMemory* team, struct Column* column, struct Tile tile,
                          struct Lengths lengths, real radius, struct Bins bins, GLOBAL const int* RESTRICT binStarts,
                          GLOBAL const real4* RESTRICT sources) {
    const int firstX = findBin(tile.x - tile.halfX - radius, bins.low.x, bins.width.x, bins.count.x);
    const int firstY = findBin(tile.y - tile.halfY - radius, bins.low.y, bins.width.y, bins.count.y);
    const int rowsX = findBin(tile.x + tile.halfX + radius, bins.low.x, bins.width.x, bins.count.x) - firstX + 1;
    const int rowsY = findBin(tile.y + tile.halfY + radius, bins.low.y, bins.width.y, bins.count.y) - firstY + 1;
    for (int k = 0; k < TILE_Z; k++)
        column->sum[k] = 0;
    column->excluded = 0;
    struct Counts counts = {0, 0, 0};

    for (int firstRow = 0; firstRow < rowsX * rowsY; firstRow += TEAM_SIZE) {
        const int row = firstRow + LANE;
        int2 ownRun = make_int2(0, 0);
        if (row < rowsX * rowsY)
            ownRun = findRun(bins, binStarts, firstX + row / rowsY, firstY + row % rowsY, tile, radius);
        int numRuns = 0;
        const int runSlot = claimSlot(ownRun.x < ownRun.y, &numRuns, &team->scratch);
        if (ownRun.x < ownRun.y)
            team->runs[runSlot] = ownRun;
        SYNC_TEAM
        for (int i = 0; i < numRuns; i++) {
            const int2 run = team->runs[i];
            for (int batch = run.x; batch < run.y; batch += TEAM_SIZE)
                offerSources(team, &counts, column, tile, lengths, sources[min(batch + LANE, run.y - 1)],
                             batch + LANE < run.y);
        }
        SYNC_TEAM
    }
    addFarSources(column, team->farQueue, counts.far);
    addNearSources(column, team->nearQueue, counts.near, lengths);
    return counts.done + counts.far + counts.near;
}

/** Tiles differ in their work, so teams fetch them one by one. */
DEVICE inline int fetchTile(IN_LOCAL struct TeamMemory* team, GLOBAL int* RESTRICT counters) {
    if (LANE == 0)
        team->scratch = ATOMIC_ADD(&counters[NEXT_TILE], 1);
    SYNC_TEAM
    const int index = team->scratch;
    SYNC_TEAM
    return index;
}

/** A source counts within `radius`. */
KERNEL void TILE_BOUNDS sumTiles(SAMPLE_PARAMETERS, GLOBAL int* RESTRICT counters, int4 size, real4 spacing,
                                 struct Lengths lengths, real radius, int4 numBins, real4 binLow, real4 binWidth,
                                 GLOBAL const int* RESTRICT binStarts, GLOBAL const real4* RESTRICT sources,
                                 double inverseCutoff, GLOBAL double* RESTRICT sums,
                                 GLOBAL mm_ulong* RESTRICT numEvaluated) {
    LOCAL struct TeamMemory teams[TEAMS_PER_GROUP];
    IN_LOCAL struct TeamMemory* team = &teams[TEAM];
    const struct Bins bins = {numBins, binLow, binWidth};
    const int tilesY = (size.y + TILE_Y - 1) / TILE_Y;
    const int tilesZ = (size.z + TILE_Z - 1) / TILE_Z;
    const int numTiles = admitSample(SAMPLE) ? (size.x + TILE_X - 1) / TILE_X * tilesY * tilesZ : 0;
    struct Tile tile;
    tile.halfX = (real)(0.5f * (TILE_X - 1)) * spacing.x;
    tile.halfY = (real)(0.5f * (TILE_Y - 1)) * spacing.y;
    tile.halfZ = (real)(0.5f * (TILE_Z - 1)) * spacing.z;
    struct Column column;
    column.x = (LANE / TILE_Y) * spacing.x - tile.halfX;
    column.y = (LANE % TILE_Y) * spacing.y - tile.halfY;
    for (int k = 0; k < TILE_Z; k++)
        column.z[k] = k * spacing.z - tile.halfZ;

    while (true) {
        const int index = fetchTile(team, counters);
        if (index >= numTiles)
            break;
        const int cornerX = index / (tilesY * tilesZ) * TILE_X;
        const int cornerY = index / tilesZ % tilesY * TILE_Y;
        const int cornerZ = index % tilesZ * TILE_Z;
        tile.x = cornerX * spacing.x + tile.halfX;
        tile.y = cornerY * spacing.y + tile.halfY;
        tile.z = cornerZ * spacing.z + tile.halfZ;
        const int numSources = sumTile(team, &column, tile, lengths, radius, bins, binStarts, sources);

        const int x = cornerX + LANE / TILE_Y;
        const int y = cornerY + LANE % TILE_Y;
        if (numSources > 0 && x < size.x && y < size.y)
            for (int k = 0; k < TILE_Z; k++)
                if (cornerZ + k < size.z && (column.excluded >> k & 1) == 0)
                    sums[(x * size.y + y) * size.z + cornerZ + k] += column.sum[k] * inverseCutoff;
        if (numSources > 0 && LANE == 0)
            ATOMIC_ADD(numEvaluated, (mm_ulong)numSources * (TEAM_SIZE * TILE_Z));
    }
}
