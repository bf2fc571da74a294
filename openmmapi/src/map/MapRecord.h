#pragma once

#include "potmap/PotentialMap.h"
#include "potmap/core/Record.h"

namespace PotMap {

/** A map as named arrays, which are moved rather than copied. The settings are those that were in effect. */
Record toRecord(PotentialMap map, const Settings& settings);

}  // namespace PotMap
