#pragma once

// Conversions between Python objects and the types of the public C++ interface. Units and checks are left to force.py.
// Each toPython() returns a new reference, or null with a Python error set.

#include <Python.h>

#include <array>
#include <cstdint>
#include <new>
#include <optional>
#include <string>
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
struct OwnedDoubles {
    PyObject header;
    std::vector<double> values;

    static PyObject* adopt(std::vector<double>& values) {
        static std::array<PyType_Slot, 3> slots{{{Py_bf_getbuffer, reinterpret_cast<void*>(&expose)},
                                                 {Py_tp_dealloc, reinterpret_cast<void*>(&destroy)},
                                                 {0, nullptr}}};
        static PyType_Spec spec{"openmmpotmap._core.OwnedDoubles", sizeof(OwnedDoubles), 0,
                                Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
        static auto* type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
        PyObject* object = type != nullptr ? PyType_GenericAlloc(type, 0) : PyErr_NoMemory();
        if (object != nullptr) {
            new (&of(object)) std::vector<double>(std::move(values));
        }
        return object;
    }

private:
    static std::vector<double>& of(PyObject* object) { return reinterpret_cast<OwnedDoubles*>(object)->values; }

    static int expose(PyObject* object, Py_buffer* view, int flags) {
        const auto bytes = static_cast<Py_ssize_t>(of(object).size() * sizeof(double));
        return PyBuffer_FillInfo(view, object, of(object).data(), bytes, 0, flags);
    }

    static void destroy(PyObject* object) {
        PyTypeObject* type = Py_TYPE(object);
        of(object).~vector();
        PyObject_Free(object);
        Py_DECREF(type);
    }
};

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

inline PyObject* toPython(const Description& settings) {
    PyObject* dict = PyDict_New();
    for (auto entry = settings.begin(); dict != nullptr && entry != settings.end(); ++entry) {
        PyObject* value = toPython(entry->second);
        if (value == nullptr || PyDict_SetItemString(dict, entry->first.c_str(), value) != 0) {
            Py_CLEAR(dict);
        }
        Py_XDECREF(value);
    }
    return dict;
}

inline PyObject* toPython(const SampleTimings& timings) {
    return Py_BuildValue("dddL", timings.total, timings.binning, timings.evaluatedPairs,
                         static_cast<long long>(timings.memory));
}

// Each moveToPython() takes the arrays out of its argument.

inline PyObject* moveToPython(std::vector<double>& values) {
    return OwnedDoubles::adopt(values);
}

inline PyObject* moveToPython(Moments& moments) {
    return Py_BuildValue("NN", moveToPython(moments.mean), moveToPython(moments.squaredDeviations));
}

template <class T>
PyObject* moveToPython(std::array<T, 3>& items) {
    return Py_BuildValue("NNN", moveToPython(items[0]), moveToPython(items[1]), moveToPython(items[2]));
}

inline PyObject* moveToPython(PotentialMap& map) {
    // clang-format off
    return Py_BuildValue("{sN sN sL sL sN sN sN sN sN sL sN sN sN}",
        "grid", toPython(map.grid),
        "values", moveToPython(map.values),
        "num_samples", static_cast<long long>(map.numSamples),
        "num_skipped", static_cast<long long>(map.numSkipped),
        "is_cell", PyBool_FromLong(map.isCell),
        "box", toPython(map.box),
        "centering_target", toPython(map.centeringTarget),
        "settings", toPython(map.settings),
        "warnings", toPython(map.warnings),
        "num_blocks", static_cast<long long>(map.blocks.numBlocks),
        "points", moveToPython(map.blocks.points),
        "profiles", moveToPython(map.blocks.profiles),
        "squared_steps", moveToPython(map.blocks.squaredSteps));
    // clang-format on
}

}  // namespace PotMap::Python
