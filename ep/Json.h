#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

/** Each function returns JSON text, and the containers take it. */
namespace PotMap::EP::Json {

using Members = std::vector<std::pair<std::string, std::string>>;

constexpr const char* Null = "null";

std::string string(const std::string& value);
std::string integer(std::uint64_t value);
/** JSON has no NaN or infinity: those become null. */
std::string real(double value);
std::string boolean(bool value);
std::string array(const std::vector<std::string>& items);
std::string object(const Members& members);

}  // namespace PotMap::EP::Json
