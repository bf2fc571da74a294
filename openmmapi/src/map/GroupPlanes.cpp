#include "map/GroupPlanes.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "potmap/core/fit/GridLayout.h"
#include "potmap/core/settings/Channels.h"

namespace PotMap {
namespace {

/** Anything but an array of the grid's points stays as it is. */
template <class Number>
void averagePlanes(Record::Value& value, const Grid& grid, int axis) {
    auto* values = std::get_if<std::vector<Number>>(&value);
    if (values == nullptr || values->size() != grid.numPoints())
        return;
    std::vector<double> means(grid.size[axis]);
    const double share = static_cast<double>(means.size()) / static_cast<double>(values->size());
    for (int x = 0; x < grid.size[0]; x++)
        for (int y = 0; y < grid.size[1]; y++)
            for (int z = 0; z < grid.size[2]; z++)
                means[Index3{x, y, z}[axis]] += share * (*values)[grid.index(x, y, z)];
    *values = std::vector<Number>(means.begin(), means.end());
}

Record withPlaneMeans(Record state, int axis) {
    GridLayout layout = GridLayout::restore(state);
    Grid& grid = layout.first.grid;
    for (auto& [name, value] : state.fields)
        if (name.rfind("channels/", 0) == 0) {
            averagePlanes<double>(value, grid, axis);
            averagePlanes<float>(value, grid, axis);
        }
    for (const int k : {(axis + 1) % 3, (axis + 2) % 3}) {
        grid.size[k] = 1;
        grid.spacing[k] = layout.isCell ? layout.first.box[k][k] : grid.spacing[k];
    }
    layout.save(state);
    return state;
}

}  // namespace

Settings settingsOfPlanes(Settings settings) {
    settings.planeAxis = std::exchange(settings.groupPlaneAxis, Settings::NoPlane);
    return settings;
}

void adoptGroups(PotentialMap& map, PotentialMap planes) {
    map.groups = std::move(planes.groups);
    map.groupGrid = planes.grid;
    map.blockMeans.addArrays(planes.blockMeans, 1);
    for (std::string& warning : planes.warnings)
        if (std::find(map.warnings.begin(), map.warnings.end(), warning) == map.warnings.end())
            map.warnings.push_back(std::move(warning));
}

Record takeStateOfPlanes(Record& state, const Settings& settings, int numParticles) {
    if (Record planes = state.takeNested("planes/"); !planes.fields.empty())
        return planes;
    if (!state.has("size"))
        return state;
    // The spread of fixed blocks at each point does not tell that of a plane.
    Record::require(settings.samplesPerBlock <= 0, "planes");
    Record planes = withPlaneMeans(state, settings.groupPlaneAxis);

    // The total now stands alone, so it needs the sums that its parts held for it.
    auto& total = state.get<std::vector<double>>(channelPrefix(0) + "sums");
    const std::vector<Channel> channels = listChannels(settings, numParticles);
    for (const int part : channels[0].parts) {
        const std::vector<double> sums = state.take<double>(channelPrefix(part) + "sums", total.size());
        std::transform(total.begin(), total.end(), sums.begin(), total.begin(), std::plus());
    }
    state.setVector("findings/mesh_error", {-1, 0, 0});  // It may be of a group.
    return planes;
}

}  // namespace PotMap
