#include "potmap/core/average/Sums.h"
#include "sampling/ByteReader.h"

namespace PotMap {

Record readVersion1(ByteReader& body, const Description& settings) {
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
    const auto numSamples = body.next<std::int64_t>();
    record.set("num_samples", numSamples);
    record.set("num_skipped", body.next<std::int64_t>());
    const auto boxSum = body.next<Box>();
    readList("channels/0/sums");
    const auto numBlocks = body.next<std::int64_t>();
    record.set("num_blocks", numBlocks);
    readList("channels/0/points_mean");
    readList("channels/0/points_squared_deviations");
    for (const std::string axis : {"x", "y", "z"})
        for (const char* name : {"_mean", "_squared_deviations", "_latest", "_squared_steps"})
            readList("channels/0/" + axis + name);

    // Every sample weighed 1, and the boxes of blocked and loose samples were summed together.
    const auto blockLength = settings.find("setSamplesPerBlock");
    Record::require(blockLength != settings.end(), "setSamplesPerBlock");
    const auto blocked = static_cast<double>(numBlocks * std::stoll(blockLength->second));
    const double loose = static_cast<double>(numSamples) - blocked;
    const auto meanBoxTimes = [&](double factor) {
        Box box = boxSum;
        for (Vector3& vector : box)
            for (double& component : vector)
                component *= factor / std::max(1.0, static_cast<double>(numSamples));
        return box;
    };
    record.setVector("loose_weights", {1, loose, loose});
    record.setRows("loose_box", meanBoxTimes(loose));
    record.setInteger("blocked_samples", static_cast<std::int64_t>(blocked));
    record.set("blocked_weights", std::vector{blocked, blocked});
    record.setRows("blocked_box", meanBoxTimes(1));
    record.setInteger("num_doubtful", 0);
    record.set("frames", std::vector<std::int64_t>(FrameSketch().size()));
    return record;
}

}  // namespace PotMap
