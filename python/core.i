// The C++ Forces as plain calls. forces/ builds the public classes on them.
%module(package="openmmpotmap") _core

%{
#include <sstream>

#include "Conversions.h"
#include "potmap/internal/Collector.h"
#include "potmap/internal/ContextState.h"

using namespace PotMap;
using namespace PotMap::Python;
%}

%include <std_string.i>

// SWIG modules share their types by name, so these are the very classes that OpenMM's own module wraps.
namespace OpenMM {
class Context;
class Force;
class System;
}

%exception {
    try {
        $action
    } catch (const std::exception& error) {
        setOpenMMException(error.what());
        SWIG_fail;
    }
}

// A call on a Context can be long, and can wait for a thread that is stepping and needs the GIL.
%define %without_gil(method)
%exception PotMap::method {
    try {
        const ReleasedGil released;
        $action
    } catch (const std::exception& error) {
        setOpenMMException(error.what());
        SWIG_fail;
    }
}
%enddef
%without_gil(SamplingForce::addSample)
%without_gil(SamplingForce::getNumSamples)
%without_gil(SamplingForce::getTotalWeight)
%without_gil(SamplingForce::getBackend)
%without_gil(SamplingForce::updateParametersInContext)
%without_gil(SamplingForce::createCheckpoint)
%without_gil(SamplingForce::loadCheckpoint)
%without_gil(CutoffPotentialMap::getRecord)
%without_gil(CutoffPotentialMap::resetMap)
%without_gil(CutoffPotentialMap::defineGrid)
%without_gil(CutoffPotentialMap::timeSamples)

%typemap(in) const OpenMM::Vec3& (OpenMM::Vec3 vector) {
    if (!PyArg_Parse($input, "(ddd)", &vector[0], &vector[1], &vector[2])) SWIG_fail;
    $1 = &vector;
}
%typemap(in) const std::vector<int>& ($*1_ltype items), const std::vector<double>& ($*1_ltype items),
             const std::vector<OpenMM::Vec3>& ($*1_ltype items) {
    if (!fromBuffer($input, items)) SWIG_fail;
    $1 = &items;
}
%typemap(in) std::istream& (std::istringstream stream) {
    char* bytes = nullptr;
    Py_ssize_t size = 0;
    if (PyBytes_AsStringAndSize($input, &bytes, &size) != 0) SWIG_fail;
    try {
        stream.str(std::string(bytes, size));
    } catch (const std::bad_alloc&) {
        PyErr_NoMemory();
        SWIG_fail;
    }
    $1 = &stream;
}
%typemap(in, numinputs=0) std::ostream& (std::ostringstream stream) "$1 = &stream;"
%typemap(argout) std::ostream& {
    Py_CLEAR($result);
    try {
        const std::string bytes = stream$argnum.str();
        $result = PyBytes_FromStringAndSize(bytes.data(), bytes.size());
    } catch (const std::bad_alloc&) {
        PyErr_NoMemory();
    }
}

%define %returns(convert, type...)
%feature("novaluewrapper") type;
%typemap(out) type "$result = convert(static_cast<$1_ltype&>($1));"
%enddef
%returns(toPython, std::optional<OpenMM::Vec3>)
%returns(toPython, std::optional<Index3>)
%returns(toPython, std::optional<Grid>)
%returns(toPython, std::vector<OpenMM::Vec3>)
%returns(toPython, Grid)
%returns(toPython, PotMap::SampleTimings)
%returns(moveToPython, Record)
%returns(moveToPython, std::vector<double>)
%typemap(out) const std::vector<int>&, const std::vector<double>& "$result = toPython(*$1);"
%typemap(out) const Settings::Group&, const std::optional<PoissonSettings>& "$result = toPython(*$1);"
%typemap(out) std::int64_t "$result = PyLong_FromLongLong($1);"

// Python owns each object as an OpenMM::Force, which is how OpenMM hands it back. This class is only a view of it.
%ignore PotMap::SampleTimings;
%ignore PotMap::CutoffPotentialMap::CutoffPotentialMap;
%ignore PotMap::CutoffPotentialMap::operator=;
%ignore PotMap::CutoffPotentialMap::getMap;
%rename(getMap) PotMap::CutoffPotentialMap::getRecord;
%ignore PotMap::SamplingForce::operator=;
%ignore PotMap::SamplingForce::usesPeriodicBoundaryConditions;
%nodefaultctor PotMap::SamplingForce;
%nodefaultdtor PotMap::SamplingForce;
%warnfilter(401, 402) PotMap::SamplingForce;
%feature("compactdefaultargs") PotMap::SamplingForce::addSample;
%include "potmap/SamplingForce.h"
%nodefaultdtor PotMap::CutoffPotentialMap;
%warnfilter(401, 402) PotMap::CutoffPotentialMap;
%feature("compactdefaultargs") PotMap::CutoffPotentialMap::setCentering;
%feature("compactdefaultargs") PotMap::CutoffPotentialMap::addGroup;
%feature("compactdefaultargs") PotMap::CutoffPotentialMap::setScreening;
%feature("compactdefaultargs") PotMap::CutoffPotentialMap::setPoissonBoltzmann;
%include "potmap/CutoffPotentialMap.h"

%newobject create;
%inline %{
OpenMM::Force* create() {
    return new PotMap::CutoffPotentialMap();
}

PotMap::CutoffPotentialMap* view(OpenMM::Force& force) {
    return dynamic_cast<PotMap::CutoffPotentialMap*>(&force);
}

// The charges that a Force finds in a System, with parameter offsets at their defaults.
std::vector<double> findCharges(const OpenMM::System& system) {
    return PotMap::Charges::atDefaults(system);
}

// The field that a Force finds in a System, with parameters at their defaults. It is NaN unless it is uniform.
std::optional<OpenMM::Vec3> findAppliedField(const OpenMM::System& system) {
    return PotMap::toVec3(PotMap::AppliedField(system, {}).at({}));
}
%}

// A trajectory's frames, without the copies of Context.setPositions and without the GIL.
%typemap(in) (const double* coordinates, std::size_t count) (Py_buffer view = {}) {
    if (PyObject_GetBuffer($input, &view, PyBUF_SIMPLE) != 0) SWIG_fail;
    $1 = static_cast<double*>(view.buf);
    $2 = view.len / sizeof(double);
}
%typemap(freearg) (const double* coordinates, std::size_t count) "PyBuffer_Release(&view$argnum);"
%without_gil(loadPositions)
namespace PotMap {
void loadPositions(const SamplingForce& force, OpenMM::Context& context, const double* coordinates, std::size_t count);
}

%include "probes.i"
