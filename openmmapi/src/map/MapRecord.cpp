#include "map/MapRecord.h"

#include <bitset>

#include "potmap/core/fit/GridLayout.h"
#include "potmap/core/settings/Channels.h"
#include "potmap/core/settings/SettingTable.h"

namespace PotMap {
namespace {

void recordGroups(const Settings& settings, Record& record) {
    std::vector<std::string> names;
    std::vector<std::string> fingerprints;
    std::vector<std::int64_t> sizes;
    for (const Settings::Group& group : settings.groups) {
        names.push_back(group.name);
        fingerprints.push_back(describeParticles(group.particles));
        sizes.push_back(static_cast<std::int64_t>(group.particles.size()));
    }
    record.set("group_names", names);
    record.set("group_fingerprints", fingerprints);
    record.set("group_sizes", sizes);
}

void recordChannels(PotentialMap& map, const Settings& settings, Record& record) {
    map.groups.insert(map.groups.begin(), {"", Settings::Potential, std::move(map.values), std::move(map.blocks)});
    std::vector<std::string> prefixes;
    std::vector<int> groupOfChannel{-1};
    for (std::size_t group = 0; group < settings.groups.size(); group++)
        groupOfChannel.insert(groupOfChannel.end(), std::bitset<8>(settings.groups[group].quantities).count(),
                              static_cast<int>(group));
    for (GroupMap& channel : map.groups) {
        const std::string prefix = channelPrefix(prefixes.size());
        record.setInteger(prefix + "group", groupOfChannel[prefixes.size()]);
        record.set(prefix + "quantity", std::string(channel.quantity == Settings::Potential       ? "potential"
                                                    : channel.quantity == Settings::ChargeDensity ? "charge_density"
                                                                                                  : "number_density"));
        record.set(prefix + "values", std::move(channel.values));
        channel.blocks.moveTo(record, prefix);
        prefixes.push_back(prefix);
    }
    const auto numAutomatic = static_cast<std::int64_t>(map.blockMeans.getBlocks().size());
    record.setInteger("num_blocks", map.groups[0].blocks.numBlocks + numAutomatic);
    if (settings.samplesPerBlock == Settings::AutomaticBlocks)
        map.blockMeans.moveTo(record, prefixes);
}

}  // namespace

Record toRecord(PotentialMap map, const Settings& settings) {
    Record record;
    recordGrid(map.grid, record);
    if (settings.hasGroupPlanes()) {
        Record planes;
        recordGrid(map.groupGrid, planes);
        record.nest("group_grid/", std::move(planes));
    }
    recordSettings(settings, record);
    record.setInteger("num_samples", map.numSamples);
    record.setInteger("num_skipped", map.numSkipped);
    record.set("weight", map.weight.sum);
    record.set("effective_samples", map.weight.effectiveSamples);
    record.setInteger("is_cell", map.isCell);
    if (map.box)
        record.setRows("box", *map.box);
    if (map.centeringTarget)
        record.setVector("centering_target", *map.centeringTarget);
    record.set("warnings", map.warnings);
    record.set("metadata", settings.metadata);
    record.set("study", settings.studyState);
    if (map.meshError)
        record.set("mesh_error", *map.meshError);
    if (settings.aligns()) {
        record.setIndices("aligned_particles", settings.alignedParticles);
        record.setRows("reference", map.reference);
    }
    record.setRows("charges", std::vector{map.chargeSignature});
    record.set("frames", std::vector<std::int64_t>(map.frames.begin(), map.frames.end()));
    map.log.write(record);
    recordGroups(settings, record);
    recordChannels(map, settings, record);
    return record;
}

}  // namespace PotMap
