#pragma once

#include "tools/study.h"

namespace gridfold::tool {

/// One HTML page, with no script and nothing to fetch.
std::string render_page(std::string_view title, const Report &report);

} // namespace gridfold::tool
