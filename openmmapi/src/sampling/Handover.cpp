#include "sampling/Handover.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace PotMap {

bool isReinitializing() {
    // The frames between are the Impl's, the ContextImpl's and, with sanitizers, a few more.
    std::array<void*, 16> frames{};
    const int depth = backtrace(frames.data(), frames.size());
    return std::any_of(frames.begin(), frames.begin() + depth, [](void* address) {
        Dl_info symbol{};
        return dladdr(address, &symbol) != 0 && symbol.dli_sname != nullptr &&
               std::string_view(symbol.dli_sname).rfind("_ZN6OpenMM7Context12reinitialize", 0) == 0;
    });
}

void Handover::put(const void* context, Bequest bequest) {
    const std::scoped_lock lock(mutex);
    bequests.insert_or_assign(context, std::move(bequest));
}

std::optional<Bequest> Handover::take(const void* context) {
    const std::scoped_lock lock(mutex);
    auto found = bequests.extract(context);
    if (found.empty() || !isReinitializing())
        return std::nullopt;
    return std::move(found.mapped());
}

}  // namespace PotMap
