#include "potmap/common/Device.h"

#include <chrono>

#include "openmm/OpenMMException.h"
#include "potmap/core/Text.h"

namespace PotMap {

double Device::time(const std::function<void()>& enqueue) {
    const OpenMM::ComputeEvent event = context.createEvent();
    const auto finish = [&] {
        event->enqueue();
        event->wait();
        return std::chrono::steady_clock::now();
    };
    const auto start = finish();
    enqueue();
    return std::chrono::duration<double>(finish() - start).count();
}

void Device::useProgram(const SamplePlan& plan) {
    const std::string source = kernelSource(plan, layout);
    Program& program = programs[source];
    if (!program.compiled)
        program.compiled = context.compileProgram(source);
    current = &program;
}

int Device::Launcher::nextIndex() {
    if (next == numArguments) {
        kernel->addArg();
        numArguments++;
    }
    return next++;
}

Device::Launcher& Device::findLauncher(const char* name) {
    auto found = current->launchers.find(name);
    if (found == current->launchers.end())
        found = current->launchers.emplace(name, Launcher{current->compiled->createKernel(name)}).first;
    return found->second;
}

void Device::bind(Launcher& launcher, OpenMM::ArrayInterface* array) {
    launcher.kernel->setArg(launcher.nextIndex(), *array);
}

void Device::bind(Launcher& launcher, const DeviceArray& array) {
    launcher.kernel->setArg(launcher.nextIndex(), *array);
}

void Device::bind(Launcher& launcher, const Real4& value) {
    const auto& [x, y, z] = value.xyz;
    if (context.getUseDoublePrecision())
        launcher.kernel->setArg(launcher.nextIndex(), OpenMM::mm_double4(x, y, z, value.w));
    else
        launcher.kernel->setArg(launcher.nextIndex(),
                                OpenMM::mm_float4(static_cast<float>(x), static_cast<float>(y), static_cast<float>(z),
                                                  static_cast<float>(value.w)));
}

DeviceArray Device::allocate(double count, int elementSize, const std::string& name) {
    auto array = std::make_unique<OpenMM::ComputeArray>();
    try {
        array->initialize(context, static_cast<std::size_t>(std::max(count, 1.0)), elementSize, name);
    } catch (const OpenMM::OpenMMException& error) {
        throw OpenMM::OpenMMException(text("the potential map could not get ", memoryText(count * elementSize),
                                           " of device memory; use a larger spacing or a smaller grid (", error.what(),
                                           ")"));
    }
    clear(array);
    return array;
}

DeviceArray Device::uploadReals(std::vector<double> values, const std::string& name) {
    DeviceArray array = allocate(static_cast<double>(values.size()), realSize(), name);
    values.resize(array->getSize());
    array->upload(values, true);
    return array;
}

void Device::clear(const DeviceArray& array) {
    const double words = memoryOf(array) / sizeof(int);
    launch("clearWords", words, layout.groupSize(), array, static_cast<std::int64_t>(words));
}

}  // namespace PotMap
