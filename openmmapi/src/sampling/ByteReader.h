#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "potmap/core/Record.h"
#include "potmap/core/settings/SamplingSettings.h"

namespace PotMap {

/** Reads a checkpoint's numbers, and its lists: a uint64 count, then the items. */
class ByteReader {
public:
    explicit ByteReader(std::string_view bytes) : bytes(bytes) {}

    template <class T>
    T next() {
        T item{};
        if constexpr (std::is_trivially_copyable_v<T>) {
            std::memcpy(&item, take(1, sizeof(T)), sizeof(T));
        } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
            for (auto count = next<std::uint64_t>(); count > 0; count--)
                item.push_back(next<std::string>());
        } else {
            const auto count = next<std::uint64_t>();
            const char* data = take(count, sizeof(item[0]));
            item.resize(count);
            std::copy_n(data, count * sizeof(item[0]), reinterpret_cast<char*>(item.data()));
        }
        return item;
    }

private:
    const char* take(std::size_t count, std::size_t itemSize) {
        if (count > bytes.size() / itemSize)
            throw std::invalid_argument("it is corrupted (a field runs past the end)");
        const char* data = bytes.data();
        bytes.remove_prefix(count * itemSize);
        return data;
    }

    std::string_view bytes;
};

/** What follows the settings in a checkpoint of version 1, which only maps wrote, as today's record. */
Record readVersion1(ByteReader& body, const Description& settings);

}  // namespace PotMap
