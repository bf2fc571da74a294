#pragma once

// Conversions between Python objects and the types of the public C++ interface. Units and checks are left to forces/.
// Each toPython() returns a new reference, or null with a Python error set.

#include <Python.h>

#include <array>
#include <cstdint>
#include <new>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "potmap/CutoffPotentialMap.h"

namespace PotMap::Python {

/** Lets other Python threads run for as long as it lives. */
class ReleasedGil {
public:
    ReleasedGil() : state(PyEval_SaveThread()) {}
    ReleasedGil(const ReleasedGil&) = delete;
    ReleasedGil& operator=(const ReleasedGil&) = delete;
    ~ReleasedGil() { PyEval_RestoreThread(state); }

private:
    PyThreadState* state;
};

inline void setOpenMMException(const char* message) {
    PyObject* type = PyObject_GetAttrString(PyImport_AddModule("openmm"), "OpenMMException");
    if (type != nullptr) {
        // A message may quote bytes of a damaged checkpoint, and this decoding accepts any.
        PyErr_Format(type, "%s", message);
        Py_DECREF(type);
    }
}

/** Copy a contiguous buffer whose items already have the layout of T. False means that a Python error is set. */
template <class T>
bool fromBuffer(PyObject* object, std::vector<T>& items) {
    Py_buffer view;
    if (PyObject_GetBuffer(object, &view, PyBUF_SIMPLE) != 0) {
        return false;
    }
    try {
        const auto* first = static_cast<const T*>(view.buf);
        items.assign(first, first + view.len / sizeof(T));
    } catch (const std::bad_alloc&) {
        PyErr_NoMemory();
    }
    PyBuffer_Release(&view);
    return PyErr_Occurred() == nullptr;
}

/** A Python object that owns a vector and exposes it as a buffer, so that NumPy can use a map without a copy. */
template <class T>
struct OwnedArray {
    PyObject header;
    std::vector<T> values;

    static PyObject* adopt(std::vector<T>& values) {
        static std::array<PyType_Slot, 3> slots{{{Py_bf_getbuffer, reinterpret_cast<void*>(&expose)},
                                                 {Py_tp_dealloc, reinterpret_cast<void*>(&destroy)},
                                                 {0, nullptr}}};
        static PyType_Spec spec{"openmmpotmap._core.OwnedArray", sizeof(OwnedArray), 0,
                                Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
        static auto* type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
        PyObject* object = type != nullptr ? PyType_GenericAlloc(type, 0) : PyErr_NoMemory();
        if (object != nullptr) {
            new (&of(object)) std::vector<T>(std::move(values));
        }
        return object;
    }

private:
    static std::vector<T>& of(PyObject* object) { return reinterpret_cast<OwnedArray*>(object)->values; }

    static int expose(PyObject* object, Py_buffer* view, int flags) {
        const auto bytes = static_cast<Py_ssize_t>(of(object).size() * sizeof(T));
        return PyBuffer_FillInfo(view, object, of(object).data(), bytes, 0, flags);
    }

    static void destroy(PyObject* object) {
        PyTypeObject* type = Py_TYPE(object);
        of(object).~vector();
        PyObject_Free(object);
        Py_DECREF(type);
    }
};

inline PyObject* toPython(std::int64_t value) {
    return PyLong_FromLongLong(value);
}

inline PyObject* toPython(int value) {
    return PyLong_FromLong(value);
}

inline PyObject* toPython(double value) {
    return PyFloat_FromDouble(value);
}

inline PyObject* toPython(const std::string& text) {
    return PyUnicode_FromStringAndSize(text.data(), static_cast<Py_ssize_t>(text.size()));
}

inline PyObject* toPython(const OpenMM::Vec3& vector) {
    return Py_BuildValue("ddd", vector[0], vector[1], vector[2]);
}

template <class T>
PyObject* toPython(const std::array<T, 3>& items) {
    return Py_BuildValue("NNN", toPython(items[0]), toPython(items[1]), toPython(items[2]));
}

inline PyObject* toPython(const Grid& grid) {
    return Py_BuildValue("NNN", toPython(grid.origin), toPython(grid.spacing), toPython(grid.size));
}

template <class T>
PyObject* toPython(const std::optional<T>& value) {
    return value ? toPython(*value) : Py_NewRef(Py_None);
}

template <class T>
PyObject* toPython(const std::vector<T>& items) {
    PyObject* list = PyList_New(static_cast<Py_ssize_t>(items.size()));
    for (std::size_t i = 0; list != nullptr && i < items.size(); i++) {
        if (PyObject* item = toPython(items[i])) {
            PyList_SetItem(list, static_cast<Py_ssize_t>(i), item);
        } else {
            Py_CLEAR(list);
        }
    }
    return list;
}

inline PyObject* toPython(const Settings::Group& group) {
    return Py_BuildValue("NNi", toPython(group.name), toPython(group.particles), group.quantities);
}

inline PyObject* toPython(const std::optional<PoissonSettings>& poisson) {
    if (!poisson) {
        return Py_NewRef(Py_None);
    }
    return Py_BuildValue("NddddddN", toPython(poisson->radii), poisson->salt, poisson->temperature,
                         poisson->soluteDielectric, poisson->solventDielectric, poisson->probeRadius,
                         poisson->ionRadius, PyBool_FromLong(poisson->linear));
}

inline PyObject* toPython(const SampleTimings& timings) {
    return Py_BuildValue("dddL", timings.total, timings.binning, timings.evaluatedPairs,
                         static_cast<long long>(timings.memory));
}

// Each moveToPython() takes the arrays out of its argument.

template <class T>
PyObject* moveToPython(T& value) {
    return toPython(value);
}

/** Numbers become a NumPy array. */
template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
PyObject* moveToPython(std::vector<T>& values) {
    PyObject* numpy = PyImport_ImportModule("numpy");
    if (numpy == nullptr) {
        return nullptr;
    }
    const char* type = std::is_integral_v<T> ? "int64" : sizeof(T) == sizeof(float) ? "float32" : "float64";
    PyObject* array = PyObject_CallMethod(numpy, "frombuffer", "Ns", OwnedArray<T>::adopt(values), type);
    Py_DECREF(numpy);
    return array;
}

/** A record becomes a flat dict. */
inline PyObject* moveToPython(Record& record) {
    PyObject* dict = PyDict_New();
    for (auto field = record.fields.begin(); dict != nullptr && field != record.fields.end(); ++field) {
        PyObject* value = std::visit([](auto& item) { return moveToPython(item); }, field->second);
        if (value == nullptr || PyDict_SetItemString(dict, field->first.c_str(), value) != 0) {
            Py_CLEAR(dict);
        }
        Py_XDECREF(value);
    }
    return dict;
}

}  // namespace PotMap::Python
