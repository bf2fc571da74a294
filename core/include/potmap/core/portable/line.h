#pragma once

#define LINE_ORDER 4

/** A LinePlan in one sample's box. Lengths are in nm, from the grid's origin. */
struct Line {
    double period;
    double spacing;
    double smearing;
    double meshSmearing;
    int numNodes;
    int numPoints;
};

/** The mean of |z + x| over a Gaussian x, less |z|. Times -2 pi, it is what smearing adds to a sheet's potential. */
PORTABLE double sheetRounding(double distance, double sigma) {
    if (sigma == 0)
        return 0;
    const double x = distance * 0.7071067811865476 / sigma;
    return sigma * 0.7978845608028654 * exp(-x * x) - distance * erfc(x);  // sqrt(2/pi)
}

/**
 * Add a source that lies `periods` along the axis to a row: the nodes of the mesh, then the grid's points, which get
 * the remainder.
 */
PORTABLE_REAL void addToLine(const struct Line* line, real periods, real strength, IN_GLOBAL double* row) {
    real weights[LINE_ORDER];
    const int first = locateOnMesh(LINE_ORDER, line->numNodes, periods, weights);
    for (int i = 0; i < LINE_ORDER; i++)
        addShared(row + (first + i < line->numNodes ? first + i : first + i - line->numNodes), strength * weights[i]);
    if (line->meshSmearing == line->smearing)
        return;
    const double reach = 6 * line->meshSmearing;
    const double own = (periods - floor(periods)) * line->period;
    const int lastImage = (int)floor(((line->numPoints - 1) * line->spacing + reach - own) / line->period);
    for (int image = (int)ceil((-reach - own) / line->period); image <= lastImage; image++) {
        const double z = own + image * line->period;
        const int last = (int)fmin(floor((z + reach) / line->spacing), line->numPoints - 1.0);
        for (int point = (int)fmax(ceil((z - reach) / line->spacing), 0.0); point <= last; point++) {
            const double distance = fabs(point * line->spacing - z);
            addShared(row + line->numNodes + point,
                      strength * 6.283185307179586 *
                          (sheetRounding(distance, line->meshSmearing) - sheetRounding(distance, line->smearing)));
        }
    }
}
