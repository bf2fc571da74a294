#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "potmap/core/Geometry.h"

namespace PotMap {

/**
 * Named numbers, texts and flat arrays: the form in which results reach Python and states reach a checkpoint.
 * Names are paths such as "channels/0/values". A getter throws std::invalid_argument, naming the field, if it is
 * absent or of another type or length.
 */
class Record {
public:
    /** Checkpoints store a value's index in this list, so it only ever grows at the end. */
    using Value = std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>, std::vector<double>,
                               std::vector<float>, std::vector<std::string>>;

    std::map<std::string, Value> fields;

    bool has(const std::string& name) const { return fields.count(name) > 0; }

    void set(const std::string& name, Value value) { fields[name] = std::move(value); }
    void setInteger(const std::string& name, std::int64_t value) { set(name, value); }
    void setIndices(const std::string& name, const std::vector<int>& values) {
        set(name, std::vector<std::int64_t>(values.begin(), values.end()));
    }
    /** A list of equally long rows, such as positions, as one array. */
    template <class Rows>
    void setRows(const std::string& name, const Rows& rows) {
        std::vector<double> values;
        for (const auto& row : rows)
            values.insert(values.end(), row.begin(), row.end());
        set(name, std::move(values));
    }
    void setVector(const std::string& name, const Vector3& vector) { setRows(name, std::array<Vector3, 1>{vector}); }

    /** Add the fields of another record, with a prefix before each name. */
    void nest(const std::string& prefix, Record other);
    /** The reverse; empty if no name has the prefix. */
    Record takeNested(const std::string& prefix);

    template <class T>
    T& get(const std::string& name) {
        const auto field = fields.find(name);
        T* value = field == fields.end() ? nullptr : std::get_if<T>(&field->second);
        require(value != nullptr, name);
        return *value;
    }
    std::int64_t getInteger(const std::string& name) { return get<std::int64_t>(name); }
    /** Each is from `least` up to, but not including, `end`. */
    std::vector<int> getIndices(const std::string& name, std::int64_t least, std::int64_t end);
    template <std::size_t Width>
    std::vector<std::array<double, Width>> getRows(const std::string& name) {
        const auto& values = get<std::vector<double>>(name);
        require(values.size() % Width == 0, name);
        std::vector<std::array<double, Width>> rows(values.size() / Width);
        for (std::size_t i = 0; i < values.size(); i++)
            rows[i / Width][i % Width] = values[i];
        return rows;
    }
    Vector3 getVector(const std::string& name);
    Box getBox(const std::string& name);

    /** Move an array of this length out of the record. */
    template <class T>
    std::vector<T> take(const std::string& name, std::size_t length) {
        auto& values = get<std::vector<T>>(name);
        require(values.size() == length, name);
        return std::move(values);
    }

    /** Throw, as a getter does, unless the condition on this field holds. */
    static void require(bool condition, const std::string& name);
};

}  // namespace PotMap
