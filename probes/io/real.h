/* The functions that the wrappers stand in front of. */
#pragma once

/* Never NULL. A program that probes for a function finds the shim's, even where this C library has
 * none, so those get a substitute or fail with ENOSYS. */
void *real_function_find(const char *name);
