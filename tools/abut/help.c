#include "options.h"

#include <stdio.h>

static const char overview[] =
    "Usage: abut COMMAND [FILE...] [OPTIONS]\n"
    "Finds the particles that touch, or lie within a cutoff of each other.\n"
    "\n"
    "Commands:\n"
    "  pairs    count and list the pairs in each frame\n"
    "  events   list when each contact begins and ends\n"
    "  stats    show how well the spatial hash suits the particles\n"
    "  info     show the version, back ends, instruction set and GPUs\n"
    "\n"
    "Examples:\n"
    "  abut pairs run.dump\n"
    "  abut pairs water.xyz --cutoff 3.5 -o pairs.csv\n"
    "  abut events dump.run_* -o events.csv -o network.pvd\n"
    "\n"
    "'abut COMMAND --help' gives a command's options, and 'abut --version' the version.\n";

static const char input_options[] =
    "\n"
    "A FILE is a LAMMPS or LIGGGHTS text dump, XYZ, extended XYZ, a table (CSV, TSV or\n"
    "whitespace) or NumPy .npy, with or without gzip. - is standard input.\n"
    "\n"
    "What makes a pair (by default, the file's radii):\n"
    "  --cutoff R           a distance below R\n"
    "  --cutoff A-B=R,...   a cutoff for each pair of types or elements; pairs that are not\n"
    "                       listed have the plain --cutoff, or never pair if there is none\n"
    "  --radius R           a distance below 2R, as if each particle had this radius\n"
    "  --margin M           add M to that distance; it may be negative\n"
    "  --types LIST         keep only the particles of these types or elements, such as 1,2 or O\n"
    "  --wall FILE.stl      also find contacts with this mesh; may be repeated; not for stats\n"
    "\n"
    "Input:\n"
    "  --frames A:B:STEP    every STEPth frame from A to before B, counted from 0 through all\n"
    "                       the files; any part may be left out, and one number is one frame\n"
    "  --box L[,L,L]        the box's lengths, or the nine numbers of its three vectors;\n"
    "                       periodic on every axis unless --periodic is given\n"
    "  --periodic AXES      the periodic axes, such as xyz, xy or none\n"
    "  --columns LIST       by heading or number (x=east,y=north,z=none,radius=7) or in order\n"
    "                       (id,-,x,y,z); also xs, ys, zs, diameter, type, element and frame\n"
    "  --decimal MARK       a table's decimal mark, point or comma, where it is ambiguous\n"
    "  --input-format NAME  dump, xyz, table or npy, instead of telling by the content\n"
    "  --keep-order         do not sort file names that differ only in their numbers\n"
    "  --join               join dumps that were split by processor, by their timesteps\n"
    "  --skip-cut-frames    read past frames that a killed run left incomplete\n"
    "\n"
    "Searching:\n"
    "  --backend NAME       auto (a GPU if there is one), cpu or cuda\n"
    "  --threads N          the number of threads; by default one a core\n"
    "  --max-pairs N        fail on a frame with more pairs than this\n"
    "  --cell-size L        a hint: the least width of a cell of the hash\n"
    "  --table-size N       a hint: the number of buckets in the hash\n";

static const char particle_outputs[] =
    "    .xyz .extxyz       the particles with their contact counts, as extended XYZ\n"
    "    .dump .lammpstrj   the same as a LAMMPS dump\n"
    "    .pvd .vtp          the contact network for ParaView: a .vtp a frame, and a .pvd index\n";

static const struct page {
  const char *summary, *tables, *examples;
} pages[] = {
    [COMMAND_PAIRS] =
        {"Usage: abut pairs FILE... [--cutoff R | --radius R] [OPTIONS] [-o OUT]...\n"
         "Finds the pairs in each frame. Prints a tab-separated table with a row a frame: frame,\n"
         "timestep, particles, pairs, mean_coordination, max_coordination and isolated.\n",
         "the pairs: frame, i, j, distance, overlap and the periodic shift",
         "  abut pairs run.dump > coordination.tsv\n"
         "  abut pairs water.xyz --cutoff 3.5 --frames 100::10 -o pairs.csv\n"
         "  abut pairs water.xyz --types O --cutoff 3.5\n"
         "  abut pairs water.xyz --cutoff O-O=3.5,O-H=1.2\n"
         "  abut pairs post/dump*.gz --margin 1e-5 -o network.pvd -o counts.xyz\n"
         "  abut pairs points.npy --radius 0.5 --box 40,40,90 --periodic xy\n"
         "  zstdcat run.dump.zst | abut pairs - --cutoff 2.5\n"},
    [COMMAND_EVENTS] =
        {"Usage: abut events FILE... [--cutoff R | --radius R] [OPTIONS] [-o OUT]...\n"
         "Follows contacts from frame to frame by the file's ids. Prints a tab-separated table:\n"
         "frame, timestep, event (begin or end), i and j. When -o takes that table, it prints the\n"
         "summary of 'abut pairs' instead, with the columns begun and ended.\n",
         "the events",
         "  abut events run.dump\n"
         "  abut events run.dump --wall chute.stl\n"
         "  abut events melt.xyz --cutoff 1.6 --frames ::5 -o bonds.npy\n"
         "  abut events dump.run_* -o events.csv -o network.pvd > coordination.tsv\n"},
    [COMMAND_STATS] =
        {"Usage: abut stats FILE... [--cutoff R | --radius R] [OPTIONS]\n"
         "Examines the spatial hash of each frame. Prints a tab-separated table: frame, statistic\n"
         "and value. A histogram of the buckets' occupancy, and advice if the table or the cell\n"
         "size is poor, follow on standard error.\n",
         NULL,
         "  abut stats run.dump --frames 0\n"
         "  abut stats water.xyz --cutoff 3.5 --cell-size 7 --table-size 4096\n"},
    [COMMAND_INFO] =
        {"Usage: abut info\n"
         "Prints a name and a value a line, tab-separated: the version, the back ends built in,\n"
         "the instruction set and threads in use, whether gzip can be read, and each GPU.\n",
         NULL,
         "  abut info\n"
         "  srun --gpus=1 abut info    # what a compute node offers\n"},
};

void print_help(enum command command) {
  if (command == COMMAND_NONE) {
    fputs(overview, stdout);
    return;
  }
  const struct page *page = &pages[command];
  printf("%s\nExamples:\n%s", page->summary, page->examples);
  if (command == COMMAND_INFO) return;
  fputs(input_options, stdout);
  if (page->tables)
    printf("\nOutput:\n"
           "  -o, --output OUT     also write OUT, by its extension; may be repeated\n"
           "    .csv .tsv .npy     %s\n%s",
           page->tables, particle_outputs);
  puts("\nThe exit status is 0, 1 for bad data or a failed write, or 2 for bad usage.");
}
