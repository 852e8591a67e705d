/* libseedwell_kernels.so is made of whole archives, but CMake wants a source file for it. */
#include <seedwell/op.h>
