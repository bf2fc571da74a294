#include "ProgressBar.h"

#include <cmath>
#include <iomanip>
#include <string>

namespace PotMap::EP {
namespace {

constexpr int Width = 40;
constexpr const char* EraseLine = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar(std::ostream& out, bool terminal, double quietSeconds)
    : out(out), terminal(terminal), quietSeconds(quietSeconds) {}

ProgressBar::~ProgressBar() {
    if (terminal && shownPercent >= 0) {
        out << EraseLine << std::flush;
    }
}

void ProgressBar::show(double fraction) {
    const int grain = terminal ? 1 : 10;
    const int percent = static_cast<int>(100 * fraction);
    const bool unchanged = shownPercent >= 0 && percent / grain == shownPercent / grain;
    const double elapsed = stopwatch.seconds();
    if (unchanged || elapsed < quietSeconds || fraction <= 0) {
        return;
    }
    shownPercent = percent;
    const int filled = percent * Width / 100;
    out << (terminal ? EraseLine : "") << '[' << std::string(filled, '#') << std::string(Width - filled, '.') << "] "
        << std::setw(3) << percent << "%, " << std::lround(elapsed * (1 - fraction) / fraction) << " s left"
        << (terminal ? "" : "\n") << std::flush;
}

}  // namespace PotMap::EP
