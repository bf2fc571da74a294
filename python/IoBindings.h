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
#endif

inline PyObject* formatValues(PyObject* values, double scale, size_t per_line, size_t row_length) {
    Py_buffer view;
    if (PyObject_GetBuffer(values, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
        return nullptr;
    }
    const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> holder(&view, PyBuffer_Release);
    if (strcmp(view.format, "d") != 0) {
        throw std::invalid_argument("the values must be float64");
    }
    const size_t count = view.len / sizeof(double);
    const std::unique_ptr<char[]> text(new char[count * MaxFormattedWidth]);  // Left uninitialised for speed.
    size_t size = 0;
    {
        const auto released = releaseGil();
        size =
            PotMap::formatValues(static_cast<const double*>(view.buf), count, scale, per_line, row_length, text.get());
    }
    return PyBytes_FromStringAndSize(text.get(), static_cast<Py_ssize_t>(size));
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
