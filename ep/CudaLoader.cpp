#include <dlfcn.h>

#include <filesystem>

#include "Backend.h"

namespace PotMap::EP {
namespace {

/** The module stays loaded until the program ends. */
void connect(Cuda& cuda) {
    const auto prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
    const auto path = prefix / "lib" / POTMAP_EP_CUDA_MODULE;
    if (!std::filesystem::exists(path)) {
        throw std::runtime_error("this installation was built without CUDA: there is no " + path.string());
    }
    void* module = dlopen(path.c_str(), RTLD_NOW);
    void* entry = module != nullptr ? dlsym(module, "potmapEpConnectCuda") : nullptr;
    if (entry == nullptr) {
        const std::string reason = dlerror();
        const bool driverMissing = reason.rfind("libcuda.so", 0) == 0;
        throw std::runtime_error((driverMissing ? "no NVIDIA driver is installed: " : "a library did not load: ") +
                                 reason);
    }
    reinterpret_cast<decltype(&potmapEpConnectCuda)>(entry)(cuda);
    if (cuda.devices.empty()) {
        throw std::runtime_error("the NVIDIA driver reports no device");
    }
}

}  // namespace

Cuda loadCuda() {
    Cuda cuda;
    try {
        connect(cuda);
    } catch (const std::exception& error) {
        cuda.devices.clear();
        cuda.whyNot = error.what();
    }
    return cuda;
}

}  // namespace PotMap::EP
