#pragma once

#include <new>
#include <string>
#include <vector>

#include "openmm/OpenMMException.h"
#include "openmm/Vec3.h"
#include "potmap/core/Geometry.h"
#include "potmap/core/Text.h"

namespace PotMap {

/** A setter's check. */
template <class... Parts>
void require(bool condition, const char* setter, const Parts&... message) {
    if (!condition)
        throw OpenMM::OpenMMException(text(setter, ": ", message...));
}

/** A setter's check of a position. */
Vector3 checkedPoint(const char* setter, const char* name, const OpenMM::Vec3& value);

/** A setter's check that a list of particles is not empty, and has no negative or repeated index. */
void checkParticles(const char* setter, std::vector<int> indices);

/** Run `action`, and report every failure as an OpenMMException. */
template <class Action>
auto reportingErrors(Action&& action) {
    try {
        return action();
    } catch (const OpenMM::OpenMMException&) {
        throw;
    } catch (const std::bad_alloc&) {
        throw OpenMM::OpenMMException(
            "sampling ran out of host memory; the average so far is intact. For a map, use a larger spacing or a "
            "smaller grid");
    } catch (const std::exception& error) {
        throw OpenMM::OpenMMException(error.what());
    }
}

}  // namespace PotMap
