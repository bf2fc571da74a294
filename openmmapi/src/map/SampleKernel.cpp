#include "potmap/internal/SampleKernel.h"

namespace PotMap {

std::mutex& fftPlannerMutex() {
    static std::mutex mutex;
    return mutex;
}

}  // namespace PotMap
