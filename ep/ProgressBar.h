#pragma once

#include <ostream>

#include "Stopwatch.h"

namespace PotMap::EP {

/** Appears once a run has lasted a while. A terminal gets one line, redrawn and then erased; a log, a line per tenth.
 */
class ProgressBar {
public:
    ProgressBar(std::ostream& out, bool terminal, double quietSeconds = 1);
    ~ProgressBar();
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;

    void show(double fraction);

private:
    std::ostream& out;
    bool terminal;
    double quietSeconds;
    Stopwatch stopwatch;
    int shownPercent = -1;
};

}  // namespace PotMap::EP
