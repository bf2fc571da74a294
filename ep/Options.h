#pragma once

#include <optional>

#include "ProblemClass.h"

namespace PotMap::EP {

enum class Platform : std::uint8_t { Cuda, Cpu, Reference };

const char* nameOf(Platform platform);

constexpr int MaxThreads = 4096;

struct Options {
    enum class Action : std::uint8_t { Run, ListDevices, Help, Version };

    Action action = Action::Run;
    const ProblemClass* problem = &findClass("A");
    std::optional<Platform> platform;   ///< Named, or implied by another option. Empty for the best present.
    std::optional<std::string> device;  ///< Only the list of devices can tell whether this is valid.
    std::optional<int> threads;
    std::optional<int> blocks;
    bool absoluteSums = false;
    bool json = false;
};

/** Reads the arguments after the program's name. Throws UsageError. */
Options parseOptions(std::vector<std::string> arguments);

/** A whole number from minimum to maximum, or nothing if the text is anything else. */
std::optional<int> parseNumber(const std::string& text, int minimum, int maximum);

const char* helpText();

}  // namespace PotMap::EP
