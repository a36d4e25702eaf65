#include "write/notes.h"

#include <stdlib.h>

/* The text of a note that quotes the file follows its quotation. */
static const char *const note_texts[NOTE_COUNT] = {
    [NOTE_IGNORED_WORDS] = " in this frame's header is not understood, and is ignored",
    [NOTE_BOX_IN_COMMENT] = " may give a box, but is not read, so space is taken as open; --box "
                            "gives a periodic box, and --periodic none agrees",
    [NOTE_TRAILER] = " follows this frame's atoms, and is skipped with any other such lines",
    [NOTE_REPEATED_ID] =
        " is the id of several particles in this frame; if they are of different times, --columns "
        "frame=NAME divides a table, and otherwise id=none numbers them by row",
    [NOTE_OPEN_SPACE] = "the file gives no box, so space is taken as open; --box gives a periodic "
                        "box, and --periodic none agrees",
    [NOTE_ZERO_VECTOR] =
        "a Lattice vector is zero, so space is taken as open along it; --box says otherwise",
    [NOTE_SUMMARY] = "the numbers above the headings are taken as a summary, and are skipped",
    [NOTE_BLOCKS] = "blank lines divide the rows into blocks, which are taken as one frame; if "
                    "each is a frame, add a frame column or give each a file",
    [NOTE_TIME_DIVIDES] = "the time or step column divides the table into frames; --columns "
                          "frame=none says otherwise",
    [NOTE_TIME_IGNORED] = "the time or step column changes, but the rows are taken as one frame; "
                          "--columns frame=NAME divides them by it, and frame=none agrees",
    [NOTE_TENTATIVE_ID] = "the column named particle or Idp is taken as the id; --columns id=none "
                          "numbers the particles by row",
    [NOTE_NOT_AN_ID] = "the column named particle or Idp does not hold distinct whole numbers, so "
                       "the particles are numbered by row",
    [NOTE_SAME_TIMESTEP] = "the last file ended with this timestep too; if they are one dump split "
                           "by processor, give --join",
    [NOTE_PART_COUNT] =
        "this frame is joined from another number of files than the last; is one missing?",
    [NOTE_NO_BOUNDARY_FLAGS] = "the box has no boundary flags, so every axis is taken as "
                               "periodic; --periodic says otherwise",
    [NOTE_NO_Z] = "no column is named z, so the particles are taken as 2D; --columns z=NAME "
                  "says otherwise, and z=none agrees",
    [NOTE_FOURTH_IS_RADIUS] = "the four columns have no names, and are taken as "
                              "x,y,z,radius; --columns says otherwise",
    [NOTE_COMMENTED_ROW] = "some lines look like rows, but start as comments do and were skipped",
    [NOTE_LAST_NUMBER] = "the file has no final line end, so its last number may be cut short",
    [NOTE_FLAT] = "the particles lie in one plane, and touch their own images along z; if "
                  "the run is 2D, give --columns z=none",
    [NOTE_NO_IDS] = "there is no id column, so particles are matched by their row, which "
                    "must be the same in every frame",
    [NOTE_TIMESTEP_ORDER] = "the timestep goes back here; are the files in the right order? If "
                            "they are one dump split by processor, give --join",
    [NOTE_RESTART] = "the timestep goes back or repeats here, as after a restart; every frame is "
                     "read, and --frames selects among them",
    [NOTE_DUMP_FROM_1] = "there is no id column, so the dump numbers the particles from 1, "
                         "as LAMMPS needs; other outputs count from 0",
    [NOTE_DUMP_IDS] = "the dump keeps the file's ids, but LAMMPS takes only those from 1 to "
                      "2147483647; --columns id=none numbers the rows instead",
    [NOTE_DUMP_TYPES] = "the dump keeps the file's types, but LAMMPS takes only those from "
                        "1 up; --columns type=none makes them all 1",
    [NOTE_DUMP_BOX] = "the dump keeps the box as general triclinic, but LAMMPS's read_dump "
                      "needs a along +x, b in the xy plane towards +y, and c towards +z",
};

static void print_note(struct location location, const char *subject, const char *text) {
  char *note = new_string("note: %s%s", subject, text);
  report(location, note);
  free(note);
}

static unsigned follow_timesteps(struct notes *notes, const struct frame_header *header,
                                 bool joins_files) {
  unsigned raised = 0;
  if (header->has_timestep && notes->last_file && header->timestep <= notes->last_timestep) {
    raised = header->timestep < notes->last_timestep ? 1U << NOTE_TIMESTEP_ORDER
                                                     : 1U << NOTE_SAME_TIMESTEP;
    if (joins_files || header->location.file == notes->last_file) raised = 1U << NOTE_RESTART;
  }
  notes->last_file = header->has_timestep ? header->location.file : NULL;
  notes->last_timestep = header->timestep;
  return raised;
}

void print_frame_notes(struct notes *notes, const struct frame_result *result, unsigned raised,
                       struct progress *progress) {
  const struct frame *frame = result->frame;
  raised |= frame->header.notes |
            follow_timesteps(notes, &frame->header, result->options->read.joins_files);
  if (is_flat_in_thin_box(result, 1)) raised |= 1U << NOTE_FLAT;
  if (result->options->command == COMMAND_EVENTS && !frame->ids) raised |= 1U << NOTE_NO_IDS;
  for (int note = 0; note < NOTE_COUNT; note++) {
    if (!((raised & ~notes->printed) >> note & 1)) continue;
    progress_hide(progress);
    bool is_of_last_row = note == NOTE_LAST_NUMBER && !frame->file_indices;
    print_note(frame_location_of(frame, is_of_last_row ? frame->count - 1 : -1),
               note < QUOTING_NOTES ? frame->header.quotations[note].text : "", note_texts[note]);
  }
  notes->printed |= raised;
  notes->names_seen |= frame->names_seen;
  notes->names_kept |= frame->names_kept;
  for (int64_t k = 0; k < result->walls.count; k++)
    notes->walls_touched |= UINT64_C(1) << result->walls.wall[k];
}

void print_final_notes(const struct notes *notes, const struct options *options) {
  const struct type_names *types = &options->read.types;
  for (int k = 0; k < types->count; k++)
    if (!(notes->names_seen >> k & 1))
      print_note((struct location){0}, quoted(types->names[k]).text,
                 " is the type or element of no particle; letter case matters");
    else if (!(notes->names_kept >> k & 1))
      print_note((struct location){0}, quoted(types->names[k]).text,
                 " has a cutoff, but --types leaves out all its particles; add it to --types");
  for (int k = 0; k < options->wall_count; k++)
    if (!(notes->walls_touched >> k & 1))
      print_note((struct location){options->walls[k], 0}, "",
                 "no particle touches this wall; is it in the particles' units?");
}
