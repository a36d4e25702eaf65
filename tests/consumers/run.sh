#!/usr/bin/env bash
# Uses abut as its users do, from outside the checkout: run.sh CASE. CMakeLists.txt sets SOURCE,
# BUILD, SNIPPETS, HAS_CUDA (0 or 1), LIBDIR and CC, and puts its cmake on PATH.
set -euo pipefail

here=$SOURCE/tests/consumers
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CMAKE_ARGS=-DABUT_CUDA=$HAS_CUDA # for the builds that pip starts

need() {
  "$@" >/dev/null 2>&1 && return
  echo "skipped: this does not work here: $*"
  exit 77
}

expect() {
  local pattern=$1 output
  shift
  output=$("$@")
  grep -Eq -- "$pattern" <<<"$output" && return
  printf '%s printed this, without "%s":\n%s\n' "$*" "$pattern" "$output"
  return 1
}

use_prefix() {
  prefix=$1
  export CMAKE_PREFIX_PATH=$prefix PKG_CONFIG_PATH=$prefix/$LIBDIR/pkgconfig
}

install_and_move() {
  cmake --install "$BUILD" --prefix "$work/installed" >/dev/null
  mv installed moved
  use_prefix "$work/moved"
}

# The shared kind needs libabut.so.1, the static kind does not, and both do the main job.
expect_both_kinds() {
  expect "NEEDED.*libabut\.so\.1\]" readelf -d "$1/simulator"
  [[ $(readelf -d "$1/simulator_static") != *'[libabut'* ]]
  expect "^99999 pairs, has_cuda $HAS_CUDA" "$1/simulator"
  expect "^99999 pairs, has_cuda $HAS_CUDA" "$1/simulator_static"
}

build_c_only() {
  cmake -S "$here/c_only" -B build -DSNIPPET="$SNIPPETS/$1.cmake" "${@:2}"
  cmake --build build --parallel "$(nproc)" --target simulator simulator_static
  expect_both_kinds build
}

expect_command() {
  awk 'BEGIN { print "x,y,z"; for (i = 0; i < 100000; i++) printf "%.1f,0,0\n", 1.5 * i }' >spheres.csv
  expect $'\t99999(\t|$)' "$1" pairs spheres.csv --radius 1
}

case_find_package() {
  install_and_move
  build_c_only find_package
  # Only the start of a path counts, or a source tree at /abut would be found in include/abut/.
  local start='(?<![\w.}])(-[IL])?' status=0
  grep -rIlP "$start(\Q$work/installed\E|\Q$SOURCE/\E|\Q$BUILD/\E)" moved || status=$?
  [ "$status" = 1 ]
}

case_fetch_content() {
  tar -cf abut.tar -C "$SOURCE" CMakeLists.txt cmake include src tools
  # PTX alone, unoptimised, keeps this second build of the library short.
  build_c_only fetch_content -Dabut_source="$work/abut.tar" -DABUT_CUDA="$HAS_CUDA" \
    -DCMAKE_CUDA_ARCHITECTURES=80-virtual
}

case_pkg_config() {
  need pkg-config --version
  install_and_move
  cp "$here/simulator.c" .
  cc() { "$CC" "$@"; }
  # shellcheck source=/dev/null
  source "$SNIPPETS/pkg_config.sh"
  LD_LIBRARY_PATH=$prefix/$LIBDIR${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} expect_both_kinds .
}

case_exports() {
  install_and_move
  for library in "$prefix/$LIBDIR"/libabut*.so; do
    expect "SONAME.*\.so\.1\]" readelf -d "$library"
    expect " T abut_" nm -D --defined-only "$library"
    # A version node is an absolute symbol.
    if nm -D --defined-only "$library" | grep -v -e ' abut_' -e ' A '; then return 1; fi
  done
}

build_component() {
  install_and_move
  cmake -S "$here/components" -B build -DCOMPONENT="$1" -DLANGUAGE="$2" -DLIBRARIES="$3" \
    -DSOURCE="$4" "${@:5}"
  cmake --build build
}

case_cxx() {
  need "${CXX:-c++}" --version
  printf '#include <abut/neighbours.h>\nint main() { return !abut_version(); }\n' >main.cpp
  build_component "" CXX "abut;static" "$work/main.cpp"
  build/with_abut
  build/with_static
}

case_mpi() {
  build_component mpi C "mpi;mpi_static" "$BUILD/tests/mpi/manual.c" -DMPI_C_COMPILER="$MPICC"
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  expect "^99 pairs" "$MPIEXEC" -n 1 build/with_mpi
  expect "^99 pairs" "$MPIEXEC" -n 1 build/with_mpi_static
}

case_fortran() {
  build_component fortran Fortran fortran "$SOURCE/bindings/fortran/example.f90"
  expect "^6 neighbours" build/with_fortran
}

case_tarball() {
  cpack --config "$BUILD/CPackConfig.cmake" -G TGZ -B packages
  tar xzf packages/abut-*.tar.gz
  use_prefix "$(echo "$work"/abut-*)"
  expect_command "$prefix/bin/abut"
  build_c_only find_package
}

case_deb() {
  need dpkg-shlibdeps --version
  cpack --config "$BUILD/CPackConfig.cmake" -G DEB -B packages
  expect "libc6" dpkg-deb --field packages/abut_*.deb Depends
  dpkg-deb --extract packages/abut_*.deb root
  use_prefix "$work/root/usr"
  expect_command "$prefix/bin/abut"
  build_c_only find_package
}

pip_install_and_run() {
  python3 -m venv venv
  venv/bin/pip install --quiet "$1"
  expect_command venv/bin/abut
  expect "^99999$" venv/bin/python -c \
    "import abut; print(len(abut.pairs([[1.5 * i, 0, 0] for i in range(100000)], radii=1)))"
  ls venv/lib/python3*/site-packages/abut/{py.typed,_native.pyi}
}

case_wheel() {
  need python3 -m build --version
  python3 -m build --outdir dist "$SOURCE" # by way of the source distribution
  pip_install_and_run dist/abut-*.whl
}

case_pip_git() {
  need git -C "$SOURCE" rev-parse HEAD
  pip_install_and_run "git+file://$SOURCE@$(git -C "$SOURCE" rev-parse HEAD)"
}

"case_$1"
