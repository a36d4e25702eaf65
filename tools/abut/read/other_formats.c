/* This file names the formats that abut does not read, and says what to do with them. */
#include "read/format.h"

#define RECIPE ", which abut does not read; see 'Reading other formats' in docs/recipes.md"
#define MAGIC(offset, bytes) offset, sizeof(bytes) - 1, bytes

static const struct {
  size_t offset, size;
  const char *bytes, *advice;
} magic_numbers[] = {
    {MAGIC(0, "\x28\xb5\x2f\xfd"), "compressed with zstd; pipe it in: zstdcat FILE | abut pairs -"},
    {MAGIC(0, "\xfd\x37zXZ"), "compressed with xz; pipe it in: xzcat FILE | abut pairs -"},
    {MAGIC(0, "BZh"), "compressed with bzip2; pipe it in: bzcat FILE | abut pairs -"},
    {MAGIC(0, "PK\x03\x04"), "a zip archive, such as .xlsx or .npz; save it as CSV or .npy"},
    {MAGIC(0, "# vtk DataFile"), "VTK, which abut does not read; save it from ParaView as CSV"},
    {MAGIC(0, "<"), "XML, which abut does not read; save it as CSV"},
    {MAGIC(8, "DUMPATOM"), "a binary LAMMPS dump; convert it with LAMMPS's binary2txt"},
    {MAGIC(8, "DUMPCUSTOM"), "a binary LAMMPS dump; convert it with LAMMPS's binary2txt"},
    {MAGIC(3, "\0CORD"), "DCD" RECIPE},
    {MAGIC(0, "\0\0\0TCORD"), "DCD" RECIPE},
    {MAGIC(0, "\0\0\x07\xcb"), "GROMACS XTC" RECIPE},
    {MAGIC(0, "\0\0\x07\xe7"), "GROMACS XTC" RECIPE},
    {MAGIC(0, "\0\0\x07\xc9"), "GROMACS TRR" RECIPE},
    {MAGIC(0, "\xdf\x65\xdf\x65"), "GSD" RECIPE},
    {MAGIC(0, "CDF\x01"), "NetCDF" RECIPE},
    {MAGIC(0, "CDF\x02"), "NetCDF" RECIPE},
    {MAGIC(0, "\x89HDF"), "HDF5" RECIPE},
    {MAGIC(0, "- of Ulm"), "an ASE trajectory" RECIPE},
};

bool check_not_other_format(struct span start, struct location location, struct failure *failure) {
  for (int k = 0; k < COUNT_OF(magic_numbers); k++) {
    size_t offset = magic_numbers[k].offset, size = magic_numbers[k].size;
    if (span_size(start) >= offset + size &&
        memcmp(start.begin + offset, magic_numbers[k].bytes, size) == 0)
      return FAIL(failure, location, "the file is %s", magic_numbers[k].advice);
  }
  return !span_find(span_next_part(&start, '\n'), '\0') ||
         FAIL(failure, location, "the file is binary and of an unknown format" RECIPE);
}

const char *guess_other_format(struct span lines, const char *path) {
  enum { BYTES_SEARCHED = 1024 };
  static const struct {
    const char *name, *path_ending, *phrase;
  } formats[] = {
      {"a LAMMPS data file", NULL, " xlo xhi"},
      {"GROMACS GRO", ".gro", NULL},
      {"PDB", ".pdb", "CRYST1 "},
      {"PDB", NULL, "\nATOM      1 "},
      {"PDB", NULL, "\nHETATM    1 "},
      {"CIF", ".cif", "_cell_length_a"},
      {"a VASP file", "POSCAR", "\nDirect\n"},
      {"MOL2", ".mol2", "@<TRIPOS>"},
  };
  if (span_size(lines) > BYTES_SEARCHED) lines.end = lines.begin + BYTES_SEARCHED;
  for (int k = 0; k < COUNT_OF(formats); k++) {
    const char *found = formats[k].phrase ? span_search(lines, formats[k].phrase) : NULL;
    if ((formats[k].path_ending && span_ends_with(without_gz(path), formats[k].path_ending)) ||
        (found && !is_comment(span_last_line((struct span){lines.begin, found + 1}))))
      return formats[k].name;
  }
  return NULL;
}

void explain_other_format(const char *name, struct failure *failure) {
  if (failure->code != FAILURE_DATA && failure->code != FAILURE_CUT_OFF) return;
  const char *file = failure->location.file;
  if (file && span_ends_with(span_of(file), ".stl"))
    failure_set(failure, FAILURE_DATA, (struct location){file, 0},
                "an STL file holds no particles; to use it as a wall, put --wall before it");
  else if (name)
    failure_set(failure, FAILURE_DATA, (struct location){failure->location.file, 0},
                "the file looks like %s" RECIPE, name);
}
