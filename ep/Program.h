#pragma once

#include <ostream>

#include "Backend.h"

namespace PotMap::EP {

struct Console {
    std::ostream& out;
    std::ostream& err;
    bool errIsTerminal = false;
};

/** All of potmap-ep. Takes the arguments after the program's name, and returns the exit code. */
int runProgram(const std::vector<std::string>& arguments, const std::function<Cuda()>& connectCuda,
               const Console& console);

}  // namespace PotMap::EP
