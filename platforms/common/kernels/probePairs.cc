// Few probes, or many groups, or an open boundary: every pair of a site and a source.

/** The threads that sum each value in the first of a reduction's two stages. */
#define NUM_PARTS 8

/** Give thread i the work-group's sum of value i. */
DEVICE inline real sumValues(const real* values, IN_LOCAL real* scratch) {
    for (int i = 0; i < NUM_VALUES; i++)
        scratch[i * GROUP_SIZE + LOCAL_ID] = values[i];
    SYNC_THREADS
    if (LOCAL_ID < NUM_VALUES * NUM_PARTS) {
        const int first = LOCAL_ID / NUM_PARTS * GROUP_SIZE + LOCAL_ID % NUM_PARTS;
        real part = 0;
        for (int i = 0; i < GROUP_SIZE; i += NUM_PARTS)
            part += scratch[first + i];
        scratch[first] = part;
    }
    SYNC_THREADS
    real total = 0;
    for (int i = 0; LOCAL_ID < NUM_VALUES && i < NUM_PARTS; i++)
        total += scratch[LOCAL_ID * GROUP_SIZE + i];
    SYNC_THREADS
    return total;
}

/**
 * A thread sums one run at one site. A run holds the first rank, the end and the group of some successive sources; a
 * site is twice its probe plus its end. The threads of a work-group share a site, or a run if there are many sites.
 */
KERNEL void FEW_REGISTERS(GROUP_SIZE)
    sumProbePairs(PROBE_PARAMETERS, OUTPUT_PARAMETERS, GLOBAL const real* RESTRICT sharedWaves,
                  GLOBAL const int* RESTRICT sites, int numSites, GLOBAL const int4* RESTRICT runs, int numRuns) {
    LOCAL real scratch[NUM_VALUES * GROUP_SIZE];
    LOCAL real4 waveRoom[NUM_WAVES + 1];  // Its type aligns it.
    IN_LOCAL real* waves = (IN_LOCAL real*)waveRoom;
    const struct Truncation cut = TRUNCATION;
    for (int i = LOCAL_ID; i < NUM_WAVES * (cut.isSkewed ? 4 : 1); i += GROUP_SIZE)
        waves[i] = sharedWaves[i];
    SYNC_THREADS
    const struct Cell cell = *sharedCell;
    const bool sharesSite = numSites < GROUP_SIZE;
    const int numShared = sharesSite ? numSites : numRuns;
    const int numOwn = sharesSite ? numRuns : numSites;
    const int numTiles = skipped[row] ? 0 : numShared * ((numOwn + GROUP_SIZE - 1) / GROUP_SIZE);
    for (int tile = GROUP_ID; tile < numTiles; tile += NUM_GROUPS) {
        const int firstOwn = tile / numShared * GROUP_SIZE;
        const bool isActive = firstOwn + (int)LOCAL_ID < numOwn;
        const int own = min(firstOwn + (int)LOCAL_ID, numOwn - 1);
        const int code = sites[sharesSite ? tile % numShared : own];
        const int4 run = runs[sharesSite ? own : tile % numShared];
        const int probe = code / 2;
        struct Site site;
        loadSite(&cell, sources, probes[probe], code % 2, &site);
        const struct Exclusions exclusions = {excludedRanks, exclusionStarts[probe], exclusionStarts[probe + 1]};
        int nextExclusion = findExclusion(&exclusions, run.x);
        struct Reading sum = {0, 0, 0, 0};
        for (int rank = run.x; isActive && rank < run.y; rank++) {
            const bool excluded = nextExclusion < exclusions.end && excludedRanks[nextExclusion] == rank;
            nextExclusion += excluded ? 1 : 0;
            const double4 source = sources[rank];
            double at[3];
            unpack(source, at);
            READ_MEMORY_ANEW
            addSource(&cell, &cut, waves, site.at, at, (real)source.w, excluded, &sum);
        }
        real values[NUM_VALUES] = {0, 0, 0, 0, 0};
        addSite(&site, &sum, values);

        // Threads that add to the same address take turns, so they first add up among themselves.
        const bool sharesGroup = sharesSite && runs[firstOwn].z == runs[min(firstOwn + GROUP_SIZE, numOwn) - 1].z;
        const real total = sumValues(values, scratch);
        UNROLLED for (int i = 0; i < NUM_VALUES; i++) {
            if (isActive && i < shape.x && !sharesGroup)
                addToGroup(OUTPUT, probe, i, run.z, values[i]);
            if (isActive && i < shape.x && !sharesSite)
                addToTotal(OUTPUT, probe, i, values[i]);
        }
        if (sharesGroup && LOCAL_ID < shape.x)
            addToGroup(OUTPUT, probe, LOCAL_ID, run.z, total);
        if (sharesSite && LOCAL_ID < shape.x)
            addToTotal(OUTPUT, probe, LOCAL_ID, total);
    }
}
