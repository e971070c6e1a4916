#pragma once

#include <gridfold/support/error.h>
