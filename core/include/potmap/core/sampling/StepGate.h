#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace PotMap {

/**
 * Lets one thread use a map while another runs the integrator. A Context is consistent only between steps, so the
 * visitor waits until the stepping thread parks in its next hook. Nothing signals the end of a run: when no hook
 * comes within a few step times, the run is taken to be over.
 */
class StepGate {
public:
    /** For the hook before each step. Waiting visitors go first. */
    std::unique_lock<std::mutex> enterStep();

    /** For a call that changes the Context, whose caller knows that no step runs. */
    std::unique_lock<std::mutex> enterBetweenSteps() { return std::unique_lock(mutex); }

    /** For every other use of the map. */
    std::unique_lock<std::mutex> enterVisit();

private:
    using Clock = std::chrono::steady_clock;
    /** How long a step is assumed to take until two have been timed. */
    static constexpr std::chrono::milliseconds UntimedStep{500};

    std::mutex mutex;
    std::condition_variable changed;
    std::thread::id stepper;
    Clock::time_point lastHook;
    std::array<Clock::duration, 2> lastGaps{UntimedStep, UntimedStep};
    int numWaiting = 0;
    bool parked = false;
};

}  // namespace PotMap
