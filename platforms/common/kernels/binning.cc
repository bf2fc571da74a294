// A counting sort of the images into bins, with no limit on a bin's size. The bins divide the reach evenly. Those
// with equal x and y form a row, whose sources are contiguous and ordered by z; a row has one more entry than bins,
// for its end.

/**
 * The first pass counts each bin's images. The second stores them, in units of the cutoff, and so returns the counts
 * to zero. One kernel does both, so that rounding cannot put an image into different bins.
 */
KERNEL void binSources(int pass, SOURCE_PARAMETERS, GLOBAL int* RESTRICT counters, int4 numBins, double inverseCutoff,
                       GLOBAL int* RESTRICT binCounts, GLOBAL const int* RESTRICT binStarts,
                       GLOBAL real4* RESTRICT sources, GLOBAL mm_ulong* RESTRICT numEvaluated) {
    if (GLOBAL_ID == 0) {
        counters[NEXT_SLOT] = 0;
        counters[NEXT_TILE] = 0;
        *numEvaluated = 0;
    }
    const struct Geometry geometry = *sharedGeometry;
    const int sizes[3] = {numBins.x, numBins.y, numBins.z};
    FOR_EACH(slot, numParticles) {
        struct Images images;
        const real charge = loadSource(SOURCES, &geometry, slot, &images);
        for (int image = 0; image < images.count; image++) {
            double position[3];
            if (!placeImage(&geometry, &images, image, position))
                continue;
            int bin[3];
            for (int k = 0; k < 3; k++) {
                const real share = (real)(position[k] - images.low[k]) / (real)(images.high[k] - images.low[k]);
                bin[k] = min((int)(share * sizes[k]), sizes[k] - 1);
            }
            const int entry = (bin[0] * numBins.y + bin[1]) * (numBins.z + 1) + bin[2];
            if (pass == 0)
                ATOMIC_ADD(&binCounts[entry], 1);
            else
                sources[binStarts[entry] + ATOMIC_ADD(&binCounts[entry], -1) - 1] =
                    make_real4((real)(position[0] * inverseCutoff), (real)(position[1] * inverseCutoff),
                               (real)(position[2] * inverseCutoff), charge);
        }
    }
}

/** Each team finds the starts of one row's bins. Rows may lie in any order, so no scan runs across them. */
KERNEL void layOutRows(int4 numBins, GLOBAL const int* RESTRICT binCounts, GLOBAL int* RESTRICT binStarts,
                       GLOBAL int* RESTRICT counters) {
    LOCAL int chunkSums[TEAMS_PER_GROUP][TEAM_SIZE];
    LOCAL int rowStart[TEAMS_PER_GROUP];
    const int rowLength = numBins.z + 1;
    const int chunk = (rowLength + TEAM_SIZE - 1) / TEAM_SIZE;
    for (int row = GROUP_ID * TEAMS_PER_GROUP + TEAM; row < numBins.x * numBins.y;
         row += NUM_GROUPS * TEAMS_PER_GROUP) {
        const int first = row * rowLength + min(LANE * chunk, rowLength);
        const int end = row * rowLength + min((LANE + 1) * chunk, rowLength);
        int own = 0;
        for (int entry = first; entry < end; entry++)
            own += binCounts[entry];
        chunkSums[TEAM][LANE] = own;
        SYNC_TEAM
        int start = 0;
        for (int lane = 0; lane < TEAM_SIZE; lane++)
            start += lane < LANE ? chunkSums[TEAM][lane] : 0;
        if (LANE == TEAM_SIZE - 1)
            rowStart[TEAM] = ATOMIC_ADD(&counters[NEXT_SLOT], start + own);
        SYNC_TEAM
        start += rowStart[TEAM];
        for (int entry = first; entry < end; entry++) {
            binStarts[entry] = start;
            start += binCounts[entry];
        }
        SYNC_TEAM
    }
}
