// A survey as text. docs/arena-stat.1 describes each format.
#pragma once

#include "base/output.hpp"
#include "tree.hpp"

namespace arena::outside {

void write_report(Output& out, const Survey& survey);      // formats.cpp
void write_json(Output& out, const Survey& survey);        // formats.cpp
void write_prometheus(Output& out, const Survey& survey);  // prometheus.cpp

}  // namespace arena::outside
