// Debian installs LAMMPS's headers without the copy of {fmt} that they include, and no other
// version of {fmt} fits them. These declarations let them compile. abut uses none of them.
#ifndef ABUT_LAMMPS_FMT_FORMAT_H
#define ABUT_LAMMPS_FMT_FORMAT_H

#include <string>

namespace fmt {

using string_view = std::string;
struct format_args {};

template <typename... Arguments>
format_args make_args_checked(const string_view &, const Arguments &...);
template <typename... Arguments>
format_args make_format_args(Arguments...);

} // namespace fmt

#endif
