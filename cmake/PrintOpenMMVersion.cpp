#include <cstdio>

#include "openmm/Platform.h"

int main() {
    std::fputs(OpenMM::Platform::getOpenMMVersion().c_str(), stdout);
}
