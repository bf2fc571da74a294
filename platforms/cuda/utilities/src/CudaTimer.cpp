#include "potmap/cuda/CudaTimer.h"

#include <CudaContext.h>

#include "potmap/cuda/CudaCheck.h"

namespace PotMap {

CudaTimer::CudaTimer(OpenMM::CudaContext& context) : context(context), started(createEvent()), stopped(createEvent()) {}

void CudaTimer::start() {
    checkCuda(cuEventRecord(started.get(), context.getCurrentStream()), "starting a CUDA timer");
}

void CudaTimer::stop() {
    checkCuda(cuEventRecord(stopped.get(), context.getCurrentStream()), "stopping a CUDA timer");
}

double CudaTimer::seconds() const {
    checkCuda(cuEventSynchronize(stopped.get()), "waiting for the CUDA device");
    float milliseconds = 0;
    checkCuda(cuEventElapsedTime(&milliseconds, started.get(), stopped.get()), "reading a CUDA timer");
    return 1e-3 * milliseconds;
}

CudaTimer::Event CudaTimer::createEvent() {
    CUevent event = nullptr;
    checkCuda(cuEventCreate(&event, CU_EVENT_DEFAULT), "creating a CUDA event");
    return Event(event);
}

void CudaTimer::EventDeleter::operator()(CUevent event) const {
    // A destructor cannot report a failure, and a device that has failed says so at its next call.
    cuEventDestroy(event);
}

}  // namespace PotMap
