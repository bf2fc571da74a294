// What a plane average does in every sample. The host convolves the rows.

/** `rows` is indexed [copy][layer][node or point]. The copies keep threads from all adding to the same few nodes. */
KERNEL void spreadOnLines(SAMPLE_PARAMETERS, LIST_PARAMETERS, int numParticles, int numLayers, int numCopies, int axis,
                          double period, double spacing, double smearing, double meshSmearing, int numNodes,
                          int numPoints, GLOBAL double* RESTRICT rows) {
    if (!admitSample(SAMPLE))
        return;
    const struct Line line = {period, spacing, smearing, meshSmearing, numNodes, numPoints};
    const int rowLength = line.numNodes + line.numPoints;
    GLOBAL double* copy = rows + (int)GROUP_ID % numCopies * (mm_long)numLayers * rowLength;
    FOR_EACH(slot, numParticles) {
        const real4 source = inCell[slot];
        if (source.w != 0)
            addToLine(&line, axis == 0 ? source.x : (axis == 1 ? source.y : source.z), source.w,
                      copy + LAYER_START(slot, rowLength));
    }
}
