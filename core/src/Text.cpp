#include "potmap/core/Text.h"

#include <array>
#include <charconv>
#include <iomanip>

namespace PotMap {

std::string exactText(double value) {
    std::array<char, 32> buffer{};
    // Adding zero turns -0 into 0.
    return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value + 0.0).ptr};
}

std::string memoryText(double bytes) {
    if (bytes < 1e9)
        return text(std::fixed, std::setprecision(1), bytes / 1e6, " MB");
    return bytes < 1e18 ? text(std::fixed, std::setprecision(1), bytes / 1e9, " GB")
                        : text(std::setprecision(3), bytes / 1e9, " GB");
}

std::string checksumText(const void* data, std::size_t size) {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (std::size_t i = 0; i < size; i++)
        hash = (hash ^ static_cast<const unsigned char*>(data)[i]) * 0x100000001b3;
    return text(std::hex, std::setfill('0'), std::setw(16), hash);
}

}  // namespace PotMap
