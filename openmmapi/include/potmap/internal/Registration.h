#pragma once

#include <string>

#include "openmm/KernelFactory.h"
#include "openmm/Platform.h"

namespace PotMap {

/**
 * Give the platform of exactly this name, if it is present, a `Kernel(platform, context)`. Going by type would not
 * do: the CPU platform is also a ReferencePlatform.
 */
template <class Kernel>
void registerKernel(const std::string& platformName) {
    class Factory : public OpenMM::KernelFactory {
    public:
        OpenMM::KernelImpl* createKernelImpl(std::string /*name*/, const OpenMM::Platform& platform,
                                             OpenMM::ContextImpl& context) const override {
            return new Kernel(platform, context);
        }
    };
    for (int i = 0; i < OpenMM::Platform::getNumPlatforms(); i++)
        if (OpenMM::Platform& platform = OpenMM::Platform::getPlatform(i); platform.getName() == platformName)
            platform.registerKernelFactory(Kernel::Name(), new Factory);
}

template <class... Kernels>
void registerKernels(const std::string& platformName) {
    (registerKernel<Kernels>(platformName), ...);
}

}  // namespace PotMap

/**
 * The entry points of a platform library with these kernels. Without a registerPlatforms() of its own, OpenMM would
 * call another's.
 */
#define POTMAP_PLATFORM_LIBRARY(platformName, ...)          \
    extern "C" void registerPlatforms() {}                  \
    extern "C" void registerKernelFactories() {             \
        PotMap::registerKernels<__VA_ARGS__>(platformName); \
    }
