#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "potmap/core/Record.h"
#include "potmap/core/sampling/SamplingRule.h"
#include "potmap/core/settings/SamplingSettings.h"

namespace PotMap {

/** What an Impl leaves to its successor in Context::reinitialize(). */
struct Bequest {
    Description settings;
    SamplingRule rule;
    std::int64_t numSamples = 0;
    /** Nothing if the average could not be saved. */
    std::optional<Record> state;
    /** False once the successor knows that the Context's state was not restored. */
    bool wasRestored = true;
};

/**
 * Whether the caller runs inside Context::reinitialize(). OpenMM does not tell a Force: a new Context often has the
 * address of a dead one, and can be given its step count and time. So this looks at the call stack.
 */
bool isReinitializing();

/** Holds a Force's bequests from one Impl's end to the next one's start. Contexts on several threads share it. */
class Handover {
public:
    void put(const void* context, Bequest bequest);
    /** Nothing, unless this very Context is being reinitialized. */
    std::optional<Bequest> take(const void* context);

private:
    std::mutex mutex;
    std::map<const void*, Bequest> bequests;
};

}  // namespace PotMap
