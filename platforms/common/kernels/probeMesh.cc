// Many probes: one pass of particle-mesh Ewald for each group.
//
// The items of a pass are the group's sources, from rank `range.x` up to `range.y`, and then the probes. The probes
// have bins of their own, after the sources', so that neighbouring threads read the same memory.

/** The threads that work on one source or probe. */
#define NUM_LANES 8

DEVICE inline void unpackSize(int4 vector, int* size) {
    size[0] = vector.x;
    size[1] = vector.y;
    size[2] = vector.z;
}

/** Of one set of bins. Each row along x has one more entry than bins, for its end. */
DEVICE inline int countEntries(int4 numBins) {
    return (numBins.x + 1) * numBins.y * numBins.z;
}

/** Give each item its bin and its place in it, and clear the mesh. */
KERNEL void countProbeBins(PROBE_PARAMETERS, int2 range, int4 numBins, GLOBAL int* RESTRICT binCounts,
                           GLOBAL int2* RESTRICT places, GLOBAL int* RESTRICT nextSlots, GLOBAL real* RESTRICT mesh,
                           int numNodes) {
    if (GLOBAL_ID < 2)
        nextSlots[GLOBAL_ID] = 0;
    int size[3];
    unpackSize(numBins, size);
    const int numSources = range.y - range.x;
    FOR_EACH(item, skipped[row] ? 0 : numSources + numProbes) {
        double at[3];
        unpack(sources[item < numSources ? range.x + item : probes[item - numSources].y], at);
        const int entry = findBin(size, at) + (item < numSources ? 0 : countEntries(numBins));
        places[item] = make_int2(entry, ATOMIC_ADD(&binCounts[entry], 1));
    }
    FOR_EACH(node, numNodes)
    mesh[node] = 0;
}

/** Rows are short, so each entry sums the bins before it. A row's last entry claims the row's slots. */
KERNEL void layOutProbeBins(int4 numBins, GLOBAL const int* RESTRICT binCounts, GLOBAL int* RESTRICT binStarts,
                            GLOBAL int* RESTRICT rowStarts, GLOBAL int* RESTRICT nextSlots) {
    FOR_EACH(entry, 2 * countEntries(numBins)) {
        const int bin = entry % (numBins.x + 1);
        int start = 0;
        for (int before = entry - bin; before < entry; before++)
            start += binCounts[before];
        binStarts[entry] = start;
        if (bin == numBins.x)
            rowStarts[entry / (numBins.x + 1)] = ATOMIC_ADD(&nextSlots[entry / countEntries(numBins)], start);
    }
}

/** Put the items into their bins, return the counts to zero, and spread the sources on the mesh. */
KERNEL void spreadProbeSources(PROBE_PARAMETERS, int2 range, int4 numBins, GLOBAL int* RESTRICT binCounts,
                               GLOBAL const int2* RESTRICT places, GLOBAL const int* RESTRICT binStarts,
                               GLOBAL const int* RESTRICT rowStarts, GLOBAL Packed* RESTRICT binned,
                               GLOBAL int* RESTRICT binnedRanks, GLOBAL int* RESTRICT binnedProbes, int4 meshSize,
                               GLOBAL real* RESTRICT mesh) {
    if (skipped[row])
        return;
    const int numSources = range.y - range.x;
    double at[3];
    FOR_EACH(item, numSources + numProbes) {
        const int2 place = places[item];
        const int slot = rowStarts[place.x / (numBins.x + 1)] + binStarts[place.x] + place.y;
        binCounts[place.x] = 0;
        if (item < numSources) {
            const double4 source = sources[range.x + item];
            unpack(source, at);
            binned[slot] = pack(at, (real)source.w);
            binnedRanks[slot] = range.x + item;
        } else {
            binnedProbes[slot] = item - numSources;
        }
    }
    int size[3];
    unpackSize(meshSize, size);
    for (int rank = range.x + GLOBAL_ID / NUM_LANES; rank < range.y; rank += GLOBAL_SIZE / NUM_LANES) {
        const double4 source = sources[rank];
        unpack(source, at);
        if (source.w != 0)
            spreadSource(ORDER, size, at, (real)source.w, LOCAL_ID % NUM_LANES, NUM_LANES, mesh);
    }
}

KERNEL void scaleProbeModes(GLOBAL const struct Cell* RESTRICT sharedCell, int4 meshSize, int numModes,
                            GLOBAL const real* RESTRICT sharpening, GLOBAL real2* RESTRICT modes) {
    const struct Cell cell = *sharedCell;
    int size[3];
    unpackSize(meshSize, size);
    FOR_EACH(mode, numModes) {
        const real factor = modeFactor(&cell, size, sharpening, mode);
        const real2 value = modes[mode];
        modes[mode] = make_real2(factor * value.x, factor * value.y);
    }
}

KERNEL void FEW_REGISTERS(GROUP_SIZE)
    readProbeMesh(PROBE_PARAMETERS, OUTPUT_PARAMETERS, int2 range, int group, int4 numBins, double cutoff,
                  GLOBAL const int* RESTRICT binStarts, GLOBAL const int* RESTRICT rowStarts,
                  GLOBAL const Packed* RESTRICT binned, GLOBAL const int* RESTRICT binnedRanks,
                  GLOBAL const int* RESTRICT binnedProbes, int4 meshSize, GLOBAL const real* RESTRICT mesh) {
    LOCAL real scratch[NUM_VALUES * (GROUP_SIZE + 1)];
    const struct Cell cell = *sharedCell;
    const struct Bins bins = {
        {numBins.x, numBins.y, numBins.z}, (real)cutoff, binStarts, rowStarts, binned, binnedRanks};
    int size[3];
    unpackSize(meshSize, size);
    const int lane = LOCAL_ID % NUM_LANES;
    const int count = skipped[row] ? 0 : numProbes;
    for (int first = GROUP_ID * (GROUP_SIZE / NUM_LANES); first < count; first += GLOBAL_SIZE / NUM_LANES) {
        const int slot = first + LOCAL_ID / NUM_LANES;
        const int probe = binnedProbes[min(slot, count - 1)];
        const int4 ends = probes[probe];
        const struct Exclusions exclusions = {excludedRanks, exclusionStarts[probe], exclusionStarts[probe + 1]};
        real values[NUM_VALUES] = {0, 0, 0, 0, 0};
        for (int end = 0; slot < count && end < countSites(ends.x); end++) {
            struct Site site;
            loadSite(&cell, sources, ends, end, &site);
            struct Reading sum = {0, 0, 0, 0};
            addMeshPotential(&cell, ORDER, size, mesh, site.at, lane, NUM_LANES, &sum);
            for (int i = exclusions.first + lane; i < exclusions.end; i += NUM_LANES) {
                const int rank = excludedRanks[i];
                const double4 source = sources[rank];
                double at[3];
                unpack(source, at);
                if (rank >= range.x && rank < range.y)
                    removeExcluded(&cell, coreSquared(&bins), site.at, at, (real)source.w, &sum);
            }
            // The longest loop comes last, when the site's coordinates no longer need registers.
            addNeighbours(&cell, &bins, site.at, &exclusions, lane, NUM_LANES, &sum);
            addSite(&site, &sum, values);
        }
        for (int i = 0; i < NUM_VALUES; i++)
            scratch[i * (GROUP_SIZE + 1) + LOCAL_ID] = values[i];
        SYNC_THREADS
        if (slot < count && lane < shape.x) {
            real total = 0;
            for (int i = 0; i < NUM_LANES; i++)
                total += scratch[lane * (GROUP_SIZE + 1) + LOCAL_ID - lane + i];
            addToGroup(OUTPUT, probe, lane, group, total);
            addToTotal(OUTPUT, probe, lane, total);
        }
        SYNC_THREADS
    }
}
