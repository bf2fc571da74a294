#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "openmm/Kernel.h"
#include "potmap/core/average/Average.h"
#include "potmap/core/poisson/Solute.h"
#include "potmap/internal/PoissonKernel.h"

namespace PotMap {

/**
 * The channels of a map that are solutions of the Poisson-Boltzmann equation.
 *
 * A solution is held until the next, and stands for the samples in between. It goes into the sums with the weight that
 * the tally has gained meanwhile, so a sample that a device has skipped does not count.
 */
class PoissonChannels {
public:
    /** All arguments must outlive this. The settings' boundary is not automatic by the first solve. */
    PoissonChannels(OpenMM::ContextImpl& context, const Settings& settings, const std::vector<Channel>& channels);

    /** What the tally needs to know of a frame. */
    struct Frame {
        bool isDoubtful = false;
        Word hash = 0;
    };

    /** To be called before each sample reaches the tally. */
    void beginSample(const Sums& sums);
    /** Whether the held solution may stand for a sample of this step. */
    bool covers(std::int64_t step, const Charges& charges) const;
    /** Make the next sample solve anew. */
    void expire() { heldUntil = std::nullopt; }

    /**
     * Solve for the current positions. The average's tally must be up to date. Returns false if a position is not
     * finite, and throws if the solver does not converge.
     */
    bool solve(Average& average, const SampleGeometry& geometry, const Charges& charges);
    /** That of the latest solve. */
    const Frame& getFrame() const { return frame; }

    /** Bring the sums up to their tally. */
    void collect(Sums& sums);

    std::string getBackend() { return parts[0].kernel().getBackend(); }
    double memory() const;

private:
    struct Part {
        std::size_t channel;
        OpenMM::Kernel handle;
        std::optional<Solute> solute = std::nullopt;
        std::unique_ptr<PoissonPlan> plan = nullptr;

        PoissonKernel& kernel() { return handle.getAs<PoissonKernel>(); }
    };

    /** Find the molecules, and tell the first kernel which positions to read. False if one is not finite. */
    bool begin(const FitPlan& fit, const Box& box);
    void solvePart(Part& part, const std::vector<Vector3>& own, const Grid& grid, const Charges& charges) const;
    void addHeld(Sums& sums);

    OpenMM::ContextImpl& context;
    const Settings& settings;
    const std::vector<Channel>& channels;
    std::vector<Part> parts;
    std::vector<Vector3> positions;
    Frame frame;

    /** The tally's weight that the sums cover. Nothing from a collection, which may change it, to the next sample. */
    std::optional<double> coveredWeight;
    /** The last step that the held solution stands for, and the version of its charges. */
    std::optional<std::int64_t> heldUntil;
    std::int64_t heldCharges = 0;
};

}  // namespace PotMap
