# The abut command. Its readers need no library, so that the fuzzers can be built from them alone.

find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)
find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND)
  message(STATUS "abut: zlib was not found, so the command will not read gzip")
endif()

add_library(abut_cli_readers OBJECT
  base/buffer.c base/early_exit.c base/failure.c base/number_print.c base/number_scan.c base/span.c
  base/threads.c
  read/column_choices.c read/columns.c read/dump.c read/fields.c read/format.c read/frame.c
  read/join.c read/natural_sort.c read/npy.c read/other_formats.c read/rows.c read/source.c
  read/stream.c read/table.c read/table_header.c read/trajectory.c read/types.c read/xyz.c)
target_include_directories(abut_cli_readers PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(abut_cli_readers PUBLIC
  _XOPEN_SOURCE=700 ABUT_HAS_ZLIB=$<BOOL:${ZLIB_FOUND}>)
# Scaled coordinates must come out the same whichever compiler built the command.
target_compile_options(abut_cli_readers PUBLIC -ffp-contract=off)
target_link_libraries(abut_cli_readers PUBLIC
  Iconv::Iconv Threads::Threads m $<$<BOOL:${ZLIB_FOUND}>:ZLIB::ZLIB>)

add_executable(abut_cli
  arguments.c frame_result.c help.c info.c main.c pipeline.c search.c walls.c
  write/dump_box.c write/notes.c write/output.c write/particles.c write/progress.c write/records.c
  write/statistics.c write/summary.c write/temp_files.c write/vtk.c write/writer.c)
target_link_libraries(abut_cli PRIVATE abut_cli_readers abut_stl abut::static)
set_target_properties(abut_cli PROPERTIES OUTPUT_NAME abut)
