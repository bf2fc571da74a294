#include "ByteReader.h"

namespace PotMap {

Record readVersion1(ByteReader& body) {
    enum class GridKind : std::uint8_t { None, Fixed, Cell };
    Record record;
    const auto readList = [&](const std::string& name) { record.set(name, body.next<std::vector<double>>()); };
    record.set("mishaps", std::vector<std::string>());
    if (const auto kind = body.next<GridKind>(); kind != GridKind::None) {
        record.setInteger("is_cell", kind == GridKind::Cell);
        record.setVector("origin", body.next<Vector3>());
        record.setVector("spacing", body.next<Vector3>());
        const auto size = body.next<Index3>();
        record.setIndices("size", {size.begin(), size.end()});
        record.setRows("first_box", body.next<Box>());
        for (const char* name : {"target", "sources_low", "sources_high"})
            record.setVector(name, body.next<Vector3>());
    }
    record.set("num_samples", body.next<std::int64_t>());
    record.set("num_skipped", body.next<std::int64_t>());
    record.setRows("box_sum", body.next<Box>());
    readList("channels/0/sums");
    record.set("num_blocks", body.next<std::int64_t>());
    readList("channels/0/points_mean");
    readList("channels/0/points_squared_deviations");
    for (const std::string axis : {"x", "y", "z"})
        for (const char* name : {"_mean", "_squared_deviations", "_latest", "_squared_steps"})
            readList("channels/0/" + axis + name);
    return record;
}

}  // namespace PotMap
