// Input and output. Arrays cross as buffers; openmmpotmap.pqr gives them their shapes and units.
%module(package="openmmpotmap") _io

%{
#include "IoBindings.h"
%}

%exception {
    try {
        $action
    } catch (const std::invalid_argument& error) {
        // The message may quote a file's bytes, which need not be UTF-8.
        PyObject* message = PyUnicode_DecodeUTF8(error.what(), strlen(error.what()), "replace");
        PyErr_SetObject(PyExc_ValueError, message);
        Py_XDECREF(message);
        SWIG_fail;
    } catch (const std::bad_alloc&) {
        PyErr_NoMemory();
        SWIG_fail;
    }
}

%rename("%(undercase)s", %$isfunction) "";
%include "IoBindings.h"
