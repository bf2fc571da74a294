#include "MapRecord.h"

#include "potmap/core/GridLayout.h"
#include "potmap/core/SettingTable.h"

namespace PotMap {

Record toRecord(PotentialMap map, const Settings& settings) {
    Record record;
    recordGrid(map.grid, record);
    recordSettings(settings, record);
    record.setInteger("num_samples", map.numSamples);
    record.setInteger("num_skipped", map.numSkipped);
    record.set("weight", static_cast<double>(map.numSamples));
    record.set("effective_samples", static_cast<double>(map.numSamples));
    record.setInteger("is_cell", map.isCell);
    if (map.box)
        record.setRows("box", *map.box);
    if (map.centeringTarget)
        record.setVector("centering_target", *map.centeringTarget);
    record.set("warnings", map.warnings);
    record.set("metadata", settings.metadata);
    record.setInteger("num_blocks", map.blocks.numBlocks);
    record.setInteger("channels/0/group", -1);
    record.set("channels/0/quantity", std::string("potential"));
    record.set("channels/0/values", std::move(map.values));
    map.blocks.moveTo(record, "channels/0/");
    return record;
}

}  // namespace PotMap
