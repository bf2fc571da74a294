#pragma once

#include "openmm/internal/ContextImpl.h"
#include "potmap/internal/WatchedKernel.h"

namespace PotMap {

/**
 * From the end of the Context's creation on, tell the listener of every change that a script or a barostat makes.
 * To be called from ForceImpl::initialize, by a listener that lives as long as the Context can be changed.
 */
void watchContext(OpenMM::ContextImpl& context, ContextListener& listener);

}  // namespace PotMap
