#include "Json.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>

namespace PotMap::EP::Json {
namespace {

std::string join(const std::vector<std::string>& items) {
    std::string text;
    for (const std::string& item : items) {
        text += (text.empty() ? "" : ", ") + item;
    }
    return text;
}

}  // namespace

std::string string(const std::string& value) {
    std::string text = "\"";
    for (const char character : value) {
        if (character == '"' || character == '\\' || static_cast<unsigned char>(character) < ' ') {
            std::array<char, 7> escape{};
            text.append(escape.data(), std::snprintf(escape.data(), escape.size(), "\\u%04x", character));
        } else {
            text += character;
        }
    }
    return text + '"';
}

std::string integer(std::uint64_t value) {
    return std::to_string(value);
}

std::string real(double value) {
    if (!std::isfinite(value)) {
        return Null;
    }
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

std::string boolean(bool value) {
    return value ? "true" : "false";
}

std::string array(const std::vector<std::string>& items) {
    return "[" + join(items) + "]";
}

std::string object(const Members& members) {
    std::vector<std::string> items;
    items.reserve(members.size());
    for (const auto& [key, value] : members) {
        items.push_back(string(key) + ": " + value);
    }
    return "{" + join(items) + "}";
}

}  // namespace PotMap::EP::Json
