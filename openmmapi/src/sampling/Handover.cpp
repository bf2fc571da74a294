#include "sampling/Handover.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace PotMap {

namespace {

bool isCalledFrom(std::string_view mangledName) {
    // The frames between are the Impl's, those of one or two Contexts and, with sanitizers, a few more.
    std::array<void*, 24> frames{};
    const int depth = backtrace(frames.data(), frames.size());
    return std::any_of(frames.begin(), frames.begin() + depth, [&](void* address) {
        Dl_info symbol{};
        return dladdr(address, &symbol) != 0 && symbol.dli_sname != nullptr &&
               std::string_view(symbol.dli_sname).rfind(mangledName, 0) == 0;
    });
}

}  // namespace

bool isReinitializing() {
    return isCalledFrom("_ZN6OpenMM7Context12reinitialize");
}

bool isCreatingInnerContext() {
    return isCalledFrom("_ZN6OpenMM11ContextImpl19createLinkedContext");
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
