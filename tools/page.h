#pragma once

#include "tools/study.h"

namespace gridfold::tool {

/// One HTML page, with no script and nothing to fetch.
std::string render_page(std::string_view title, const std::vector<Study> &studies);

} // namespace gridfold::tool
