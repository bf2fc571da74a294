#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "openmm/common/ComputeContext.h"
#include "potmap/core/Geometry.h"

namespace PotMap {

using DeviceArray = std::unique_ptr<OpenMM::ComputeArray>;

/** A kernel argument of type real. */
struct Real {
    double value;
};

/** A kernel argument of type real4, or a struct of four reals. */
struct Real4 {
    Vector3 xyz{};
    double w = 0;
};

inline OpenMM::mm_double4 toDouble4(const Vector3& v) {
    return {v[0], v[1], v[2], 0};
}

inline OpenMM::mm_int4 toInt4(const Index3& v) {
    return {v[0], v[1], v[2], 0};
}

/** One compiled source. Every launch binds all its arguments, so several users can share a program. */
class DeviceProgram {
public:
    DeviceProgram(OpenMM::ComputeContext& context, const std::string& source)
        : compiled(context.compileProgram(source)), realIsDouble(context.getUseDoublePrecision()) {}

    /** Run a kernel on about `threads` threads; OpenMM caps their number. A tuple stands for its elements. */
    template <class... Arguments>
    void launch(const char* name, double threads, int groupSize, const Arguments&... arguments) {
        Launcher& launcher = findLauncher(name);
        launcher.next = 0;
        (bind(launcher, arguments), ...);
        launcher.kernel->execute(static_cast<int>(std::clamp(threads, 1.0, 1e9)), groupSize);
    }

private:
    struct Launcher {
        OpenMM::ComputeKernel kernel;
        int numArguments = 0;
        int next = 0;

        int nextIndex();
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
    void bind(Launcher& launcher, const Real& real);
    void bind(Launcher& launcher, const Real4& value);

    OpenMM::ComputeProgram compiled;
    bool realIsDouble;
    std::map<std::string, Launcher, std::less<>> launchers;
};

}  // namespace PotMap
