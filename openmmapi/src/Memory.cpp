#include "potmap/internal/Memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "openmm/OpenMMException.h"
#include "potmap/core/Text.h"

namespace PotMap {

void requireMemory(double bytes, double available, const std::string& place) {
    if (!(bytes <= available))
        throw OpenMM::OpenMMException(text("the potential map would need ", memoryText(bytes), " of memory, but ",
                                           place, " has ", memoryText(available),
                                           "; use a larger spacing, a smaller grid or a larger error tolerance"));
}

double hostMemory() {
    static const double bytes =
        static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_RSS, &limit);
    return std::min(bytes, static_cast<double>(limit.rlim_cur));
}

void requireHostMemory(double bytes) {
    requireMemory(bytes, hostMemory(), "this machine");
}

void adviseLargePages(void* start, std::size_t bytes) {
    constexpr std::size_t largePage = 2 << 20;
    if (std::align(largePage, largePage, start, bytes) != nullptr)
        madvise(start, bytes - bytes % largePage, MADV_HUGEPAGE);
}

}  // namespace PotMap
