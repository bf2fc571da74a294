#pragma once

#include <optional>
#include <vector>

#include "potmap/core/FitPlan.h"
#include "potmap/core/GridLayout.h"
#include "potmap/core/LinePlan.h"
#include "potmap/core/MeshPlan.h"

namespace PotMap {

/** One pass over the sources: one kernel and one method, for channels that have no particle in common. */
struct SumPlan {
    struct Layer {
        int channel;
        std::vector<int> particles;
    };

    std::vector<Layer> layers;
    /** Whether a particle's strength is 1 instead of its charge. */
    bool countsParticles = false;
    PairKernel kernel;
    double exclusionRadius = 0;
    /** Without either, the sum is direct. */
    std::optional<MeshPlan> mesh;
    std::optional<LinePlan> line;

    /** The geometry when the plan was made. The number of grid points never changes. */
    SampleGeometry geometry;
    bool periodic = false;
    bool rotates = false;

    std::size_t numSources() const;

    /** Whether a sample needs a list of the images within reach. */
    bool needsImages() const { return !line && (!hasCellMesh() || mesh->remainder.radius > 0); }

    /** Where, relative to the grid's origin, an image of a source must lie to be listed for a sample. */
    Region reach(const Grid& grid) const;

    /** An upper bound on the images of one source that are listed. */
    double maxImages(const SampleGeometry& sample) const;

    /** Whether a mesh is the periodic cell, so that only samples with one cell can share a convolution. */
    bool hasCellMesh() const { return line || (mesh && !mesh->levels.empty() && !mesh->levels[0].window); }

    /** Whether every sample needs its own convolution, because the cell turns with the fit. */
    bool convolvesEachSample() const { return hasCellMesh() && rotates; }
};

/** What a kernel computes for each sample: one frame, then each pass. */
struct SamplePlan {
    bool periodic = false;
    FitPlan fit;
    /** At least one. */
    std::vector<SumPlan> sums;
};

/** The samples whose charge an accumulator has spread and not yet convolved, and the rule for when it must. */
class Backlog {
public:
    explicit Backlog(const SumPlan& plan)
        : followsBox(plan.hasCellMesh()), limit(plan.convolvesEachSample() ? 1 : MaxSamples) {}

    /** A barostat's smallest moves already change the potential by about the tolerance, so any change counts. */
    bool isDueBefore(const SampleGeometry& next) const { return count > 0 && followsBox && next.box != latest.box; }
    /** Returns whether the convolution is due now. */
    bool add(const SampleGeometry& geometry) {
        latest = geometry;
        return ++count == limit;
    }
    void clear() { count = 0; }

    int size() const { return count; }
    /** That of the latest sample. */
    const SampleGeometry& geometry() const { return latest; }

private:
    /** Up to here, what single precision cuts off a summed density is small beside one sample. */
    static constexpr int MaxSamples = 1 << 16;

    bool followsBox;
    int limit;
    int count = 0;
    SampleGeometry latest;
};

}  // namespace PotMap
