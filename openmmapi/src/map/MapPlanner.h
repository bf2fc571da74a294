#pragma once

#include <optional>
#include <string>
#include <vector>

#include "potmap/core/mesh/MeshCheck.h"
#include "potmap/core/settings/Channels.h"
#include "potmap/internal/Charges.h"
#include "potmap/internal/SampleKernel.h"

namespace PotMap {

/** Makes a map's plans, tries each on the kernel, and says when a changed box calls for another. */
class MapPlanner {
public:
    /** The state that a plan is made for. The positions are finite. */
    struct Occasion {
        const GridLayout& layout;
        const FitPlan& fit;
        const SampleGeometry& geometry;
        const std::vector<Vector3>& positions;
        const Charges& charges;
    };

    /** What trying a plan gave. */
    struct Trial {
        /** The occasion's sample with a weight of 1, which the kernel no longer holds. */
        Sums sample;
        /** That of the channel with the largest relative error, and the channel. */
        MeshError error;
        std::size_t channel = 0;
    };

    /** The arguments must outlive this. The settings' boundary and algorithm are not automatic. */
    MapPlanner(const Settings& settings, const std::vector<Channel>& channels)
        : settings(&settings), channels(&channels) {}

    /** Note a sample, and return whether it needs a new plan. Throws if no plan can serve it. */
    bool needsPlan(const SampleGeometry& geometry, double boxSlack);

    /**
     * Configure the kernel, charges included, which must hold nothing uncollected. A plan with a mesh is compared with
     * the exact sum, and made tighter if it misses the tolerance. Throws if the kernel's result is nonsense.
     */
    std::optional<Trial> configure(SampleKernel& kernel, const Occasion& occasion);

private:
    PairKernel kernelOf(int quantity, double tolerance) const;
    bool usesMesh(int quantity) const;
    /** For layers of one quantity whose charges have this width of their own, and for a share of the tolerance. */
    std::vector<SumPlan> makeSums(const Occasion& occasion, std::vector<SumPlan::Layer> layers, double width,
                                  double share) const;
    /** `shares` has, for each pass, the share of the tolerance to plan for. */
    SamplePlan makePlan(const Occasion& occasion, const std::vector<double>& shares) const;
    /** Also fills `errors` with each pass's largest relative error; 0 where tightening cannot help. */
    Trial tryPlan(SampleKernel& kernel, const SamplePlan& candidate, const Occasion& occasion,
                  const std::vector<double>& shares, std::vector<double>& errors) const;
    /** Compare a channel of the occasion's sample with the exact sum. The scene has no sources yet. */
    MeshError checkChannel(int channel, double share, const Occasion& occasion, Scene scene, const Sums& sample) const;
    void checkGeometry(const SamplePlan& candidate, const SampleGeometry& geometry) const;

    const Settings* settings;
    const std::vector<Channel>* channels;
    std::vector<std::vector<int>> passes;
    std::vector<double> tightness;
    bool mayMixOrders = false;
    /** What the kernel is configured for. */
    std::optional<SamplePlan> plan;
    Box latestBox{};
    /** That of the latest sample that could not share a convolution with those before. */
    Box sharedBox{};

    /** How many samples the plan takes to share a box. It is measured anew after ever more changes of the box. */
    double samplesPerBox = SamplesPerRead;
    double numSamples = 0;
    double numChanges = 0;
    double changesAtNextLook = 4;
};

}  // namespace PotMap
