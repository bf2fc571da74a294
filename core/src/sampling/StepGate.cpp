#include "potmap/core/sampling/StepGate.h"

#include <algorithm>

namespace PotMap {

std::unique_lock<std::mutex> StepGate::enterStep() {
    const auto arrival = Clock::now();
    std::unique_lock lock(mutex);
    if (stepper != std::thread::id())
        lastGaps = {lastGaps[1], arrival - lastHook};
    stepper = std::this_thread::get_id();
    lastHook = arrival;
    if (numWaiting > 0) {
        parked = true;
        changed.notify_all();
        changed.wait(lock, [this] { return numWaiting == 0; });
        parked = false;
        lastHook = Clock::now();
    }
    return lock;
}

std::unique_lock<std::mutex> StepGate::enterVisit() {
    std::unique_lock lock(mutex);
    if (stepper == std::thread::id() || stepper == std::this_thread::get_id() || parked)
        return lock;
    // A gap can hold a pause between two runs, so the shorter of the last two is the better guess at a step.
    const auto patience = std::chrono::seconds(1) + 4 * std::min(lastGaps[0], lastGaps[1]);
    numWaiting++;
    changed.wait_until(lock, lastHook + patience, [this] { return parked; });
    numWaiting--;
    changed.notify_all();
    return lock;
}

}  // namespace PotMap
