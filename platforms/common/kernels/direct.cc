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

/** `lengths` holds the cutoff and beta, in nm and 1/nm, then the squared exclusion radius in units of the cutoff. */
DEVICE inline void addNearSources(struct Column* column, IN_LOCAL const real4* queue, int count, real4 lengths) {
    const real cutoff2 = lengths.x * lengths.x;
    const real inverseCutoff2 = 1 / cutoff2;
    for (int i = 0; i < count; i++) {
        const real4 source = queue[i];
        const real dx = source.x - column->x;
        const real dy = source.y - column->y;
        for (int k = 0; k < TILE_Z; k++) {
            const real dz = source.z - column->z[k];
            const real r2 = dx * dx + dy * dy + dz * dz;
            column->sum[k] += source.w * lengths.x * pairKernel(r2 * cutoff2, inverseCutoff2, SMEARED ? lengths.y : 0);
            if (r2 < lengths.z)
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

/** `radii` holds the distance within which a source is near, and the one within which it counts at all. */
KERNEL void TILE_BOUNDS sumTiles(SAMPLE_PARAMETERS, GLOBAL int* RESTRICT counters, int4 size, real4 spacing,
                                 real4 lengths, real4 radii, int4 numBins, real4 binLow, real4 binWidth,
                                 GLOBAL const int* RESTRICT binStarts, GLOBAL const real4* RESTRICT sources,
                                 double inverseCutoff, GLOBAL double* RESTRICT sums,
                                 GLOBAL mm_ulong* RESTRICT numEvaluated) {
    LOCAL struct TeamMemory teams[TEAMS_PER_GROUP];
    IN_LOCAL struct TeamMemory* team = &teams[TEAM];
    const int tilesY = (size.y + TILE_Y - 1) / TILE_Y;
    const int tilesZ = (size.z + TILE_Z - 1) / TILE_Z;
    const int numTiles = admitSample(SAMPLE) ? (size.x + TILE_X - 1) / TILE_X * tilesY * tilesZ : 0;
    const real halfX = (real)(0.5f * (TILE_X - 1)) * spacing.x;
    const real halfY = (real)(0.5f * (TILE_Y - 1)) * spacing.y;
    const real halfZ = (real)(0.5f * (TILE_Z - 1)) * spacing.z;
    struct Column column;
    column.x = (LANE / TILE_Y) * spacing.x - halfX;
    column.y = (LANE % TILE_Y) * spacing.y - halfY;
    for (int k = 0; k < TILE_Z; k++)
        column.z[k] = k * spacing.z - halfZ;

    while (true) {
        // Tiles differ in their work, so teams fetch them one by one.
        if (LANE == 0)
            team->scratch = ATOMIC_ADD(&counters[NEXT_TILE], 1);
        SYNC_TEAM
        const int tile = team->scratch;
        SYNC_TEAM
        if (tile >= numTiles)
            break;
        const int cornerX = tile / (tilesY * tilesZ) * TILE_X;
        const int cornerY = tile / tilesZ % tilesY * TILE_Y;
        const int cornerZ = tile % tilesZ * TILE_Z;
        const real centerX = cornerX * spacing.x + halfX;
        const real centerY = cornerY * spacing.y + halfY;
        const real centerZ = cornerZ * spacing.z + halfZ;
        const int firstX = findBin(centerX - halfX - radii.y, binLow.x, binWidth.x, numBins.x);
        const int firstY = findBin(centerY - halfY - radii.y, binLow.y, binWidth.y, numBins.y);
        const int rowsX = findBin(centerX + halfX + radii.y, binLow.x, binWidth.x, numBins.x) - firstX + 1;
        const int rowsY = findBin(centerY + halfY + radii.y, binLow.y, binWidth.y, numBins.y) - firstY + 1;
        for (int k = 0; k < TILE_Z; k++)
            column.sum[k] = 0;
        column.excluded = 0;
        int numFar = 0;
        int numNear = 0;
        int numDone = 0;

        for (int firstRow = 0; firstRow < rowsX * rowsY; firstRow += TEAM_SIZE) {
            // Each lane trims one row of bins to the run of sources that can reach the tile.
            const int row = firstRow + LANE;
            const int binX = firstX + row / rowsY;
            const int binY = firstY + row % rowsY;
            const real gapX = gapBetween(binLow.x + (binX + 0.5f) * binWidth.x - centerX, halfX + 0.5f * binWidth.x);
            const real gapY = gapBetween(binLow.y + (binY + 0.5f) * binWidth.y - centerY, halfY + 0.5f * binWidth.y);
            const real chord2 = radii.y * radii.y - gapX * gapX - gapY * gapY;
            int2 ownRun = make_int2(0, 0);
            if (row < rowsX * rowsY && chord2 > 0) {
                GLOBAL const int* starts = binStarts + (binX * numBins.y + binY) * (numBins.z + 1);
                const real reach = halfZ + SQRT(chord2);
                ownRun = make_int2(starts[findBin(centerZ - reach, binLow.z, binWidth.z, numBins.z)],
                                   starts[findBin(centerZ + reach, binLow.z, binWidth.z, numBins.z) + 1]);
            }
            int numRuns = 0;
            const int runSlot = claimSlot(ownRun.x < ownRun.y, &numRuns, &team->scratch);
            if (ownRun.x < ownRun.y)
                team->runs[runSlot] = ownRun;
            SYNC_TEAM

            for (int i = 0; i < numRuns; i++) {
                const int2 run = team->runs[i];
                for (int batch = run.x; batch < run.y; batch += TEAM_SIZE) {
                    real4 source = sources[min(batch + LANE, run.y - 1)];
                    source.x -= centerX;
                    source.y -= centerY;
                    source.z -= centerZ;
                    const real dx = gapBetween(source.x, halfX);
                    const real dy = gapBetween(source.y, halfY);
                    const real dz = gapBetween(source.z, halfZ);
                    const real gap2 = batch + LANE < run.y ? dx * dx + dy * dy + dz * dz : (real)1e30f;
                    const bool isNear = gap2 < radii.x * radii.x;
                    const bool isFar = !isNear && gap2 < 1;
                    const int farSlot = claimSlot(isFar, &numFar, &team->scratch);
                    if (isFar) {
                        const real planar = source.x * source.x + source.y * source.y;
                        real constants[TILE_Z];
                        for (int k = 0; k < TILE_Z; k++)
                            constants[k] = planar + (source.z - column.z[k]) * (source.z - column.z[k]);
                        team->farQueue[farSlot].linear =
                            make_real4(-2 * source.x, -2 * source.y, source.w, -2 * source.w);
                        team->farQueue[farSlot].levels =
                            make_real4(constants[0], constants[1], constants[2], constants[3]);
                    }
                    if (mayBeWanted(isNear)) {
                        const int nearSlot = claimSlot(isNear, &numNear, &team->scratch);
                        if (isNear)
                            team->nearQueue[nearSlot] = source;
                        SYNC_TEAM
                        if (numNear >= TEAM_SIZE) {
                            numNear -= TEAM_SIZE;
                            numDone += TEAM_SIZE;
                            addNearSources(&column, team->nearQueue + numNear, TEAM_SIZE, lengths);
                        }
                    }
                    SYNC_TEAM
                    if (numFar >= TEAM_SIZE) {
                        numFar -= TEAM_SIZE;
                        numDone += TEAM_SIZE;
                        addFarSources(&column, team->farQueue + numFar, TEAM_SIZE);
                    }
                    SYNC_TEAM
                }
            }
            SYNC_TEAM
        }
        addFarSources(&column, team->farQueue, numFar);
        addNearSources(&column, team->nearQueue, numNear, lengths);
        numDone += numFar + numNear;

        const int x = cornerX + LANE / TILE_Y;
        const int y = cornerY + LANE % TILE_Y;
        if (numDone > 0 && x < size.x && y < size.y)
            for (int k = 0; k < TILE_Z; k++)
                if (cornerZ + k < size.z && (column.excluded >> k & 1) == 0)
                    sums[(x * size.y + y) * size.z + cornerZ + k] += column.sum[k] * inverseCutoff;
        if (numDone > 0 && LANE == 0)
            ATOMIC_ADD(numEvaluated, (mm_ulong)numDone * (TEAM_SIZE * TILE_Z));
    }
}
