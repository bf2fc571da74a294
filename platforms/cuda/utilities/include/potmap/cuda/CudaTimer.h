#pragma once

#include <cuda.h>

#include <memory>

namespace OpenMM {
class CudaContext;
}

namespace PotMap {

/**
 * Measures the device's time between two points of a context's current stream.
 *
 * The context must be current in every call, and must outlive the timer. Only seconds() waits for the device.
 */
class CudaTimer {
public:
    explicit CudaTimer(OpenMM::CudaContext& context);

    void start();
    void stop();
    /** Waits until the work before the latest stop() is done, and returns the time since the start() before it. */
    [[nodiscard]] double seconds() const;

private:
    struct EventDeleter {
        void operator()(CUevent event) const;
    };
    using Event = std::unique_ptr<CUevent_st, EventDeleter>;
    static Event createEvent();

    OpenMM::CudaContext& context;
    Event started;
    Event stopped;
};

}  // namespace PotMap
