#pragma once

#include <optional>
#include <vector>

#include "potmap/core/fit/FitPlan.h"
#include "potmap/core/fit/GridLayout.h"
#include "potmap/core/mesh/LinePlan.h"
#include "potmap/core/mesh/MeshPlan.h"

namespace PotMap {

/** The relative change along x, y and z that turns one box into another. Infinite if the box is also sheared. */
Vector3 findStretch(const Box& from, const Box& to);
/** Whether the boxes differ by no more than this stretch. */
bool isWithin(double slack, const Box& from, const Box& to);

/** One pass over the sources: one kernel and one method, for channels that have no particle in common. */
struct SumPlan {
    struct Layer {
        int channel;
        std::vector<int> particles;
        /** Whether a particle's strength is 1 instead of its charge. */
        bool countsParticles = false;
    };

    std::vector<Layer> layers;
    /** Whether the particles' dipoles and quadrupoles count too. Only the host's kernels can sum those. */
    bool hasMoments = false;
    PairKernel kernel;
    /** A factor on the strengths. */
    double scale = 1;
    double exclusionRadius = 0;
    /** Without either, the sum is direct. */
    std::optional<MeshPlan> mesh;
    std::optional<LinePlan> line;
    /**
     * Within which a kernel may let samples in slightly different boxes share a convolution. Only for a cell mesh on
     * which the grid's points keep their places as the box stretches.
     */
    std::optional<double> sharingTolerance;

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

    /** A barostat's smallest moves change the potential by about the tolerance. Only a correction gives slack. */
    bool isDueBefore(const SampleGeometry& next, double slack = 0) const {
        return count > 0 && followsBox && !isWithin(slack, first.box, next.box);
    }
    /** Returns whether the convolution is due now. */
    bool add(const SampleGeometry& geometry) {
        if (count == 0)
            first = geometry;
        return ++count == limit;
    }
    void clear() { count = 0; }

    int size() const { return count; }
    /** That of the first sample. */
    const SampleGeometry& geometry() const { return first; }

private:
    /** Up to here, what single precision cuts off a summed density is small beside one sample. */
    static constexpr int MaxSamples = 1 << 16;

    bool followsBox;
    int limit;
    int count = 0;
    SampleGeometry first;
};

}  // namespace PotMap
