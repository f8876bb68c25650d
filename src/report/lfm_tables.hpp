#pragma once

#include "report/tables.hpp"

/// Parts of a latent force fit's printed summary that the report shows too.
namespace bayesdyn {

std::vector<std::string> lfm_sentences(const Json& summary);
TextTable lfm_parameter_table(const Json& summary);

}  // namespace bayesdyn
