// The part of core.i for FieldProbes.

%{
#include "potmap/FieldProbes.h"
%}

%without_gil(FieldProbes::getReadings)
%without_gil(FieldProbes::resetReadings)
%without_gil(FieldProbes::getSeriesFrom)
%without_gil(FieldProbes::discardSeries)

%apply long long { std::int64_t first, std::int64_t end };
%feature("valuewrapper") ProbeReadings;
class ProbeReadings;
%typemap(out) ProbeReadings {
    Record record = std::move(*&$1).toRecord();
    $result = moveToPython(record);
}
%typemap(out) const Probe& {
    Record record;
    writeProbes({*$1}, record);
    $result = moveToPython(record);
}

// Python passes every argument, so these need no overloads for the defaults.
%feature("compactdefaultargs") PotMap::FieldProbes::addParticleProbe;
%feature("compactdefaultargs") PotMap::FieldProbes::addBondProbe;
%feature("compactdefaultargs") PotMap::FieldProbes::addPointProbe;
%ignore PotMap::FieldProbes::FieldProbes;
%nodefaultdtor PotMap::FieldProbes;
%warnfilter(401, 402) PotMap::FieldProbes;
%include "potmap/FieldProbes.h"

%newobject createProbes;
%inline %{
OpenMM::Force* createProbes() {
    return new PotMap::FieldProbes();
}

PotMap::FieldProbes* viewProbes(OpenMM::Force& force) {
    return dynamic_cast<PotMap::FieldProbes*>(&force);
}
%}
