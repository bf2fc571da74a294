#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "openmm/common/ComputeContext.h"
#include "potmap/common/KernelSource.h"

namespace PotMap {

using DeviceArray = std::unique_ptr<OpenMM::ComputeArray>;

/** A kernel argument of type real4. */
struct Real4 {
    Vector3 xyz{};
    double w = 0;
};

inline OpenMM::mm_double4 toDouble4(const Vector3& v) {
    return {v[0], v[1], v[2], 0};
}

inline OpenMM::mm_int4 toInt4(const Index3& v, int w = 0) {
    return {v[0], v[1], v[2], w};
}

/**
 * One GPU: programs, launches and arrays on a ComputeContext, which must be current in every call. A platform
 * overrides what Common Compute cannot tell.
 */
class Device {
public:
    Device(OpenMM::ComputeContext& context, ThreadLayout layout) : context(context), layout(layout) {}
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;
    virtual ~Device() = default;

    /** The bytes that can still be allocated, as far as the platform knows. */
    virtual double freeMemory() const = 0;

    /** The seconds that the device takes for what `enqueue` gives it. */
    virtual double time(const std::function<void()>& enqueue);

    OpenMM::ComputeContext& getContext() const { return context; }
    const ThreadLayout& getLayout() const { return layout; }
    int realSize() const { return context.getUseDoublePrecision() ? sizeof(double) : sizeof(float); }

    /** Make the plan's program the one that launch() uses. */
    void useProgram(const SamplePlan& plan);

    /** Run a kernel on about `threads` threads; OpenMM caps their number. A tuple stands for its elements. */
    template <class... Arguments>
    void launch(const char* name, double threads, int groupSize, const Arguments&... arguments) {
        Launcher& launcher = findLauncher(name);
        launcher.next = 0;
        (bind(launcher, arguments), ...);
        launcher.kernel->execute(static_cast<int>(std::clamp(threads, 1.0, 1e9)), groupSize);
    }

    /** An array of zeros. It has at least one element, so that it can stand for an unused argument. */
    DeviceArray allocate(double count, int elementSize, const std::string& name);
    /** An array of type `real`. */
    DeviceArray uploadReals(std::vector<double> values, const std::string& name);
    void clear(const DeviceArray& array);

private:
    struct Launcher {
        OpenMM::ComputeKernel kernel;
        int numArguments = 0;
        int next = 0;

        int nextIndex();
    };
    struct Program {
        OpenMM::ComputeProgram compiled;
        std::map<std::string, Launcher, std::less<>> launchers;
    };

    Launcher& findLauncher(const char* name);

    template <class T>
    void bind(Launcher& launcher, const T& value) {
        launcher.kernel->setArg(launcher.nextIndex(), value);
    }
    template <class... Parts>
    void bind(Launcher& launcher, const std::tuple<Parts...>& parts) {
        std::apply([&](const auto&... part) { (this->bind(launcher, part), ...); }, parts);
    }
    static void bind(Launcher& launcher, OpenMM::ArrayInterface* array);
    static void bind(Launcher& launcher, const DeviceArray& array);
    void bind(Launcher& launcher, const Real4& value);

    OpenMM::ComputeContext& context;
    ThreadLayout layout;
    /** By source. OpenMM frees a program only with its Context, so each is compiled once. */
    std::map<std::string, Program> programs;
    Program* current = nullptr;
};

/** The bytes of some arrays. */
template <class... Arrays>
double memoryOf(const Arrays&... arrays) {
    return (0.0 + ... + (arrays ? static_cast<double>(arrays->getSize()) * arrays->getElementSize() : 0.0));
}

}  // namespace PotMap
