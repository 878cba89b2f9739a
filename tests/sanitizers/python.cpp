// Python with the address sanitizer's runtime, which must be there before a sanitized module is imported.
#include <Python.h>

// The interpreter does not free what it holds at exit.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int __lsan_is_turned_off() { return 1; }

int main(int argc, char** argv) { return Py_BytesMain(argc, argv); }
