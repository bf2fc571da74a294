#pragma once

#include <memory>
#include <optional>
#include <string>

#include "map/BlockKeeper.h"
#include "map/MapPlanner.h"
#include "openmm/Kernel.h"
#include "potmap/core/average/Average.h"
#include "potmap/internal/SampleKernel.h"

namespace PotMap {

/** Builds one Context's map: derives each sample's geometry and weight, and drives the kernel. */
class MapCollector : public Collector {
public:
    /** The settings must be valid for the System. */
    MapCollector(OpenMM::ContextImpl& context, Settings given);

    std::string getBackend() override { return hasSums ? kernel().getBackend() : poisson->getBackend(); }
    Description describe() const override;
    std::int64_t countSamples() override;
    double sumWeights() override;
    void loadPositions(const double* coordinates) override;
    Record save() override;
    void restore(Record state) override;
    void reset() override;
    void noteJump() override;

    SampleTimings timeSamples(int count);
    /** Choose the grid from the current positions, unless it is chosen already. Throws if one is not finite. */
    Grid defineGrid();
    PotentialMap getMap();
    /** With the boundary and the algorithm that are in effect. */
    const Settings& getSettings() const { return settings; }

private:
    /** What the samples so far have shown of the charges and the mesh. */
    struct Findings {
        /** The weighted mean of PotentialMap::chargeSignature, and the weight that it covers. */
        std::array<double, 4> signature{};
        double weight = 0;
        /** The net charge that is farthest from zero. */
        double netCharge = 0;
        /** The largest relative error measured, or -1; its absolute size in the channel's unit; the channel. */
        Vector3 meshError{-1, 0, 0};
    };
    /** A sample that the kernel is ready for, or has already computed in trying a plan. */
    struct Prepared {
        SampleGeometry geometry;
        std::optional<MapPlanner::Trial> trial;
    };

    bool addPositions(const Vector3& field, bool report, double weight) override;

    SampleKernel& kernel() { return handle.getAs<SampleKernel>(); }
    /** Choose the layout and the fit if they are not yet chosen. False if a position is not finite. */
    bool chooseFrame(const Box& box);
    /** Nothing is returned if the sample must be skipped. */
    std::optional<Prepared> prepareSample();
    void updateCharges();
    /** `planes`, with the current charges. */
    MapCollector& updatedPlanes();
    /** Have a solution for this sample. False if it must be skipped. */
    bool prepareSolution(const SampleGeometry& geometry, bool isManual);
    bool addToSums(const Prepared& prepared, double weight, bool report);
    SampleTimings timeSolves(int count);
    /** The weight in the average's unit, which this may change. Nothing if the sample turns out to be skipped. */
    std::optional<double> scaleWeight(double weight);
    void finishSamples(int count, double weight);
    std::vector<std::string> findWarnings() const;

    Settings settings;
    std::vector<Channel> channels;
    OpenMM::Kernel handle;
    MapPlanner planner;
    /** False if every channel is solved for, so that the SampleKernel has nothing to do. */
    bool hasSums;
    std::optional<PoissonChannels> poisson;
    Average average;
    BlockKeeper keeper;
    Findings findings;
    /** The map of the groups, if only they are plane averages. This one then has the total alone. */
    std::unique_ptr<MapCollector> planes;

    /** The version of the charges that the kernel has, and that the next two are of. */
    std::int64_t chargesVersion = 0;
    std::array<double, 4> signature{};
    double netCharge = 0;
};

}  // namespace PotMap
