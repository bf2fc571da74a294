#pragma once

#include <cstddef>
#include <cstdint>
#include <locale>
#include <sstream>
#include <string>
#include <vector>

namespace PotMap {

/** The parts of a message, joined. Numbers do not depend on the locale. */
template <class... Parts>
std::string text(const Parts&... parts) {
    std::ostringstream stream;
    stream.imbue(std::locale::classic());
    (stream << ... << parts);
    return stream.str();
}

/** The shortest text that reads back as the same number. */
std::string exactText(double value);

/** A size such as "1.5 GB". */
std::string memoryText(double bytes);

/** A 64-bit FNV-1a hash in hexadecimal, which tells long lists of settings apart. It is stored in files. */
std::string checksumText(const void* data, std::size_t size);

template <class T>
std::string checksumText(const std::vector<T>& values) {
    return checksumText(values.data(), values.size() * sizeof(T));
}

}  // namespace PotMap
