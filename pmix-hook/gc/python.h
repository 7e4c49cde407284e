/*
 * The part of Python's stable ABI that we use. The interpreter that loads us supplies it, so one
 * build serves every release, and needs no Python to be built.
 */
#pragma once

#include <sys/types.h>

typedef struct python_object PyObject;

typedef struct {
    const char *name;
    PyObject *(*function)(PyObject *self, PyObject *arguments);
    int flags;
    const char *documentation;
} PyMethodDef;
#define METH_VARARGS 1

/* These two need no lock on the interpreter. */
int Py_AddPendingCall(int (*function)(void *), void *argument);
int PyGILState_Ensure(void);

void PyGILState_Release(int state);
void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *thread);

int PyArg_ParseTuple(PyObject *tuple, const char *format, ...);
PyObject *PyCFunction_NewEx(PyMethodDef *method, PyObject *self, PyObject *module);
PyObject *PyDict_GetItem(PyObject *dictionary, PyObject *key);
void PyErr_Clear(void);
PyObject *PyErr_Occurred(void);
PyObject *PyImport_ImportModule(const char *name);
long PyLong_AsLong(PyObject *number);
PyObject *PyObject_Call(PyObject *callable, PyObject *arguments, PyObject *keywords);
PyObject *PyObject_CallMethod(PyObject *object, const char *name, const char *format, ...);
PyObject *PyObject_GetAttrString(PyObject *object, const char *name);
int PySequence_Contains(PyObject *sequence, PyObject *item);
PyObject *PySys_GetObject(const char *name);
int PyUnicode_CompareWithASCIIString(PyObject *text, const char *other);
PyObject *PyUnicode_InternFromString(const char *text);
PyObject *Py_BuildValue(const char *format, ...);
void Py_DecRef(PyObject *object);
