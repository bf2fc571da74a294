#include "potmap/ProbeReadings.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "potmap/core/probes/ProbeSettings.h"
#include "potmap/internal/Errors.h"

namespace PotMap {

ProbeReadings::ProbeReadings(Record record) : record(std::move(record)) {}

template <class T>
ProbeReading ProbeReadings::read(const std::vector<T>& values, int numGroups, std::size_t row, int probe,
                                 int group) const {
    const auto numValues = static_cast<std::size_t>(field<std::int64_t>("num_values"));
    const std::size_t rowLength = numValues * numGroups * getNumProbes();
    require(probe >= 0 && probe < getNumProbes(), "ProbeReadings", "there is no probe ", probe);
    require(group >= Total && group < getNumGroups(), "ProbeReadings", "there is no group ", group);
    require(row < values.size() / rowLength, "ProbeReadings", "there is no block or sample ", row);
    const auto value = [&](std::size_t index) -> double {
        const T* shares = values.data() + row * rowLength + (probe * numValues + index) * numGroups;
        return group == Total ? std::accumulate(shares, shares + numGroups, 0.0) : shares[group];
    };
    const auto kind = static_cast<Probe::Kind>(field<std::vector<std::int64_t>>("probe_kinds")[probe]);
    const bool isBond = kind == Probe::Kind::Bond || kind == Probe::Kind::Midpoint;
    return {value(0), {value(1), value(2), value(3)}, isBond ? value(4) : std::numeric_limits<double>::quiet_NaN()};
}

ProbeReading ProbeReadings::getMean(int probe, int group) const {
    return read(field<std::vector<double>>("mean"), std::max(getNumGroups(), 1), 0, probe, group);
}

ProbeReading ProbeReadings::getBlockMean(int block, int probe, int group) const {
    return read(field<std::vector<float>>("block_means"), std::max(getNumGroups(), 1), block, probe, group);
}

ProbeReading ProbeReadings::getSeries(std::size_t row, int probe, int group) const {
    const std::int64_t kept = field<std::int64_t>("series_kept");
    require(kept != ProbeSettings::NoSeries, __func__, "no series was kept; see setSeries");
    require(group == Total || kept == ProbeSettings::GroupSeries, __func__, "a group's series needs GroupSeries");
    return read(field<std::vector<double>>("series"), kept == ProbeSettings::GroupSeries ? getNumGroups() : 1, row,
                probe, group);
}

}  // namespace PotMap
