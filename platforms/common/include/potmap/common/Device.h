#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "openmm/common/ComputeContext.h"
#include "openmm/internal/ContextImpl.h"
#include "potmap/common/DeviceProgram.h"
#include "potmap/common/KernelSource.h"

namespace PotMap {

/**
 * One GPU: programs, launches and arrays on a ComputeContext, which must be current in every call. A platform
 * overrides what Common Compute cannot tell.
 */
class Device {
public:
    Device(OpenMM::ComputeContext& context, ThreadLayout layout);
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;
    virtual ~Device() = default;

    /** The bytes that can still be allocated, as far as the platform knows. */
    virtual double freeMemory() const = 0;

    /** The seconds that the device takes for what `enqueue` gives it. */
    virtual double time(const std::function<void()>& enqueue);

    /** Memory that a download can fill while the host goes on. The context must be current when it is freed. */
    virtual std::shared_ptr<void> allocateOnHost(std::size_t bytes);

    /** Whether a second queue runs beside the simulation's. */
    virtual bool overlapsQueues() const { return false; }
    /** The work-groups that a long kernel in that queue may have, if it is to leave the simulation room. */
    virtual int groupsBesideSimulation() const { return context.getNumThreadBlocks(); }

    /** A function that makes the launches of `enqueue`, which are not made now. It is empty if there is no such way. */
    virtual std::function<void()> record(const std::function<void()>& /*enqueue*/) { return {}; }

    OpenMM::ComputeContext& getContext() const { return context; }
    const ThreadLayout& getLayout() const { return layout; }
    int realSize() const { return context.getUseDoublePrecision() ? sizeof(double) : sizeof(float); }

    /** Whether it has the double precision and the 64-bit atomics that the kernels need. */
    bool canRun() const { return context.getSupportsDoublePrecision() && context.getSupports64BitGlobalAtomics(); }
    /** How often OpenMM has reordered the atoms since this was made. */
    std::int64_t countReorderings() const { return *reorderings; }
    std::int64_t countAllocations() const { return allocations; }

    /** The program lives as long as this does. */
    DeviceProgram& compile(const std::string& source);

    /** An array of zeros. It has at least one element, so that it can stand for an unused argument. */
    DeviceArray allocate(double count, int elementSize, const std::string& name);
    /** An array of type `real`. */
    DeviceArray uploadReals(std::vector<double> values, const std::string& name);
    void clear(const DeviceArray& array);

    /**
     * Throw if a real transform in double precision fails to return what it was given, as it does for some sizes on
     * PoCL. This overwrites both arrays.
     */
    void checkFFT(const OpenMM::FFT3D& fft, const DeviceArray& mesh, const DeviceArray& modes) const;

private:
    OpenMM::ComputeContext& context;
    ThreadLayout layout;
    /** By source. OpenMM frees a program only with its Context, so each is compiled once. */
    std::map<std::string, DeviceProgram> programs;
    DeviceProgram* clearing = nullptr;
    std::int64_t allocations = 0;
    /** Shared with a listener that OpenMM owns. */
    std::shared_ptr<std::int64_t> reorderings;
};

/** A kernel on a GPU platform's first device, which holds the positions also when there are several. */
template <class Kernel, class GpuPlatform, class GpuDevice>
class OnFirstDevice : public Kernel {
public:
    OnFirstDevice(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : Kernel(platform,
                 std::make_unique<GpuDevice>(
                     *static_cast<typename GpuPlatform::PlatformData*>(context.getPlatformData())->contexts[0])) {}
};

template <class T>
DeviceArray uploadItems(Device& device, const std::vector<T>& items, const std::string& name) {
    DeviceArray array = device.allocate(static_cast<double>(items.size()), sizeof(T), name);
    if (!items.empty())
        array->upload(items);
    return array;
}

/** The bytes of some arrays. */
template <class... Arrays>
double memoryOf(const Arrays&... arrays) {
    return (0.0 + ... + (arrays ? static_cast<double>(arrays->getSize()) * arrays->getElementSize() : 0.0));
}

}  // namespace PotMap
