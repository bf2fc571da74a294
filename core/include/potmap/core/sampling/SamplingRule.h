#pragma once

#include <cstdint>
#include <optional>

namespace PotMap {

/**
 * Picks the frames that a reporter with the same interval sees. OpenMM calls a Force before a step, never after, so
 * a frame is due once the step that led to it has been seen, and stays due until a hook or a read claims it.
 */
class SamplingRule {
public:
    explicit SamplingRule(int interval) : interval(interval) {}

    bool isDue(std::int64_t step) const { return interval > 0 && step % interval == 0 && lastSeen == step - 1; }

    /** Whether this step's frame is due. Afterwards it no longer is. */
    bool claim(std::int64_t step) {
        const bool due = isDue(step);
        if (due)
            lastSeen = step;
        return due;
    }

    /** Like claim(), for the hook that runs before the integrator leaves `step`. */
    bool beginStep(std::int64_t step) {
        const bool due = isDue(step);
        lastSeen = step;
        return due;
    }

private:
    int interval;
    std::optional<std::int64_t> lastSeen;
};

}  // namespace PotMap
