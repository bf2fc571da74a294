#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "potmap/core/Record.h"
#include "potmap/core/sampling/SamplingRule.h"
#include "potmap/internal/Collector.h"

namespace PotMap {

/** What a Collector knows of its System. */
struct Electrostatics {
    Charges charges;
    AppliedField appliedField;
};

/** What an Impl leaves to its successor in Context::reinitialize(). */
struct Bequest {
    Description settings;
    SamplingRule rule;
    /** For a sample that is still due. */
    Conditions conditions;
    Electrostatics electrostatics;
    std::int64_t numSamples = 0;
    /** Nothing if the average could not be saved. */
    std::optional<Record> state = std::nullopt;
};

// OpenMM tells a Force neither of these, so they look at the call stack.

/**
 * Whether the caller runs inside Context::reinitialize(). A new Context often has the address of a dead one, and can
 * be given its step count and time.
 */
bool isReinitializing();
/** Whether the Context that is being created is the inner one of a CustomCVForce or an ATMForce. */
bool isCreatingInnerContext();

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
