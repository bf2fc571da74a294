#pragma once

#include <cstdint>
#include <optional>

namespace PotMap {

/**
 * Picks the frames that a reporter with the same interval sees. OpenMM calls a Force before a step, never after, so
 * a frame is due once the step that led to it has been seen, and stays due until it is claimed.
 */
class SamplingRule {
public:
    explicit SamplingRule(int interval) : interval(interval) {}

    bool isFrame(std::int64_t step) const { return interval > 0 && step % interval == 0; }
    bool isDue(std::int64_t step) const { return isFrame(step) && lastSeen == step - 1; }
    bool hasSeenSteps() const { return lastSeen.has_value(); }

    /** Whether this step's frame is due. Afterwards it no longer is. */
    bool claim(std::int64_t step) {
        if (!isDue(step))
            return false;
        lastSeen = step;
        latestFrame = step;
        return true;
    }

    /** For the hook that runs before the integrator leaves `step`. */
    void beginStep(std::int64_t step) { lastSeen = step; }

    /** The latest frame that was claimed, if it lies beyond this step, so that stepping on would repeat it. */
    std::optional<std::int64_t> frameBeyond(std::int64_t step) const {
        return latestFrame > step ? latestFrame : std::nullopt;
    }
    /** Let the steps count anew: the frames so far are gone, or belong to another stage of the run. */
    void forgetFrames() { latestFrame.reset(); }
    /** Go on from an average that was saved at this step. */
    void resumeAt(std::int64_t step, bool hasSamples) {
        *this = SamplingRule(interval);
        if (hasSamples && interval > 0)
            latestFrame = step - step % interval;
    }

private:
    int interval;
    std::optional<std::int64_t> lastSeen;
    std::optional<std::int64_t> latestFrame;
};

}  // namespace PotMap
