#include "potmap/SamplingForce.h"

#include "potmap/internal/ContextState.h"
#include "potmap/internal/Errors.h"
#include "sampling/SamplingImpl.h"

namespace PotMap {
namespace {

using OpenMM::Context;

/** Any number of such weights can be added up. */
constexpr double LargestWeight = 1e290;

}  // namespace

SamplingForce::SamplingForce(SamplingSettings& sampling) : sampling(sampling), handover(std::make_shared<Handover>()) {}

SamplingForce::SamplingForce(const SamplingForce& other, SamplingSettings& sampling)
    : Force(other), sampling(sampling), handover(std::make_shared<Handover>()) {}

void SamplingForce::setBoundary(Boundary boundary) {
    require(boundary >= AutomaticBoundary && boundary <= Periodic, __func__,
            "the boundary must be AutomaticBoundary, Open or Periodic, but is ", static_cast<int>(boundary));
    sampling.boundary = boundary;
}

void SamplingForce::setSampleInterval(int steps) {
    require(steps >= 0, __func__, "the interval must not be negative, but is ", steps);
    sampling.sampleInterval = steps;
}

void SamplingForce::setCharges(const std::vector<double>& charges) {
    require(!charges.empty(), __func__, "the list of charges is empty; give one per particle");
    for (std::size_t i = 0; i < charges.size(); i++)
        require(std::abs(charges[i]) <= 1e12, __func__, "the charge of particle ", i,
                " must be finite and at most 1e12 e, but is ", charges[i]);
    sampling.charges = charges;
}

void SamplingForce::setAppliedField(const OpenMM::Vec3& field) {
    require(isFinite(toVector3(field)), __func__, "the field must be finite, but is ", field);
    sampling.appliedField = toVector3(field);
}

std::optional<OpenMM::Vec3> SamplingForce::getAppliedField() const {
    return optionalVec3(sampling.appliedField);
}

void SamplingForce::setErrorTolerance(double tolerance) {
    require(tolerance > 0 && tolerance < 1, __func__, "the tolerance must be positive and below 1, but is ", tolerance);
    sampling.errorTolerance = tolerance;
}

OpenMM::ForceImpl* SamplingForce::createImpl() const {
    return new SamplingImpl(*this, getCollectorFactory(), handover);
}

SamplingImpl& SamplingForce::getImpl(Context& context) const {
    for (OpenMM::ForceImpl* impl : getContextImpl(context).getForceImpls())
        if (auto* ours = dynamic_cast<SamplingImpl*>(impl); ours != nullptr && ours->belongsTo(handover))
            return *ours;
    throw OpenMM::OpenMMException(
        "this " + getName() +
        " is not present in the Context. Add it to the System before the Context is created, or call reinitialize; "
        "it does not run inside a CustomCVForce or ATMForce");
}

void SamplingForce::visit(Context& context, Pending pending, const std::function<void(Collector&)>& action) const {
    getImpl(context).visit(pending, action);
}

void loadPositions(const SamplingForce& force, Context& context, const double* coordinates, std::size_t count) {
    const std::size_t numParticles = context.getSystem().getNumParticles();
    require(count == 3 * numParticles, __func__, "there are ", count, " coordinates for ", numParticles, " particles");
    force.getImpl(context).loadPositions(coordinates);
}

void SamplingForce::addSample(Context& context, double weight) {
    require(weight >= 0 && weight <= LargestWeight, __func__, "the weight must be finite and not negative, at most ",
            LargestWeight, ", but is ", weight);
    getImpl(context).addSample(weight);
}

std::int64_t SamplingForce::getNumSamples(Context& context) const {
    std::int64_t count = 0;
    visit(context, Pending::Take, [&](Collector& collector) { count = collector.countSamples(); });
    return count;
}

double SamplingForce::getTotalWeight(Context& context) const {
    double weight = 0;
    visit(context, Pending::Take, [&](Collector& collector) { weight = collector.sumWeights(); });
    return weight;
}

void SamplingForce::resetAverage(Context& context) {
    getImpl(context).reset();
}

std::string SamplingForce::getBackend(Context& context) const {
    return getImpl(context).getBackend();
}

void SamplingForce::updateParametersInContext(Context& context) {
    getImpl(context).replaceCharges(sampling.charges);
}

void SamplingForce::createCheckpoint(Context& context, std::ostream& stream) const {
    getImpl(context).createCheckpoint(stream);
}

void SamplingForce::loadCheckpoint(Context& context, std::istream& stream) {
    getImpl(context).loadCheckpoint(stream);
}

}  // namespace PotMap
