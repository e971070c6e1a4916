#include <gridfold/version.h>

const char *gridfold::version() { return GRIDFOLD_VERSION; }
