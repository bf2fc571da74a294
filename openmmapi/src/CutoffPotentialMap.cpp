#include "potmap/CutoffPotentialMap.h"

#include <algorithm>
#include <cctype>

#include "CutoffPotentialMapImpl.h"
#include "openmm/OpenMMException.h"
#include "potmap/core/FitPlan.h"
#include "potmap/core/GridLayout.h"
#include "potmap/core/Text.h"
#include "potmap/internal/ContextState.h"

namespace PotMap {
namespace {

using OpenMM::Context;
using OpenMM::OpenMMException;
using OpenMM::Vec3;

/** Lengths are kept to a range, in nm, whose squares and ratios single precision can hold. */
constexpr double ShortestLength = 1e-6;
constexpr double LongestLength = 1e6;

template <class... Parts>
void require(bool condition, const char* setter, const Parts&... message) {
    if (!condition)
        throw OpenMMException(text(setter, ": ", message...));
}

double positiveLength(const char* setter, const char* name, double value) {
    require(value >= ShortestLength && value <= LongestLength, setter, "the ", name,
            " must be positive and finite, from ", ShortestLength, " to ", LongestLength, " nm, but is ", value);
    return value;
}

double lengthOrZero(const char* setter, const char* name, double value) {
    require(value == 0 || (value >= ShortestLength && value <= LongestLength), setter, "the ", name,
            " must be finite and not negative: 0, or from ", ShortestLength, " to ", LongestLength, " nm, but is ",
            value);
    return value;
}

Vector3 point(const char* setter, const char* name, const Vec3& value) {
    require(length(toVector3(value)) <= 1e3 * LongestLength, setter, "the ", name, " must be finite and within ",
            1e3 * LongestLength, " nm of (0, 0, 0), but is ", value);
    return toVector3(value);
}

Index3 gridSize(const char* setter, int nx, int ny, int nz) {
    require(nx > 0 && ny > 0 && nz > 0, setter, "the numbers of points must be positive, but are ", nx, ", ", ny,
            " and ", nz);
    reportingErrors([&] { checkGridSize({1.0 * nx, 1.0 * ny, 1.0 * nz}); });
    return {nx, ny, nz};
}

void checkGroup(const char* setter, std::vector<int> indices) {
    require(!indices.empty(), setter, "the list of particles is empty");
    std::sort(indices.begin(), indices.end());
    require(indices[0] >= 0, setter, "particle index ", indices[0], " is out of range: it is negative");
    if (const auto repeated = std::adjacent_find(indices.begin(), indices.end()); repeated != indices.end())
        require(false, setter, "particle ", *repeated, " is listed more than once");
}

std::optional<Vec3> optionalVec3(const std::optional<Vector3>& value) {
    return value ? std::optional(toVec3(*value)) : std::nullopt;
}

}  // namespace

CutoffPotentialMap::CutoffPotentialMap() : orphans(std::make_shared<OrphanSlot>()) {
    setName("CutoffPotentialMap");
}

CutoffPotentialMap::CutoffPotentialMap(const CutoffPotentialMap& other)
    : Force(other), settings(other.settings), orphans(std::make_shared<OrphanSlot>()) {}

void CutoffPotentialMap::setCutoffDistance(double distance) {
    settings.cutoff = positiveLength(__func__, "cutoff", distance);
}

void CutoffPotentialMap::setGridSpacing(double spacing) {
    settings.gridSpacing = positiveLength(__func__, "spacing", spacing);
}

void CutoffPotentialMap::setGridPadding(double padding) {
    settings.gridPadding = lengthOrZero(__func__, "padding", padding);
}

void CutoffPotentialMap::setGridCenter(const Vec3& center) {
    settings.gridCenter = point(__func__, "center", center);
}

std::optional<Vec3> CutoffPotentialMap::getGridCenter() const {
    return optionalVec3(settings.gridCenter);
}

void CutoffPotentialMap::setGridSize(int nx, int ny, int nz) {
    settings.gridSize = gridSize(__func__, nx, ny, nz);
}

void CutoffPotentialMap::setGrid(const Vec3& origin, const Vec3& spacing, int nx, int ny, int nz) {
    for (int k = 0; k < 3; k++)
        positiveLength(__func__, "spacing", spacing[k]);
    settings.grid = Grid{point(__func__, "origin", origin), toVector3(spacing), gridSize(__func__, nx, ny, nz)};
}

void CutoffPotentialMap::setBoundary(Boundary boundary) {
    require(boundary >= AutomaticBoundary && boundary <= Periodic, __func__,
            "the boundary must be AutomaticBoundary, Open or Periodic, but is ", static_cast<int>(boundary));
    settings.boundary = static_cast<Settings::Boundary>(boundary);
}

void CutoffPotentialMap::setSampleInterval(int steps) {
    require(steps >= 0, __func__, "the interval must not be negative, but is ", steps);
    settings.sampleInterval = steps;
}

void CutoffPotentialMap::setCharges(const std::vector<double>& charges) {
    require(!charges.empty(), __func__, "the list of charges is empty; give one per particle");
    for (std::size_t i = 0; i < charges.size(); i++)
        require(std::abs(charges[i]) <= 1e12, __func__, "the charge of particle ", i,
                " must be finite and at most 1e12 e, but is ", charges[i]);
    settings.charges = charges;
}

void CutoffPotentialMap::setSourceParticles(const std::vector<int>& indices) {
    checkGroup(__func__, indices);
    settings.sources = indices;
}

void CutoffPotentialMap::setExclusionRadius(double radius) {
    settings.exclusionRadius = lengthOrZero(__func__, "exclusion radius", radius);
}

void CutoffPotentialMap::setRange(Range range) {
    require(range == ShortRange || range == FullRange, __func__, "the range must be ShortRange or FullRange, but is ",
            static_cast<int>(range));
    settings.fullRange = range == FullRange;
}

void CutoffPotentialMap::setSmearing(double sigma) {
    settings.smearing = lengthOrZero(__func__, "smearing", sigma);
}

void CutoffPotentialMap::setAlgorithm(Algorithm algorithm) {
    require(algorithm >= AutomaticAlgorithm && algorithm <= Mesh, __func__,
            "the algorithm must be AutomaticAlgorithm, Direct or Mesh, but is ", static_cast<int>(algorithm));
    settings.algorithm = static_cast<Settings::Algorithm>(algorithm);
}

void CutoffPotentialMap::setErrorTolerance(double tolerance) {
    require(tolerance > 0 && tolerance < 1, __func__, "the tolerance must be positive and below 1, but is ", tolerance);
    settings.errorTolerance = tolerance;
}

void CutoffPotentialMap::setAlignment(const std::vector<int>& indices, const std::vector<Vec3>& referencePositions) {
    require(indices.size() >= 3, __func__, "a fit needs at least three particles, but got ", indices.size());
    checkGroup(__func__, indices);
    const int last = *std::max_element(indices.begin(), indices.end());
    require(static_cast<std::size_t>(last) < referencePositions.size(), __func__, "particle index ", last,
            " is out of range: there are ", referencePositions.size(),
            " reference positions; give one per particle of the System");
    std::vector<Vector3> reference;
    reference.reserve(referencePositions.size());
    for (const Vec3& position : referencePositions)
        reference.push_back(point(__func__, "reference position", position));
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
    checkGroup(__func__, indices);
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
    settings.centeringTarget = point(__func__, "target", target);
}

std::optional<Vec3> CutoffPotentialMap::getCenteringTarget() const {
    return optionalVec3(settings.centeringTarget);
}

void CutoffPotentialMap::setSamplesPerBlock(int samples) {
    require(samples >= 0, __func__, "the number of samples must not be negative, but is ", samples);
    settings.samplesPerBlock = samples;
}

OpenMM::ForceImpl* CutoffPotentialMap::createImpl() const {
    return new CutoffPotentialMapImpl(*this, settings, orphans);
}

CutoffPotentialMapImpl& CutoffPotentialMap::getImpl(Context& context) const {
    for (OpenMM::ForceImpl* impl : getContextImpl(context).getForceImpls())
        if (auto* ours = dynamic_cast<CutoffPotentialMapImpl*>(impl); ours != nullptr && ours->belongsTo(orphans))
            return *ours;
    throw OpenMMException(
        "this CutoffPotentialMap is not present in the Context. Add it to the System before the Context is created, "
        "or call reinitialize; it does not run inside a CustomCVForce or ATMForce");
}

void CutoffPotentialMap::addSample(Context& context) {
    reportingErrors([&] { getImpl(context).addSample(); });
}

std::int64_t CutoffPotentialMap::getNumSamples(Context& context) const {
    return reportingErrors([&] { return getImpl(context).getNumSamples(); });
}

PotentialMap CutoffPotentialMap::getMap(Context& context) const {
    return reportingErrors([&] { return getImpl(context).getMap(); });
}

void CutoffPotentialMap::resetMap(Context& context) {
    reportingErrors([&] { getImpl(context).resetMap(); });
}

Grid CutoffPotentialMap::defineGrid(Context& context) {
    return reportingErrors([&] { return getImpl(context).defineGrid(); });
}

std::string CutoffPotentialMap::getBackend(Context& context) const {
    return reportingErrors([&] { return getImpl(context).getBackend(); });
}

void CutoffPotentialMap::updateParametersInContext(Context& context) {
    reportingErrors([&] { getImpl(context).updateCharges(settings.charges); });
}

void CutoffPotentialMap::createCheckpoint(Context& context, std::ostream& stream) const {
    reportingErrors([&] { getImpl(context).createCheckpoint(stream); });
}

void CutoffPotentialMap::loadCheckpoint(Context& context, std::istream& stream) {
    reportingErrors([&] { getImpl(context).loadCheckpoint(stream); });
}

SampleTimings CutoffPotentialMap::timeSamples(Context& context, int count) {
    require(count > 0, __func__, "the number of samples must be positive, but is ", count);
    return reportingErrors([&] { return getImpl(context).timeSamples(count); });
}

}  // namespace PotMap
