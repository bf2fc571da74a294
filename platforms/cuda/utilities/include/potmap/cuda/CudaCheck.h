#pragma once

#include <cuda.h>

namespace PotMap {

/** Throws an OpenMMException, "Error <action>: <the driver's reason>", unless a driver call succeeded. */
void checkCuda(CUresult result, const char* action);

}  // namespace PotMap
