#pragma once

#include <cstdint>
#include <vector>

#include "openmm/Vec3.h"
#include "potmap/ProbeReadings.h"
#include "potmap/SamplingForce.h"
#include "potmap/core/probes/ProbeSettings.h"

namespace PotMap {

/**
 * Reads the electrostatic potential and field at atoms, bonds and points while a simulation runs. The charges are
 * not smeared and have their full range; in a periodic box this is the Ewald sum with a conducting surround and a
 * mean of zero. A uniform field that the System applies is included. The error tolerance is 1e-4 by default.
 *
 * A probe's own particles are always excluded. Excluding a particle removes its nearest image, as OpenMM's exceptions
 * do, and its other images count. A source within 5e-5 nm of a site is treated in the same way.
 */
class FieldProbes : public SamplingForce {
public:
    // A plain enum, as in OpenMM's own Forces. Its values are stored in XML.
    enum Series : int {
        NoSeries = 0,     ///< only means and their errors
        TotalSeries = 1,  ///< also each sample's readings
        GroupSeries = 2   ///< also each sample's readings, split by group
    };

    /** The largest label of a group. */
    static constexpr int MaxLabel = 99999999;

    FieldProbes();
    FieldProbes(const FieldProbes& other);

    /** Read at a particle, and return the probe's index. */
    int addParticleProbe(int particle, const std::vector<int>& excluded = {});

    /**
     * Read the mean of the values at two particles, or the value halfway, and return the probe's index. Its
     * projection is the field along the unit vector from `a` to the nearest image of `b`.
     */
    int addBondProbe(int a, int b, const std::vector<int>& excluded = {}, bool midpoint = false);

    /** Read at a position fixed in space, in nm, and return the probe's index. */
    int addPointProbe(const OpenMM::Vec3& position, const std::vector<int>& excluded = {});

    int getNumProbes() const { return static_cast<int>(settings.probes.size()); }
    const Probe& getProbeParameters(int index) const;

    /**
     * Split every reading: a group's share is the reading with all other charges set to 0.
     *
     * @param labels  one from 0 up for each particle, such as its residue; or none
     */
    void setGroups(const std::vector<int>& labels);
    const std::vector<int>& getGroups() const { return settings.groups; }

    /**
     * Put the charges in a uniform medium, which divides their part of each reading by this constant. In a System with
     * an implicit solvent, probes need this call.
     */
    void setScreening(double dielectric);
    bool hasScreening() const { return settings.hasMedium; }
    double getDielectric() const { return settings.dielectric; }

    /** Which readings are kept for each sample. Default TotalSeries. */
    void setSeries(Series series);
    Series getSeries() const { return static_cast<Series>(settings.series); }

    /**
     * The most bytes that the series may take, at 8 a number. A sample beyond that is refused, and the earlier ones
     * stay readable. The default, 0, means an eighth of the machine's memory, which leaves room to read and save it;
     * there the run goes on, and the series drops its oldest rows.
     */
    void setSeriesLimit(double bytes);
    double getSeriesLimit() const { return settings.seriesLimit; }

    /** The readings so far; sampling goes on undisturbed. Throws if there is no sample. */
    ProbeReadings getReadings(OpenMM::Context& context) const;

    /** Discard the means and the series. */
    void resetReadings(OpenMM::Context& context);

    /**
     * The part of the readings' record that holds the series, from sample `first` on. Its cost does not grow with the
     * run, and it may have no row.
     */
    Record getSeriesFrom(OpenMM::Context& context, std::int64_t first) const;

    /** Free the rows of the series before sample `end`, once they are stored elsewhere. Means and errors stay whole. */
    void discardSeries(OpenMM::Context& context, std::int64_t end);

#ifndef SWIG
protected:
    CollectorFactory getCollectorFactory() const override;

private:
    int add(const char* caller, Probe probe);

    ProbeSettings settings;
#endif
};

}  // namespace PotMap
