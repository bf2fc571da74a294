#include "potmap/common/DeviceProgram.h"

namespace PotMap {

int DeviceProgram::Launcher::nextIndex() {
    if (next == numArguments) {
        kernel->addArg();
        numArguments++;
    }
    return next++;
}

DeviceProgram::Launcher& DeviceProgram::findLauncher(const char* name) {
    auto found = launchers.find(name);
    if (found == launchers.end())
        found = launchers.emplace(name, Launcher{compiled->createKernel(name)}).first;
    return found->second;
}

void DeviceProgram::bind(Launcher& launcher, OpenMM::ArrayInterface* array) {
    launcher.kernel->setArg(launcher.nextIndex(), *array);
}

void DeviceProgram::bind(Launcher& launcher, const DeviceArray& array) {
    launcher.kernel->setArg(launcher.nextIndex(), *array);
}

void DeviceProgram::bind(Launcher& launcher, const Real& real) {
    if (realIsDouble)
        bind(launcher, real.value);
    else
        bind(launcher, static_cast<float>(real.value));
}

void DeviceProgram::bind(Launcher& launcher, const Real4& value) {
    const auto& [x, y, z] = value.xyz;
    if (realIsDouble)
        launcher.kernel->setArg(launcher.nextIndex(), OpenMM::mm_double4(x, y, z, value.w));
    else
        launcher.kernel->setArg(launcher.nextIndex(),
                                OpenMM::mm_float4(static_cast<float>(x), static_cast<float>(y), static_cast<float>(z),
                                                  static_cast<float>(value.w)));
}

}  // namespace PotMap
