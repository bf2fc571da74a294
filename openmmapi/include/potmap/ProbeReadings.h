#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "openmm/Vec3.h"
#include "potmap/core/Record.h"

namespace PotMap {

/** What one probe reads. */
struct ProbeReading {
    double potential = 0;   ///< kJ/mol/e
    OpenMM::Vec3 field;     ///< kJ/mol/nm/e
    double projection = 0;  ///< the field along the bond; NaN for other probes
};

/** The readings of FieldProbes so far, as an independent value. An index out of range throws OpenMMException. */
class ProbeReadings {
public:
    /** In place of a group: the sum of all. */
    static constexpr int Total = -1;

    explicit ProbeReadings(Record record);

    int getNumProbes() const { return static_cast<int>(field<std::vector<std::int64_t>>("probe_kinds").size()); }
    /** The group that holds the applied field's share, which follows those of setGroups; -1 if there is no field. */
    int getAppliedGroup() const { return static_cast<int>(field<std::int64_t>("applied_group")); }
    /** 0 if there are neither groups nor an applied field. */
    int getNumGroups() const { return static_cast<int>(field<std::int64_t>("num_groups")); }
    std::int64_t getNumSamples() const { return field<std::int64_t>("num_samples"); }
    /** The samples that were left out because a position was not finite. */
    std::int64_t getNumSkipped() const { return field<std::int64_t>("num_skipped"); }
    const std::vector<std::string>& getWarnings() const { return field<std::vector<std::string>>("warnings"); }

    /** The weighted mean over the samples. */
    ProbeReading getMean(int probe, int group = Total) const;

    /** The weights of the complete blocks, 16 to 31 in a long run, whose scatter gives the errors. */
    const std::vector<double>& getBlockWeights() const { return field<std::vector<double>>("block_weights"); }
    ProbeReading getBlockMean(int block, int probe, int group = Total) const;

    /** The step of each sample, but for those whose rows discardSeries has freed. */
    const std::vector<std::int64_t>& getSteps() const { return field<std::vector<std::int64_t>>("steps"); }
    /** The reading at getSteps()[row]. A group needs GroupSeries. */
    ProbeReading getSeries(std::size_t row, int probe, int group = Total) const;

    /** All of it as named arrays, which is what Python receives. */
    Record toRecord() && { return std::move(record); }

private:
    template <class T>
    const T& field(const char* name) const {
        return std::get<T>(record.fields.at(name));
    }

    /** From an array indexed [row][probe][value][group]. */
    template <class T>
    ProbeReading read(const std::vector<T>& values, int numGroups, std::size_t row, int probe, int group) const;

    Record record;
};

}  // namespace PotMap
