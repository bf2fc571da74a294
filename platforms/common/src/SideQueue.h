#pragma once

#include <functional>
#include <utility>

#include "openmm/common/ComputeContext.h"

namespace PotMap {

/** A queue for work that the simulation need not wait for. The context must be current in every call. */
class SideQueue {
public:
    explicit SideQueue(OpenMM::ComputeContext& context)
        : context(context), queue(context.createQueue()), ready(context.createEvent()), done(context.createEvent()) {
        ready->enqueue();
        done->enqueue();
    }

    /** What `enqueue` gives the device goes here, and follows all that the simulation's queue holds now. */
    void run(const std::function<void()>& enqueue) {
        ready->enqueue();
        ready->queueWait(queue);
        context.setCurrentQueue(queue);
        try {
            enqueue();
        } catch (...) {
            leave();
            throw;
        }
        leave();
    }

    /** Make what the simulation's queue gets from now on, blocking copies included, follow the work here. */
    void rejoin() {
        if (std::exchange(isAhead, false))
            done->queueWait(context.getCurrentQueue());
    }

    /** Make this thread wait for the work here. */
    void wait() {
        ready->wait();  // OpenCL may hold back the simulation's queue until something waits for it.
        done->wait();
    }

private:
    void leave() {
        done->enqueue();
        context.restoreDefaultQueue();
        isAhead = true;
    }

    OpenMM::ComputeContext& context;
    OpenMM::ComputeQueue queue;
    OpenMM::ComputeEvent ready, done;
    bool isAhead = false;
};

}  // namespace PotMap
