#pragma once

// The one list of a map's settings that setters, XML, checkpoints and results all go by.

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "potmap/core/Record.h"
#include "potmap/core/settings/Settings.h"

namespace PotMap {

/** A setting that is one number or one of a few choices. */
struct ScalarSetting {
    /** The values that it may have. */
    struct Domain {
        bool (*contains)(double);
        /** What follows "must" in a refusal. */
        const char* requirement;
    };
    enum class Scope : std::uint8_t {
        Map,  ///< it gives the values their meaning
        Run   ///< it only has to stay the same for one average to continue
    };

    /** In a record, after "settings/". */
    const char* name;
    const char* setter;
    const char* xmlName;
    /** The version of the XML that introduced it. A later setting is written and described only if it was changed. */
    int version;
    std::variant<double Settings::*, int Settings::*> field;
    /** What a refusal calls it. */
    const char* noun;
    Domain domain;
    Scope scope = Scope::Map;
    /** Whether it has any effect; null if it always has. */
    bool (*matters)(const Settings&) = nullptr;
    /** The words that stand for some of its values. */
    std::map<int, std::string> words = {};
    /** Whether the word is the typed value too. */
    bool isChoice = false;

    double get(const Settings& settings) const;
    /** Throws std::invalid_argument if the value is outside the domain. */
    void set(Settings& settings, double value) const;
    bool isDefault(const Settings& settings) const { return get(settings) == get(Settings()); }
};

const std::vector<ScalarSetting>& scalarSettings();
const ScalarSetting& findSetting(std::string_view name);

/** Lengths are kept to a range, in nm, whose squares and ratios single precision can hold. */
extern const ScalarSetting::Domain PositiveLength;

// In these, the boundary and the algorithm must not be automatic.

/** The settings that give a map's values their meaning. */
Description describeMap(const Settings& settings);

/** Those, and all others that must stay the same for one average to continue. */
Description describeRun(const Settings& settings);

/** Enter what describeMap() covers in a record: typed under "settings/", and as text under "text/". */
void recordSettings(const Settings& settings, Record& record);

}  // namespace PotMap
