#include <unistd.h>

#include <iostream>

#include "Program.h"

int main(int argc, char** argv) {
    return PotMap::EP::runProgram({argv + 1, argv + argc}, PotMap::EP::loadCuda,
                                  {std::cout, std::cerr, isatty(STDERR_FILENO) == 1});
}
