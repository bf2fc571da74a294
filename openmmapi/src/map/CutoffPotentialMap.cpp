#include "potmap/CutoffPotentialMap.h"

#include <algorithm>
#include <cctype>

#include "map/MapCollector.h"
#include "map/MapRecord.h"
#include "potmap/core/fit/FitPlan.h"
#include "potmap/core/fit/GridLayout.h"
#include "potmap/core/settings/SettingTable.h"
#include "potmap/internal/ContextState.h"
#include "potmap/internal/Errors.h"

namespace PotMap {
namespace {

using OpenMM::Context;
using OpenMM::Vec3;

Index3 gridSize(const char* setter, int nx, int ny, int nz) {
    require(nx > 0 && ny > 0 && nz > 0, setter, "the numbers of points must be positive, but are ", nx, ", ", ny,
            " and ", nz);
    reportingErrors([&] { checkGridSize({1.0 * nx, 1.0 * ny, 1.0 * nz}); });
    return {nx, ny, nz};
}

MapCollector& asMap(Collector& collector) {
    return static_cast<MapCollector&>(collector);
}

}  // namespace

CutoffPotentialMap::CutoffPotentialMap() : SamplingForce(settings) {
    setName("CutoffPotentialMap");
}

CutoffPotentialMap::CutoffPotentialMap(const CutoffPotentialMap& other)
    : SamplingForce(other, settings), settings(other.settings) {}

void CutoffPotentialMap::set(const char* name, double value) {
    reportingErrors([&] { findSetting(name).set(settings, value); });
}

void CutoffPotentialMap::setGridCenter(const Vec3& center) {
    settings.gridCenter = checkedPoint(__func__, "center", center);
}

std::optional<Vec3> CutoffPotentialMap::getGridCenter() const {
    return optionalVec3(settings.gridCenter);
}

void CutoffPotentialMap::setGridSize(int nx, int ny, int nz) {
    settings.gridSize = gridSize(__func__, nx, ny, nz);
}

void CutoffPotentialMap::setGrid(const Vec3& origin, const Vec3& spacing, int nx, int ny, int nz) {
    for (int k = 0; k < 3; k++)
        require(PositiveLength.contains(spacing[k]), __func__, "the spacing must ", PositiveLength.requirement,
                ", but is ", spacing[k]);
    settings.grid = Grid{checkedPoint(__func__, "origin", origin), toVector3(spacing), gridSize(__func__, nx, ny, nz)};
}

void CutoffPotentialMap::setSourceParticles(const std::vector<int>& indices) {
    checkParticles(__func__, indices);
    settings.sources = indices;
}

void CutoffPotentialMap::setAlignment(const std::vector<int>& indices, const std::vector<Vec3>& referencePositions) {
    require(indices.size() >= 3, __func__, "a fit needs at least three particles, but got ", indices.size());
    checkParticles(__func__, indices);
    const int last = *std::max_element(indices.begin(), indices.end());
    require(static_cast<std::size_t>(last) < referencePositions.size(), __func__, "particle index ", last,
            " is out of range: there are ", referencePositions.size(),
            " reference positions; give one per particle of the System");
    std::vector<Vector3> reference;
    reference.reserve(referencePositions.size());
    for (const Vec3& position : referencePositions)
        reference.push_back(checkedPoint(__func__, "reference position", position));
    require(!areCollinear(reference, indices), __func__,
            "the fit particles are collinear in the reference, so they fix no rotation; add one off their line");
    settings.alignedParticles = indices;
    settings.referencePositions = std::move(reference);
}

std::vector<Vec3> CutoffPotentialMap::getAlignmentReference() const {
    std::vector<Vec3> reference(settings.referencePositions.size());
    std::transform(settings.referencePositions.begin(), settings.referencePositions.end(), reference.begin(), toVec3);
    return reference;
}

void CutoffPotentialMap::setCentering(const std::vector<int>& indices, const std::string& axes) {
    checkParticles(__func__, indices);
    require(!axes.empty() && axes.find_first_not_of("xyzXYZ") == std::string::npos, __func__,
            "the axes must be some of the letters x, y and z, but are \"", axes, "\"");
    settings.centeredParticles = indices;
    settings.centeredAxes = {};
    for (const char letter : axes)
        settings.centeredAxes[std::tolower(letter) - 'x'] = true;
}

std::string CutoffPotentialMap::getCenteringAxes() const {
    return settings.centeredAxesText();
}

void CutoffPotentialMap::setCenteringTarget(const Vec3& target) {
    settings.centeringTarget = checkedPoint(__func__, "target", target);
}

std::optional<Vec3> CutoffPotentialMap::getCenteringTarget() const {
    return optionalVec3(settings.centeringTarget);
}

int CutoffPotentialMap::addGroup(const std::string& name, const std::vector<int>& indices, int quantities) {
    require(name.find_first_not_of(" \t\r\n") != std::string::npos, __func__, "the name of a group must not be empty");
    for (const Settings::Group& group : settings.groups)
        require(group.name != name || (group.quantities & quantities) == 0, __func__,
                "there is already a group with the name \"", name, "\" and that quantity");
    checkParticles(text(__func__, ": in the group \"", name, "\"").c_str(), indices);
    require(quantities > 0 && quantities <= (CoulombPotential | ChargeDensity | NumberDensity) &&
                (quantities & (Potential | CoulombPotential)) != (Potential | CoulombPotential),
            __func__,
            "the quantities must combine Potential or CoulombPotential, ChargeDensity and NumberDensity, but are ",
            quantities);
    settings.groups.push_back({name, indices, quantities});
    return getNumGroups() - 1;
}

const Settings::Group& CutoffPotentialMap::getGroupParameters(int index) const {
    require(index >= 0 && index < getNumGroups(), __func__, "group index ", index, " is out of range: there are ",
            getNumGroups(), " groups");
    return settings.groups[index];
}

void CutoffPotentialMap::setScreening(double dielectric, double debyeLength) {
    Settings trial;  // Neither is stored unless both are good.
    reportingErrors([&] { findSetting("debye_length").set(trial, debyeLength); });
    set("dielectric", dielectric);
    set("debye_length", debyeLength);
    settings.hasMedium = true;
}

void CutoffPotentialMap::setPoissonBoltzmann(const std::vector<double>& radii, double salt, double temperature,
                                             double soluteDielectric, double solventDielectric, double probeRadius,
                                             double ionRadius, bool linear) {
    PoissonSettings poisson{radii,       salt,      temperature, soluteDielectric, solventDielectric,
                            probeRadius, ionRadius, linear};
    reportingErrors([&] { poisson.validate(); });
    settings.poisson = std::move(poisson);
}

SamplingForce::CollectorFactory CutoffPotentialMap::getCollectorFactory() const {
    return [copy = settings](OpenMM::ContextImpl& context) {
        copy.validate(context.getSystem().getNumParticles());
        const bool fallsBack =
            copy.poisson && copy.solverFallback != 0 && copy.charges.empty() && findSolvedSources(context.getSystem());
        return std::make_unique<MapCollector>(context, fallsBack ? copy.withoutPoisson() : copy);
    };
}

PotentialMap CutoffPotentialMap::getMap(Context& context) const {
    PotentialMap map;
    visit(context, Pending::Take, [&](Collector& collector) { map = asMap(collector).getMap(); });
    return map;
}

Record CutoffPotentialMap::getRecord(Context& context) const {
    Record record;
    visit(context, Pending::Take,
          [&](Collector& collector) { record = toRecord(asMap(collector).getMap(), asMap(collector).getSettings()); });
    return record;
}

void CutoffPotentialMap::resetMap(Context& context) {
    resetAverage(context);
}

Grid CutoffPotentialMap::defineGrid(Context& context) {
    Grid grid;
    visit(context, Pending::Leave, [&](Collector& collector) { grid = asMap(collector).defineGrid(); });
    return grid;
}

SampleTimings CutoffPotentialMap::timeSamples(Context& context, int count) {
    require(count > 0, __func__, "the number of samples must be positive, but is ", count);
    SampleTimings timings;
    visit(context, Pending::Discard, [&](Collector& collector) { timings = asMap(collector).timeSamples(count); });
    return timings;
}

}  // namespace PotMap
