#pragma once

#include "potmap/PotentialMap.h"
#include "potmap/core/Record.h"

// Groups that are plane averages beside a whole total are a second map of the same samples.
namespace PotMap {

/** The settings of that second map. */
Settings settingsOfPlanes(Settings settings);

/** Give the map of the total the groups of the second. */
void adoptGroups(PotentialMap& map, PotentialMap planes);

/** The second map's part of a saved state. If that has whole groups instead, they are averaged over the planes. */
Record takeStateOfPlanes(Record& state, const Settings& settings, int numParticles);

}  // namespace PotMap
