#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "potmap/core/Record.h"

namespace PotMap {

/** The conditions under which the samples of an average were taken. Its size does not grow with the run. */
struct RunLog {
    /** Neither list gets longer than this. */
    static constexpr std::size_t MaxEntries = 16;

    /** The first and the last step of each stage, which ends where the step count goes back. */
    std::vector<std::array<std::int64_t, 2>> steps;
    /** The thermostat's, in K and in rising order. Of more than MaxEntries, the inner ones are left out. */
    std::vector<double> temperatures;
    /** The weighted mean of the uniform field on the charges, in kJ/mol/nm/e; NaN if it is not uniform. */
    Vector3 appliedField{};
    /** The weight of the samples in that mean. */
    double weight = 0;
    /** False if the average came from a checkpoint without a log, so that the two lists would lack its start. */
    bool isWhole = true;

    void addField(const Vector3& field, double sampleWeight);
    void addStep(std::int64_t step, std::optional<double> temperature);

    /** Write "step_ranges", "temperatures" and "applied_field". */
    void write(Record& record) const;
    void save(Record& record) const;
    /** Nothing if the record has no log. */
    static std::optional<RunLog> restore(Record& record);
};

}  // namespace PotMap
