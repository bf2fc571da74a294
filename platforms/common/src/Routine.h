#pragma once

#include <functional>
#include <utility>

#include "potmap/common/Device.h"

namespace PotMap {

/** Launches that repeat with the same arguments. A device that can record them spares the host all but one. */
class Routine {
public:
    /** Only the first time may `enqueue` do anything besides launching, such as allocating what it needs. */
    void run(Device& device, const std::function<void()>& enqueue) {
        if (std::exchange(hasRun, true) && !replay)
            replay = device.record(enqueue);
        if (replay)
            replay();
        else
            enqueue();
    }

private:
    bool hasRun = false;
    std::function<void()> replay;
};

}  // namespace PotMap
