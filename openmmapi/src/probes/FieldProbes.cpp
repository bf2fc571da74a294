#include "potmap/FieldProbes.h"

#include <algorithm>

#include "potmap/internal/Errors.h"
#include "probes/ProbeCollector.h"

namespace PotMap {

using OpenMM::Context;

FieldProbes::FieldProbes() : SamplingForce(settings) {
    setName("FieldProbes");
}

FieldProbes::FieldProbes(const FieldProbes& other) : SamplingForce(other, settings), settings(other.settings) {}

int FieldProbes::add(const char* caller, Probe probe) {
    for (const std::vector<int>* list : {&probe.particles, &probe.excluded})
        for (const int index : *list)
            require(index >= 0, caller, "a particle index must not be negative, but is ", index);
    std::vector<int>& excluded = probe.excluded;
    std::sort(excluded.begin(), excluded.end());
    excluded.erase(std::unique(excluded.begin(), excluded.end()), excluded.end());
    settings.probes.push_back(std::move(probe));
    return getNumProbes() - 1;
}

int FieldProbes::addParticleProbe(int particle, const std::vector<int>& excluded) {
    return add(__func__, {Probe::Kind::Particle, {particle}, {}, excluded});
}

int FieldProbes::addBondProbe(int a, int b, const std::vector<int>& excluded, bool midpoint) {
    require(a != b, __func__, "a bond needs two different particles, but both are ", a);
    return add(__func__, {midpoint ? Probe::Kind::Midpoint : Probe::Kind::Bond, {a, b}, {}, excluded});
}

int FieldProbes::addPointProbe(const OpenMM::Vec3& position, const std::vector<int>& excluded) {
    return add(__func__, {Probe::Kind::Point, {}, checkedPoint(__func__, "position", position), excluded});
}

const Probe& FieldProbes::getProbeParameters(int index) const {
    require(index >= 0 && index < getNumProbes(), __func__, "index ", index, " is out of range; there are ",
            getNumProbes(), " probes");
    return settings.probes[index];
}

void FieldProbes::setGroups(const std::vector<int>& labels) {
    for (std::size_t i = 0; i < labels.size(); i++)
        require(labels[i] >= 0 && labels[i] <= MaxLabel, __func__, "the label of particle ", i, " must be from 0 to ",
                MaxLabel, ", but is ", labels[i]);
    settings.groups = labels;
}

void FieldProbes::setScreening(double dielectric) {
    require(dielectric >= 1e-6 && dielectric <= 1e6, __func__,
            "the dielectric constant must be positive and finite, from 1e-06 to 1e+06, but is ", dielectric);
    settings.dielectric = dielectric;
    settings.hasMedium = true;
}

void FieldProbes::setSeries(Series series) {
    require(series >= NoSeries && series <= GroupSeries, __func__,
            "the series must be NoSeries, TotalSeries or GroupSeries, but is ", static_cast<int>(series));
    settings.series = series;
}

void FieldProbes::setSeriesLimit(double bytes) {
    require(bytes >= 0 && std::isfinite(bytes), __func__, "the limit must be finite and not negative, but is ", bytes);
    settings.seriesLimit = bytes;
}

SamplingForce::CollectorFactory FieldProbes::getCollectorFactory() const {
    return [copy = settings](OpenMM::ContextImpl& context) {
        copy.validate(context.getSystem().getNumParticles());
        return std::make_unique<ProbeCollector>(context, copy);
    };
}

ProbeReadings FieldProbes::getReadings(Context& context) const {
    Record record;
    visit(context, Pending::Take, [&](Collector& ours) { record = static_cast<ProbeCollector&>(ours).read(); });
    return ProbeReadings(std::move(record));
}

void FieldProbes::resetReadings(Context& context) {
    resetAverage(context);
}

Record FieldProbes::getSeriesFrom(Context& context, std::int64_t first) const {
    Record record;
    visit(context, Pending::Take,
          [&](Collector& ours) { record = static_cast<ProbeCollector&>(ours).readSeries(first); });
    return record;
}

void FieldProbes::discardSeries(Context& context, std::int64_t end) {
    visit(context, Pending::Take, [&](Collector& ours) { static_cast<ProbeCollector&>(ours).discardSeries(end); });
}

}  // namespace PotMap
