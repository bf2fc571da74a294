#include "Workers.h"

#include <sstream>

#include "openmm/reference/ReferencePlatform.h"

namespace PotMap {

Workers::Workers(const OpenMM::Platform& cpuPlatform, OpenMM::ContextImpl& context) {
    int count = 0;  // To a ThreadPool, this means one for each processor.
    if (dynamic_cast<const OpenMM::ReferencePlatform*>(&context.getPlatform()) != nullptr)
        count =
            static_cast<OpenMM::ReferencePlatform::PlatformData*>(context.getPlatformData())->threads.getNumThreads();
    else
        std::istringstream(cpuPlatform.getPropertyDefaultValue("Threads")) >> count;
    if (count != 1)
        pool = std::make_unique<OpenMM::ThreadPool>(count);
}

}  // namespace PotMap
