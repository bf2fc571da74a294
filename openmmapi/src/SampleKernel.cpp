#include "potmap/internal/SampleKernel.h"

#include <unistd.h>

#include "openmm/OpenMMException.h"
#include "potmap/core/Text.h"

namespace PotMap {

std::mutex& fftPlannerMutex() {
    static std::mutex mutex;
    return mutex;
}

void requireMemory(double bytes, double available, const std::string& place) {
    if (!(bytes <= available))
        throw OpenMM::OpenMMException(text("the potential map would need ", memoryText(bytes), " of memory, but ",
                                           place, " has ", memoryText(available),
                                           "; use a larger spacing, a smaller grid or a larger error tolerance"));
}

void requireHostMemory(double bytes) {
    requireMemory(bytes, static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE)),
                  "this machine");
}

}  // namespace PotMap
