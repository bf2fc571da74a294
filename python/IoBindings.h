#pragma once

#include <Python.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "potmap/io/FormatValues.h"
#include "potmap/io/PqrReader.h"
#include "potmap/io/Xtc.h"

namespace PotMap::IoBindings {

#ifndef SWIG
/** Releases the GIL for as long as it lives. */
inline auto releaseGil() {
    return std::unique_ptr<PyThreadState, void (*)(PyThreadState*)>(PyEval_SaveThread(), PyEval_RestoreThread);
}

template <class Container>
PyObject* toBytes(const Container& items) {
    return PyBytes_FromStringAndSize(reinterpret_cast<const char*>(items.data()),
                                     static_cast<Py_ssize_t>(items.size() * sizeof items[0]));
}

inline std::string fromBytes(PyObject* bytes) {
    if (!PyBytes_Check(bytes) || strlen(PyBytes_AsString(bytes)) != static_cast<size_t>(PyBytes_Size(bytes))) {
        throw std::invalid_argument("a path must be bytes without a null");
    }
    return PyBytes_AsString(bytes);
}

/** The contiguous doubles of an array, for as long as this lives. */
class Doubles {
public:
    Doubles(PyObject* array, int flags) {
        if (PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | flags) != 0) {
            PyErr_Clear();
            throw std::invalid_argument("the values must be a contiguous array");
        }
        if (strcmp(view.format, "d") != 0) {
            PyBuffer_Release(&view);
            throw std::invalid_argument("the values must be float64");
        }
    }
    Doubles(const Doubles&) = delete;
    Doubles& operator=(const Doubles&) = delete;
    ~Doubles() { PyBuffer_Release(&view); }

    double* data() const { return static_cast<double*>(view.buf); }
    size_t size() const { return view.len / sizeof(double); }

private:
    Py_buffer view{};
};
#endif

inline PyObject* formatValues(PyObject* values, double scale, size_t per_line, size_t row_length) {
    const Doubles doubles(values, 0);
    const size_t count = doubles.size();
    const std::unique_ptr<char[]> text(new char[count * MaxFormattedWidth]);  // Left uninitialised for speed.
    size_t size = 0;
    {
        const auto released = releaseGil();
        size = PotMap::formatValues(doubles.data(), count, scale, per_line, row_length, text.get());
    }
    return PyBytes_FromStringAndSize(text.get(), static_cast<Py_ssize_t>(size));
}

/** Fills the two arrays. */
inline void decodeXtcFrame(PyObject* frame, PyObject* box, PyObject* positions) {
    const Doubles vectors(box, PyBUF_WRITABLE);
    const Doubles coordinates(positions, PyBUF_WRITABLE);
    if (!PyBytes_Check(frame) || vectors.size() != 9) {
        throw std::invalid_argument("a frame must be bytes, and a box has nine numbers");
    }
    const std::string_view bytes(PyBytes_AsString(frame), PyBytes_Size(frame));
    const auto released = releaseGil();
    PotMap::decodeXtcFrame(bytes, coordinates.size() / 3, vectors.data(), coordinates.data());
}

/** PotMap::PqrReader, with each array as the bytes of its doubles. */
class PqrModels {
public:
    explicit PqrModels(PyObject* path) : reader(open(fromBytes(path))) {}

    bool readModel() {
        const auto released = releaseGil();
        return reader.readModel();
    }
    PyObject* positions() const { return toBytes(reader.positions()); }
    PyObject* cell() const {
        const auto& cell = reader.cell();
        return cell ? toBytes(*cell) : toBytes(std::string());
    }
    PyObject* symmetry() const { return toBytes(reader.symmetry()); }
    PyObject* charges() const { return toBytes(reader.atoms().charges); }
    PyObject* radii() const { return toBytes(reader.atoms().radii); }
    PyObject* labels() const { return toBytes(reader.atoms().labels); }
    bool hasUnmarkedModels() const { return reader.hasUnmarkedModels(); }

private:
    /** In bytes. An atom takes at least 18, and gzip packs them 1000 times at best. */
    static constexpr std::size_t SurelyWithinLimit = MaxPqrAtoms * 18 / 1000;

    /** Opening a pipe waits for its writer, which may be another thread. */
    static ByteSource open(const std::string& path) {
        const auto released = releaseGil();
        std::error_code notRegular;
        if (std::filesystem::file_size(path, notRegular) > SurelyWithinLimit && !notRegular) {
            PqrReader::checkSize(openFile(path));
        }
        return openFile(path);
    }

    PqrReader reader;
};

}  // namespace PotMap::IoBindings
