#include "potmap/core/fit/FitPlan.h"

#include <algorithm>
#include <stdexcept>

#include "fit/Assembly.h"
#include "potmap/core/Text.h"

namespace PotMap {
namespace {

/** Rows of doubles as the one array that the portable functions take. */
template <class Rows>
auto* flat(Rows& rows) {
    return reinterpret_cast<std::conditional_t<std::is_const_v<Rows>, const double, double>*>(rows.data());
}

}  // namespace

void FitPlan::checkBox(const Box& box) const {
    if (!rule.periodic || longestEdge == 0)
        return;
    if (const double half = shortestPeriod(box) / 2; longestEdge >= half)
        throw std::invalid_argument(text("setAlignment: the reference positions of the fit particles have a gap of ",
                                         longestEdge, " nm, which is over half the box (", half,
                                         " nm), so their periodic images cannot be told apart; give a reference that "
                                         "is in one piece, or fit more particles"));
}

bool FitPlan::fit(Frame& frame, const std::vector<Vector3>& positions, const Vector3& target) {
    if (particles.empty())
        return false;
    const std::vector<Vector3> own = positionsOf(particles, positions);
    const int count = static_cast<int>(own.size());
    if (rotates())
        return alignGroup(&frame, &rule, count, flat(own), parents.data(), flat(weights), target.data(), nullptr);
    Vector3 center;
    const bool isDoubtful = findGroup(&frame, &rule, count, flat(own), parents.data(), flat(weights), flat(offsets),
                                      true, center.data(), nullptr);
    centerFrame(&frame, &rule, center.data(), target.data());
    return isDoubtful;
}

Vector3 FitPlan::findCentroid(const Box& box, const std::vector<Vector3>& positions) const {
    const Frame frame = fixedFrame(box, {});
    const std::vector<Vector3> own = positionsOf(particles, positions);
    std::vector<Vector3> remembered = offsets;
    Vector3 center;
    findGroup(&frame, &rule, static_cast<int>(own.size()), flat(own), parents.data(), flat(weights), flat(remembered),
              false, center.data(), nullptr);
    return center;
}

void FitPlan::save(Record& record) const {
    record.setIndices("fit/particles", particles);
    record.setIndices("fit/parents", parents);
    record.setRows("fit/weights", weights);
    record.setRows("fit/offsets", offsets);
    record.setIndices("fit/rule", {rule.periodic, rule.axes, rule.usesBrick, rule.hasGuides});
    record.set("fit/doubtful_edge", rule.doubtfulEdge);
    record.setRows("fit/reference", reference);
    record.set("fit/longest_edge", longestEdge);
    record.set("fit/warnings", warnings);
}

std::optional<FitPlan> FitPlan::restore(Record& record, int numParticles) {
    if (!record.has("fit/particles"))
        return std::nullopt;
    FitPlan plan;
    plan.particles = record.getIndices("fit/particles", 0, numParticles);
    const std::size_t count = plan.particles.size();
    plan.parents = record.getIndices("fit/parents", -1, static_cast<std::int64_t>(count));
    plan.weights = record.getRows<4>("fit/weights");
    plan.offsets = record.getRows<3>("fit/offsets");
    plan.reference = record.getRows<3>("fit/reference");
    const std::vector<int> rule = record.getIndices("fit/rule", 0, 8);
    Record::require(rule.size() == 4 && plan.parents.size() == count && plan.weights.size() == count &&
                        plan.offsets.size() == (rule[3] != 0 ? count : 0),
                    "fit/rule");
    plan.rule = {record.get<double>("fit/doubtful_edge"), rule[0], rule[1], rule[2], rule[3]};
    plan.longestEdge = record.get<double>("fit/longest_edge");
    plan.warnings = record.get<std::vector<std::string>>("fit/warnings");
    return plan;
}

bool areCollinear(const std::vector<Vector3>& positions, const std::vector<int>& chosen) {
    const Vector3 center = centroid(positions, chosen);
    Vector3 axis{};
    for (const int i : chosen)
        if (const Vector3 d = difference(positions[i], center); length(d) > length(axis))
            axis = d;
    // Coordinates from a file are rounded to 1e-4 nm, so a line is never quite straight.
    const double thickness = 2e-4 + 1e-3 * length(axis);
    return std::all_of(chosen.begin(), chosen.end(), [&](int i) {
        const Vector3 d = difference(positions[i], center);
        const Vector3 cross{d[1] * axis[2] - d[2] * axis[1], d[2] * axis[0] - d[0] * axis[2],
                            d[0] * axis[1] - d[1] * axis[0]};
        return length(cross) <= thickness * length(axis);
    });
}

}  // namespace PotMap
