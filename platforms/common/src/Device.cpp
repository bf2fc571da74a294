#include "potmap/common/Device.h"

#include <chrono>
#include <cmath>

#include "openmm/OpenMMException.h"
#include "potmap/core/Text.h"

namespace PotMap {

namespace {

class ReorderCounter : public OpenMM::ComputeContext::ReorderListener {
public:
    explicit ReorderCounter(std::shared_ptr<std::int64_t> count) : count(std::move(count)) {}
    void execute() override { ++*count; }

private:
    std::shared_ptr<std::int64_t> count;
};

}  // namespace

Device::Device(OpenMM::ComputeContext& context, ThreadLayout layout)
    : context(context), layout(layout), reorderings(std::make_shared<std::int64_t>(0)) {
    context.addReorderListener(new ReorderCounter(reorderings));
}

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

std::shared_ptr<void> Device::allocateOnHost(std::size_t bytes) {
    return {::operator new(bytes), [](void* memory) { ::operator delete(memory); }};
}

DeviceProgram& Device::compile(const std::string& source) {
    return programs.try_emplace(source, context, source).first->second;
}

DeviceArray Device::allocate(double count, int elementSize, const std::string& name) {
    auto array = std::make_unique<OpenMM::ComputeArray>();
    try {
        array->initialize(context, static_cast<std::size_t>(std::max(count, 1.0)), elementSize, name);
    } catch (const OpenMM::OpenMMException& error) {
        throw OpenMM::OpenMMException(text("sampling could not get ", memoryText(count * elementSize),
                                           " of device memory; use a larger spacing or a smaller grid (", error.what(),
                                           ")"));
    }
    allocations++;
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
    if (clearing == nullptr)
        clearing = &compile(clearingSource());
    clearing->launch("clearWords", words, layout.groupSize(), array, static_cast<std::int64_t>(words));
}

void Device::checkFFT(const OpenMM::FFT3D& fft, const DeviceArray& mesh, const DeviceArray& modes) const {
    if (!context.getUseDoublePrecision())
        return;
    const auto pattern = [](std::size_t node) { return static_cast<double>(node * node % 1009) / 1009; };
    std::vector<double> values(mesh->getSize());
    for (std::size_t node = 0; node < values.size(); node++)
        values[node] = pattern(node);
    mesh->upload(values);
    fft->execFFT(*mesh, *modes, true);
    fft->execFFT(*modes, *mesh, false);
    mesh->download(values);
    for (std::size_t node = 0; node < values.size(); node++)
        if (!(std::abs(values[node] / static_cast<double>(values.size()) - pattern(node)) < 1e-6))
            throw OpenMM::OpenMMException(
                text("this device's Fourier transform of ", values.size(),
                     " nodes is wrong in double precision; use mixed precision or the CPU platform"));
}

}  // namespace PotMap
